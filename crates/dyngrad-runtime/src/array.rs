//! Arrays that go into a model and come out of it.

use dyngrad::{Dtype, Expr, Graph, Result, fail};

/// A row-major array of floats or integers. A slice or a vector of either converts to one with a single axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Array {
    shape: Vec<usize>,
    elements: Elements,
}

/// What an [`Array`] holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Elements {
    /// `float32`
    Floats(Vec<f32>),
    /// `int32`
    Integers(Vec<i32>),
}

impl Elements {
    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Floats(values) => values.len(),
            Self::Integers(values) => values.len(),
        }
    }
}

impl Array {
    /// The same elements in another shape.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        let count = shape.iter().try_fold(1_usize, |count, &length| count.checked_mul(length));
        if count != Some(self.elements.len()) {
            fail!(Shape, "reshape: {} elements do not fill {shape:?}", self.elements.len());
        }
        Ok(Self { shape: shape.into(), ..self })
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements, whatever their type.
    pub fn elements(&self) -> &Elements {
        &self.elements
    }

    /// [`elements`](Self::elements), without a copy.
    pub fn into_elements(self) -> Elements {
        self.elements
    }

    /// The elements, if they are floats.
    pub fn floats(&self) -> Option<&[f32]> {
        if let Elements::Floats(values) = &self.elements { Some(values) } else { None }
    }

    /// The elements, if they are integers.
    pub fn integers(&self) -> Option<&[i32]> {
        if let Elements::Integers(values) = &self.elements { Some(values) } else { None }
    }

    pub(crate) fn read(expr: Expr<'_>) -> Result<Self> {
        let elements = match expr.dtype()? {
            Dtype::Int32 => Elements::Integers(expr.to_integers()?),
            _ => Elements::Floats(expr.to_vec()?),
        };
        Ok(Self { shape: expr.shape()?, elements })
    }

    /// As an input of `shape` and `dtype`, which must fit it.
    pub(crate) fn record<'g>(&self, graph: &'g Graph, shape: &[usize], dtype: Dtype) -> Expr<'g> {
        match &self.elements {
            Elements::Floats(values) => graph.input(values, shape),
            Elements::Integers(values) => graph.integers(values, shape),
        }
        .astype(dtype)
    }
}

impl From<Elements> for Array {
    fn from(elements: Elements) -> Self {
        Self { shape: vec![elements.len()], elements }
    }
}

macro_rules! conversions {
    ($($variant:ident: $type:ty),*) => {$(
        impl From<Vec<$type>> for Array {
            fn from(values: Vec<$type>) -> Self {
                Elements::$variant(values).into()
            }
        }

        impl From<&[$type]> for Array {
            fn from(values: &[$type]) -> Self {
                values.to_vec().into()
            }
        }
    )*};
}

conversions!(Floats: f32, Integers: i32);
