use polykern::prelude::*;

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let cube = View::<f32, 3>::zeros(&queue, "cube", [2, 2, 2])?;
    let _: polykern::view::SubView<f32, 1> = cube.slice((0, ..))?;
    Ok(())
}
