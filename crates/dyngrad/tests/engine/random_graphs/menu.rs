//! The operations that random programs are made of, and how often each is chosen.

use dyngrad::{Reduce, Topology};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::seq::IndexedRandom;

use crate::reference::{Combine, Messages, Op, Side};

pub const PARAMETERS: [&[usize]; 10] =
    [&[4, 6], &[6, 6], &[6, 6], &[6, 18], &[12, 18], &[12, 6], &[18, 6], &[6], &[18], &[]];
pub const SHAPES: [&[usize]; 9] =
    [&[6], &[6], &[3, 6], &[3, 6], &[2, 6], &[0, 6], &[3, 1], &[2, 3, 6], &[18]];

pub fn data(rng: &mut Rng, shape: &[usize]) -> Vec<f32> {
    (0..shape.iter().product()).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// Its counts are those that arrays often have rows of.
fn topology(rng: &mut Rng) -> Topology {
    let counts = [0; 3].map(|_| *[0, 2, 3, 3, 3, 6, 6, 6].choose(rng).unwrap());
    crate::multigraph(rng, counts)
}

fn messages(rng: &mut Rng) -> (Op, usize) {
    use Reduce::*;
    let sides = [0; 2].map(|_| *[Side::Sources, Side::Targets, Side::Edges].choose(rng).unwrap());
    let combine = [Combine::Add, Combine::Sub, Combine::Mul, Combine::Dot].get(rng.random_range(0..6));
    let reduce = [Sum, Mean, Max, Min, Product].get(rng.random_range(0..6)).copied();
    let second = combine.map(|&combine| (combine, sides[1]));
    (
        Op::Messages(Messages { topology: topology(rng), first: sides[0], second, reduce }),
        1 + usize::from(second.is_some()),
    )
}

/// What may be chosen beside the operations on single rows, which are those that cells compile.
#[derive(Clone, Copy)]
pub struct Menu {
    pub across_rows: bool,
    /// Batch norm, which moves its running averages.
    pub effects: bool,
}

impl Menu {
    /// An operation and its number of arguments.
    pub fn choose(self, rng: &mut Rng) -> (Op, usize) {
        use Op::*;
        let shape = if self.across_rows { SHAPES.choose(rng).unwrap() } else { SHAPES[0] };
        let input = Input(data(rng, shape), shape.to_vec());
        let axis = if self.across_rows { rng.random_range(-2..2i8).into() } else { -1 };
        let [small, other] = [0; 2].map(|_| rng.random_range(0..3));
        let indices: Vec<usize> = (0..1 + small).map(|_| rng.random_range(0..4)).collect();
        let common = [
            (Add, 2),
            (Add, 2),
            (Mul, 2),
            (Matmul, 2),
            (Matmul, 2),
            (Affine, 3),
            (Tanh, 1),
            (Chunk(small), 1),
        ];
        let rare = [
            (input, 0),
            (LookupOne(small % 2, other), 0),
            (Dropout(0.3), 1),
            (Concat(axis), 2),
            (Concat(axis), 2 + small),
            (Neg, 1),
            (Abs, 1),
            (Sigmoid, 1),
            (Relu, 1),
            (Square, 1),
            (Exp, 1),
            (Plus(small as f32 / 4.0), 1),
            (SubtractFrom(1.0), 1),
            (Sub, 2),
            (Maximum, 2),
            (Minimum, 2),
            (SumOf, 1 + small),
            (MeanOf, 2),
            (Softmax, 1),
            (LogSoftmax, 1),
            (Slice(axis, 1, 2 + small), 1),
            (LogSumExp, 1),
            (Cumsum(axis), 1),
            (Sort(axis), 1),
            (CircularConvolution, 2),
        ];
        let across_rows = [
            (Lookup(small % 2, indices.clone()), 0),
            (Take(axis, indices.clone()), 1),
            (Pick(indices.clone()), 1),
            (Squeeze(axis), 1),
            (CrossEntropy(indices), 1),
            (Select(axis, small), 1),
            (
                Reshape([vec![3, 6], vec![6, 3], vec![2, 3], vec![6], vec![18]].choose(rng).unwrap().clone()),
                1,
            ),
            (ExpandDims(axis), 1),
            (Stack(axis), 1 + small),
            (Mean, 1),
            (SumAxis(axis), 1),
            (MeanAxis(axis), 1),
            (MaxAxis(axis), 1),
            (if other == 0 { Normal(shape.to_vec()) } else { Uniform(shape.to_vec()) }, 0),
        ];
        match rng.random_range(0..100) {
            0..17 => (Parameter(rng.random_range(0..PARAMETERS.len())), 0),
            17..19 if self.effects => (BatchNorm, 1),
            19..34 if self.across_rows => across_rows.choose(rng).unwrap().clone(),
            34..38 if self.across_rows => (Attention { heads: 1 + small, causal: rng.random() }, 3),
            38..44 if self.across_rows => messages(rng),
            44..46 if self.across_rows => (EdgeSoftmax(topology(rng)), 1),
            46..48 if self.across_rows => (Custom, 2),
            48..50 if self.across_rows => (MatrixTranspose, 1),
            50..53 => (Concat(-1), 2),
            17..75 => common.choose(rng).unwrap().clone(),
            _ => rare.choose(rng).unwrap().clone(),
        }
    }
}
