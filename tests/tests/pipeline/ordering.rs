//! Random pipelines, with random placements and delays, against plain arithmetic.

use crate::placements;
use polykern::pipeline::{Context, Get, Pipeline, Put, TwoPhase};
use polykern::prelude::*;
use polykern::{Result, SpaceKind};
use polykern_tests::Dice;

const LEN: usize = 300;

fn mix(total: u64, input: u64) -> u64 {
    total.wrapping_mul(31).wrapping_add(input)
}

/// The first item counts to `delay` before it reads or writes anything.
#[kernel]
fn fold(#[index] i: usize, delay: u32, input: &[u64], #[each] total: &mut u64) {
    let mut state = 1u32;
    for _ in 0..if i == 0 { delay } else { 0 } {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    // The state is never zero, which the optimiser cannot know.
    *total = mix(*total, input[i + usize::from(state == 0)]);
}

struct Node {
    seed: u64,
    inputs: Vec<Get<Buffer<u64>>>,
    output: Put<Buffer<u64>>,
}

impl TwoPhase for Node {
    type State = Buffer<u64>;

    fn start(&self, context: &Context) -> Result<Buffer<u64>> {
        let mut dice = Dice(self.seed ^ context.event() as u64);
        if dice.below(4) == 0 {
            context.queue()?;
        }
        let inputs = self.inputs.iter().map(|&input| context.get(input));
        let (inputs, queue) = (inputs.collect::<Result<Vec<_>>>()?, context.queue()?);
        let mut total = queue.filled("total", LEN, self.seed)?;
        for input in inputs {
            fold(queue, LEN, [0, 0, 3000, 60_000][dice.below(4)], &input, &mut total)?;
        }
        Ok(total)
    }

    fn finish(&self, context: &Context, total: Buffer<u64>) -> Result<()> {
        context.put(self.output, total)
    }
}

fn try_one(dice: &mut Dice) -> Result<()> {
    let (host, placements) = (Queue::serial()?, placements());
    let mut builder = Pipeline::<Buffer<u64, Host>>::builder("0");
    builder.events_in_flight(1 + dice.below(6));
    let mut nodes = Vec::new();
    for number in 1..=8 {
        let (name, seed) = (number.to_string(), dice.bits());
        let inputs = Vec::from_iter((0..1 + dice.below(3)).map(|_| dice.below(number)));
        // The first is asynchronous, and on a GPU if there is one.
        let placement = placements[dice.below(2) * dice.below(placements.len())];
        let space = [SpaceKind::Device, SpaceKind::Pinned, SpaceKind::Managed][dice.below(5) % 3];
        let placement = placement.with_space(space);
        let node = |ports: &mut polykern::pipeline::Ports| Node {
            seed,
            inputs: inputs.iter().map(|input| ports.get(&input.to_string())).collect(),
            output: ports.put(&name),
        };
        match dice.below(5) {
            0 => builder.add_two_phase(&name, placement, node),
            1 => builder.add(&name, placement, |ports| {
                let inputs =
                    inputs.iter().map(|it| ports.get::<Buffer<u64, Host>>(&it.to_string()));
                let (inputs, output) = (Vec::from_iter(inputs), ports.put(&name));
                move |context: &Context| {
                    let mut total = context.queue()?.filled_in::<u64, Host>("total", LEN, seed)?;
                    for &input in &inputs {
                        let input = context.get(input)?;
                        total.iter_mut().zip(&*input).for_each(|(t, &x)| *t = mix(*t, x));
                    }
                    context.put(output, total)
                }
            }),
            _ => builder.add(&name, placement, |ports| {
                let node = node(ports);
                move |context: &Context| node.finish(context, node.start(context)?)
            }),
        };
        nodes.push((seed, inputs));
    }
    let outputs = [6, 7, 8].map(|n| (n, builder.output::<Buffer<u64, Host>>(&n.to_string())));
    let pipeline = builder.build()?;

    let inputs = (0..10).map(|event| host.filled_in("input", LEN, event).expect("memory"));
    for (input, event) in (0..).zip(pipeline.run(inputs)) {
        let (event, mut expected) = (event?, vec![input]);
        for (seed, inputs) in &nodes {
            expected.push(inputs.iter().fold(*seed, |total, &input| mix(total, expected[input])));
        }
        for (number, output) in outputs {
            let is_right = **event.get(output)? == [expected[number]; LEN];
            assert!(is_right, "product {number} of event {input}, in {pipeline:?}");
        }
    }
    Ok(())
}

#[test]
fn random_pipelines_give_the_right_values() -> Result<()> {
    (0..25).try_for_each(|seed| try_one(&mut Dice(seed)))
}
