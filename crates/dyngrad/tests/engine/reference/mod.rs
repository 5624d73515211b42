//! A slow, obvious interpreter in f64. It differentiates one scalar at a time, so an operation is
//! defined by its forward formula alone.

mod ops;

use std::cell::{Cell, RefCell};

pub use ops::Op;

#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub value: f64,
    id: usize,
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
    fn from_fn(shape: Vec<usize>, element: impl FnMut(Vec<usize>) -> Scalar) -> Self {
        Self { elements: positions(&shape).into_iter().map(element).collect(), shape }
    }

    /// The element at `position`, broadcasting if that has more axes or longer ones.
    fn at(&self, position: &[usize]) -> Scalar {
        let own = &position[position.len() - self.shape.len()..];
        self.elements
            [own.iter().zip(&self.shape).fold(0, |offset, (index, extent)| offset * extent + index % extent)]
    }

    pub fn values(&self) -> Vec<f64> {
        self.elements.iter().map(|element| element.value).collect()
    }
}

#[derive(Default)]
pub struct Reference {
    /// For each scalar, what it was made from and its slope along each.
    slopes: RefCell<Vec<Vec<(usize, f64)>>>,
    pub parameters: RefCell<Vec<Array>>,
    /// `None` in inference.
    pub seed: Option<u64>,
    pub ordinal: Cell<u64>,
    /// Set when an input came so near a kink that rounding may put it on the other side.
    pub near_kink: Cell<bool>,
}

impl Reference {
    pub fn new(seed: Option<u64>) -> Self {
        Self { seed, ..Self::default() }
    }

    fn scalar(&self, value: f64, from: impl IntoIterator<Item = (Scalar, f64)>) -> Scalar {
        let mut slopes = self.slopes.borrow_mut();
        slopes.push(from.into_iter().map(|(source, slope)| (source.id, slope)).collect());
        Scalar { value, id: slopes.len() - 1 }
    }

    pub fn array(&self, data: &[f32], shape: &[usize]) -> Array {
        Array {
            shape: shape.to_vec(),
            elements: data.iter().map(|&value| self.scalar(value.into(), [])).collect(),
        }
    }

    /// A function that gives the gradient of `loss` at any array made so far.
    pub fn differentiate(&self, loss: &Array) -> impl Fn(&Array) -> Vec<f64> + use<> {
        let slopes = self.slopes.borrow();
        let mut gradients = vec![0.0; slopes.len()];
        gradients[loss.elements[0].id] = 1.0;
        for (id, sources) in slopes.iter().enumerate().rev() {
            for &(source, slope) in sources {
                if gradients[id] != 0.0 && slope != 0.0 {
                    gradients[source] += gradients[id] * slope;
                }
            }
        }
        move |array| array.elements.iter().map(|element| gradients[element.id]).collect()
    }
}
