use polykern::prelude::*;

#[kernel]
fn shift(#[index] [i]: [usize; 1], old: &View<f32, 1>, #[each] new: &mut f32) {
    *new = old[[i + 1]];
}

fn main() -> polykern::Result<()> {
    let queue = Queue::from_env()?;
    let mut line = View::<f32, 1>::zeros(&queue, "line", [4])?;
    shift(&queue, [3], &line, &mut line.slice_mut(..3)?)
}
