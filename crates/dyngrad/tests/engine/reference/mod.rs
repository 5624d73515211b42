//! A slow, obvious interpreter in f64. It differentiates one scalar at a time, so an operation is
//! defined by its forward formula alone. It also follows how far rounding to f32 may move each number.

mod definitions;
mod edges;
mod ops;

use std::cell::{Cell, RefCell};

pub use edges::{Combine, Messages, Side};
pub use ops::{Model, NORM_WIDTH, Op};

/// How far a result may be off, as a share of its [`Estimate::scale`]: some thirty roundings.
const TOLERANCE: f64 = 2e-6;

/// An exact number, and how well f32 arithmetic can be expected to give it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub value: f64,
    /// The size that rounding errors are relative to. It exceeds the value's own where terms have cancelled.
    scale: f64,
}

impl Estimate {
    /// There is no absolute tolerance above underflow, so zero does not pass for a small number.
    pub fn admits(self, actual: f32) -> bool {
        (f64::from(actual) - self.value).abs() <= TOLERANCE * self.scale + 1e-35
    }

    pub fn plus(self, other: Self) -> Self {
        Self { value: self.value + other.value, scale: self.scale.hypot(other.scale) }
    }

    fn times(self, other: Self) -> Self {
        // The last term is what is left when both factors are zero but for rounding.
        let scale = (self.scale * other.value).hypot(self.value * other.scale);
        Self { value: self.value * other.value, scale: scale + TOLERANCE * self.scale * other.scale }
    }
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self { value, scale: value.abs() }
    }
}

#[track_caller]
pub fn assert_agrees(actual: &[f32], expected: &[Estimate], what: std::fmt::Arguments<'_>) {
    assert_eq!(actual.len(), expected.len(), "{what}");
    for (at, (&actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(expected.admits(actual), "{what}: element {at} is {actual:e}; expected {expected:?}");
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    value: f64,
    scale: f64,
    id: usize,
}

impl Scalar {
    fn estimate(self) -> Estimate {
        Estimate { value: self.value, scale: self.scale }
    }
}

#[derive(Clone, Debug)]
pub struct Array {
    pub shape: Vec<usize>,
    pub elements: Vec<Scalar>,
}

/// Every position in `shape`, in row-major order.
pub fn positions(shape: &[usize]) -> Vec<Vec<usize>> {
    shape.iter().fold(vec![Vec::new()], |prefixes, &extent| {
        prefixes
            .iter()
            .flat_map(|prefix| (0..extent).map(move |index| [&prefix[..], &[index]].concat()))
            .collect()
    })
}

impl Array {
    /// Moves each element of an input by `distance` times its own size, which is less than `f32` could.
    pub fn stretch(&mut self, distance: f64) {
        self.elements.iter_mut().for_each(|element| element.value *= 1.0 + distance);
    }

    fn from_fn(shape: Vec<usize>, element: impl FnMut(Vec<usize>) -> Scalar) -> Self {
        Self { elements: positions(&shape).into_iter().map(element).collect(), shape }
    }

    /// The element at `position`, broadcasting if that has more axes or longer ones.
    fn at(&self, position: &[usize]) -> Scalar {
        let own = &position[position.len() - self.shape.len()..];
        self.elements
            [own.iter().zip(&self.shape).fold(0, |offset, (index, extent)| offset * extent + index % extent)]
    }

    pub fn values(&self) -> Vec<Estimate> {
        self.elements.iter().map(|element| element.estimate()).collect()
    }
}

/// What an operation may change beside its result.
#[derive(Clone, Copy)]
pub struct Effects {
    /// How many random operations there have been.
    draws: u64,
    /// The running means and variances of batch norm.
    pub averages: [[Estimate; NORM_WIDTH]; 2],
    /// Set when an input came so near a kink that rounding may put it on the other side.
    pub near_kink: bool,
}

impl Default for Effects {
    fn default() -> Self {
        Self { draws: 0, averages: [0.0, 1.0].map(|start| [start.into(); NORM_WIDTH]), near_kink: false }
    }
}

#[derive(Default)]
pub struct Reference {
    /// For each scalar, what it was made from and its slope along each.
    slopes: RefCell<Vec<Vec<(usize, Estimate)>>>,
    pub parameters: RefCell<Vec<Array>>,
    pub seed: u64,
    pub training: bool,
    pub effects: Cell<Effects>,
}

impl Reference {
    pub fn new(seed: u64, training: bool) -> Self {
        Self { seed, training, ..Self::default() }
    }

    fn affect<T>(&self, change: impl FnOnce(&mut Effects) -> T) -> T {
        let mut effects = self.effects.get();
        let result = change(&mut effects);
        self.effects.set(effects);
        result
    }

    fn scalar(&self, value: f64, from: impl IntoIterator<Item = (Scalar, Estimate)>) -> Scalar {
        let (mut scale, mut sources) = (value.abs(), Vec::new());
        for (source, slope) in from {
            scale = scale.hypot(source.scale * (slope.value.abs() + TOLERANCE * slope.scale));
            sources.push((source.id, slope));
        }
        let mut slopes = self.slopes.borrow_mut();
        slopes.push(sources);
        Scalar { value, scale, id: slopes.len() - 1 }
    }

    fn constant(&self, estimate: Estimate) -> Scalar {
        Scalar { scale: estimate.scale, ..self.scalar(estimate.value, []) }
    }

    pub fn array(&self, data: &[f32], shape: &[usize]) -> Array {
        Array {
            shape: shape.to_vec(),
            elements: data.iter().map(|&value| self.scalar(value.into(), [])).collect(),
        }
    }

    /// An [`array`](Self::array) that the library works out for itself, from numbers of about 1.
    pub fn rounded(&self, data: &[f32], shape: &[usize]) -> Array {
        let element = |&value: &f32| self.constant(Estimate { value: value.into(), scale: 1.0 });
        Array { shape: shape.to_vec(), elements: data.iter().map(element).collect() }
    }

    /// A function that gives the gradient of `loss` at any array made so far.
    pub fn differentiate(&self, loss: &Array) -> impl Fn(&Array) -> Vec<Estimate> + use<> {
        let slopes = self.slopes.borrow();
        let mut gradients = vec![Estimate::default(); slopes.len()];
        gradients[loss.elements[0].id] = 1.0.into();
        for (id, sources) in slopes.iter().enumerate().rev() {
            for &(source, slope) in sources {
                if gradients[id].scale != 0.0 && slope.scale != 0.0 {
                    gradients[source] = gradients[source].plus(gradients[id].times(slope));
                }
            }
        }
        move |array| array.elements.iter().map(|element| gradients[element.id]).collect()
    }
}
