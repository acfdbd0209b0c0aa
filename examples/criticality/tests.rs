use super::*;

fn rough(queue: &Queue, shape: Shape, scale: f64, neutrons: usize) -> Result<Estimate> {
    Ok(chain::run(queue, &shape.surfaces(queue, scale)?, neutrons, 1.0, 1)?)
}

#[test]
fn each_shape_is_critical() -> Result<()> {
    let queue = Queue::from_env()?;
    let sphere = rough(&queue, Shape::Sphere, 1.0, 3000)?;
    check_k(&sphere)?;
    check_flux(&sphere)?;
    check_k(&rough(&queue, Shape::Cylinder, 1.0, 3000)?)?;
    check_k(&rough(&queue, Shape::Slab, 1.0, 3000)?)
}

#[test]
fn a_larger_sphere_fails_the_check() -> Result<()> {
    let estimate = rough(&Queue::from_env()?, Shape::Sphere, 1.1, 1000)?;
    assert!(estimate.k > 1.0 && check_k(&estimate).is_err());
    Ok(())
}

#[test]
fn back_ends_give_the_same_bits() -> Result<()> {
    let expected = rough(&Queue::serial()?, Shape::Sphere, 1.0, 1000)?;
    assert_eq!(rough(&Queue::from_env()?, Shape::Sphere, 1.0, 1000)?, expected);
    Ok(())
}
