//! Dropout: a random mask, which depends on no other node, and a product with it.

use dyngrad_kernels::{Draw, RandomKey};

use super::elementwise::multiply;
use super::{Family, Primitive, Role};
use crate::error::fail;
use crate::graph::{Expr, Kind, NodeId};
use crate::plan::{Backward, Planner, Rows, Span, Step};

/// A node's details are the two halves of its ordinal, then the bits of its rate.
struct Mask;

fn ordinal(details: &[u32]) -> u64 {
    u64::from(details[0]) | u64::from(details[1]) << 32
}

/// Adds to the ordinal in a random node's details.
pub(crate) fn shift_ordinal(details: &mut [u32], by: u64) {
    let shifted = ordinal(details).wrapping_add(by);
    details[..2].copy_from_slice(&[shifted as u32, (shifted >> 32) as u32]);
}

impl Primitive for Mask {
    fn name(&self, _: &[u32]) -> &'static str {
        "dropout_mask"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (tape, random) = (planner.tape, planner.tape.random);
        let draws = batch.iter().map(|&node| {
            let details = tape.details(node);
            let key = RandomKey::new(random.seed, random.stream, ordinal(details).wrapping_add(random.shift));
            Draw { key, len: tape[node].len(), rate: f32::from_bits(details[2]) }
        });
        let draws = Span::of(&mut planner.plan.draws, draws);
        let to = Rows::contiguous(
            planner.first_result(batch),
            1,
            batch.iter().map(|&node| tape[node].len()).sum(),
        );
        planner.push(Step::DropoutMasks { draws, to });
    }

    fn backward(&self, _: &mut Backward<'_>, _: &[NodeId]) {}

    fn role(&self) -> Role<'_> {
        Role::Random
    }
}

impl Expr<'_> {
    /// In a training graph, zeroes each element with probability `rate` and divides the others by
    /// `1 - rate`. In an inference graph, does nothing.
    ///
    /// The draws depend only on the graph's seed and on how many random operations came before.
    #[track_caller]
    pub fn dropout(self, rate: f32) -> Self {
        self.graph().record("dropout", |recorder| {
            let node = recorder.resolve(self)?;
            if !(0.0..=1.0).contains(&rate) {
                fail!(Usage, "the rate is {rate}; expected a probability from 0 to 1");
            }
            let tape = recorder.tape();
            if !tape.training || rate == 0.0 {
                return Ok(node);
            }
            let mut details = [0, 0, rate.to_bits()];
            shift_ordinal(&mut details, tape.random.next_ordinal);
            tape.random.next_ordinal += 1;
            let signature = tape.signatures.intern(&[Family::Dropout as u32], || Mask);
            let mask = tape.push(Kind::Computed(signature), tape.size_of(node), &[], &details)?;
            multiply(tape, node, mask)
        })
    }
}
