use super::*;
use std::path::Path;

fn small(queue: &Queue) -> Result<Vec<[f32; 3]>> {
    render(queue, 48, 27, 3, &ProgressBar::hidden())
}

#[test]
fn back_ends_give_the_same_picture() -> Result<()> {
    let expected = small(&Queue::serial()?)?;
    for queue in [Queue::threads()?, Queue::from_env()?] {
        let wrong = small(&queue)?.iter().zip(&expected).position(|(a, b)| a != b);
        assert_eq!(wrong, None, "the first pixel that differs on {}", queue.backend());
    }
    Ok(())
}

#[test]
fn the_picture_shows_the_scene() -> Result<()> {
    let sums = small(&Queue::from_env()?)?;
    assert!(sums.iter().flatten().all(|sum| sum.is_finite() && *sum >= 0.0));
    let mean =
        |channel: usize| sums.iter().map(|sum| sum[channel]).sum::<f32>() / (48.0 * 27.0 * 3.0);
    // What the C++ program in bench/cuda gives.
    for (channel, expected) in [0.5334, 0.3755, 0.2928].into_iter().enumerate() {
        let found = mean(channel);
        assert!(
            (found / expected - 1.0_f32).abs() < 0.02,
            "channel {channel} has the mean {found}"
        );
    }
    Ok(())
}

#[test]
fn the_check_sees_a_wrong_pixel() -> Result<()> {
    let mut sums = small(&Queue::from_env()?)?;
    check(&sums, Camera::new(48, 27), 3)?;
    sums[0][1] = sums[0][1].next_up();
    assert!(check(&sums, Camera::new(48, 27), 3).is_err());
    Ok(())
}

#[test]
fn bad_flags_are_refused() {
    assert!(["0", "-1", "16385", "wide"].iter().all(|word| side(word).is_err()));
    assert!(picture::check_path(Path::new("scene.PNG")).is_ok());
    assert!(picture::check_path(Path::new("Cargo.toml")).is_err());
    assert!(picture::check_path(Path::new("no such folder/scene.png")).is_err());
}
