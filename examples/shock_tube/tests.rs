use super::*;

#[test]
fn the_answers_agree_at_the_lowest_resolution() -> Result<()> {
    let queue = Queue::from_env()?;
    equations_of_state(&queue)?;
    sod(&queue, 400)?;
    impact(&queue, 400)
}

#[test]
fn the_exact_solver_finds_the_published_contact() -> Result<()> {
    let (pressure, velocity) = exact::contact(&SOD.layers[0], &SOD.layers[1]);
    check("pressure", pressure, 0.303130178050647, 1e-12)?;
    check("velocity", velocity, 0.927452620048950, 1e-12)
}

#[test]
fn a_wrong_answer_is_an_error() {
    assert!(check("near", 1.01, 1.0, 1e-3).is_err());
    assert!(check("undefined", f64::NAN, 1.0, 1e-3).is_err());
}

#[test]
fn overlapping_parts_give_the_bits_of_a_whole_serial_tube() -> Result<()> {
    let (queue, resolution, cut) = (Queue::from_env()?, 40, 78);
    let mut left = IMPACT.tube(&queue, resolution, 0..cut + 1)?;
    let mut right = IMPACT.tube(&queue, resolution, cut - 1..3 * resolution)?;
    let (steps, dt) = IMPACT.steps(resolution);
    let mut whole = Vec::new();
    for _ in 0..steps {
        left.step(&queue, dt)?;
        right.step(&queue, dt)?;
        whole =
            [&queue.download(&left.cells)?[..cut], &queue.download(&right.cells)?[1..]].concat();
        left.cells = queue.upload("cells", &whole[..cut + 1])?;
        right.cells = queue.upload("cells", &whole[cut - 1..])?;
    }
    assert_eq!(whole, IMPACT.solve(&Queue::serial()?, resolution)?);
    Ok(())
}
