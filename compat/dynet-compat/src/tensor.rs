use std::fmt;

use dyngrad::Result;

use crate::{Dim, Graph, Value, fail, ops};

/// A copy of a value: column-major, with the batch last.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// The shape.
    pub dim: Dim,
    /// The elements.
    pub values: Vec<f32>,
}

impl Tensor {
    /// The only element.
    pub fn to_scalar(&self) -> Result<f32> {
        match self.values[..] {
            [value] => Ok(value),
            _ => fail!(Shape, "the tensor is {}; expected a single element", self.dim),
        }
    }

    /// The `count` largest entries along an axis, largest first, and their indices.
    pub fn top_k(&self, axis: u32, count: u32) -> Result<[Self; 2]> {
        top_k(ops::input(&Graph::new()?, self.dim, &self.values)?, axis, count)
    }

    /// `count` indices of an axis, drawn without replacement from the log probabilities along it.
    pub fn sample(&self, axis: u32, count: u32) -> Result<Self> {
        let graph = Graph::new()?;
        let noise = ops::random_gumbel(&graph, self.dim, 0.0, 1.0);
        top_k(ops::add(ops::input(&graph, self.dim, &self.values)?, noise)?, axis, count)
            .map(|[_, indices]| indices)
    }
}

fn top_k(x: Value<'_>, axis: u32, count: u32) -> Result<[Tensor; 2]> {
    let (x, axis) = x.with_axis(axis)?;
    if !(1..=x.dim.get(axis)).contains(&count) {
        fail!(Index, "{count} entries are none or too many for axis {axis} of {}", x.dim);
    }
    let ((lines, native), dim) = (x.around(axis), x.dim.with(axis, count as usize)?);
    let (values, indices) = lines.top_k(native, count as usize);
    Ok([Tensor { dim, values: values.to_vec()? }, Tensor { dim, values: indices.to_vec()? }])
}

/// A line for each row, with all entries aligned to the widest. Further axes and the batch give further
/// matrices, after an empty line.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, columns) = (self.dim.get(0) as usize, self.dim.get(1) as usize);
        let width = self.values.iter().map(|&value| shortest(value).len()).max().unwrap_or(0);
        for (index, matrix) in self.values.chunks((rows * columns).max(1)).enumerate() {
            for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
                let separator = match (index, row, column) {
                    (0, 0, 0) => "",
                    (_, 0, 0) => "\n\n",
                    (_, _, 0) => "\n",
                    _ => " ",
                };
                write!(f, "{separator}{:>width$}", shortest(matrix[column * rows + row]))?;
            }
        }
        Ok(())
    }
}

/// C's `%g`, in any locale.
pub(crate) fn shortest(value: f32) -> String {
    let scientific = format!("{value:.5e}");
    let Some((digits, Ok(exponent))) =
        scientific.split_once('e').map(|(digits, rest)| (digits, rest.parse::<i32>()))
    else {
        return scientific.to_lowercase();
    };
    let trim = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    match exponent {
        -4..6 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        _ => format!("{}e{exponent:+03}", trim(digits)),
    }
}
