//! Each operation twice: as a call on the library, and as its definition.

use dyngrad::{Expr, Graph, Parameter};
use dyngrad_kernels::RandomKey;

use super::{Array, Reference, Scalar};

#[derive(Clone, Debug)]
pub enum Op {
    Input(Vec<f32>, Vec<usize>),
    Parameter(usize),
    Lookup(usize, Vec<usize>),
    LookupOne(usize, usize),
    Neg,
    Abs,
    Sqrt,
    Exp,
    Ln,
    Tanh,
    Sigmoid,
    Relu,
    Square,
    Plus(f32),
    SubtractFrom(f32),
    Dropout(f32),
    Add,
    Sub,
    Mul,
    Div,
    Maximum,
    Minimum,
    Matmul,
    Affine,
    MatrixTranspose,
    Reshape(Vec<usize>),
    ExpandDims(isize),
    Slice(isize, usize, usize),
    Select(isize, usize),
    Squeeze(isize),
    Take(isize, Vec<usize>),
    Pick(Vec<usize>),
    /// One of three chunks.
    Chunk(usize),
    Concat(isize),
    Stack(isize),
    SumOf,
    MeanOf,
    Sum,
    Mean,
    SumAxis(isize),
    MeanAxis(isize),
    Softmax,
    LogSoftmax,
    LogSumExp,
    CrossEntropy(Vec<usize>),
}

impl Op {
    pub fn record<'g>(&self, graph: &'g Graph, parameters: &[Parameter], args: &[Expr<'g>]) -> Expr<'g> {
        let all = args.iter().copied();
        match self {
            Self::Input(data, shape) => graph.input(data, shape),
            Self::Parameter(index) => graph.parameter(&parameters[*index]),
            Self::Lookup(table, indices) => graph.lookup(&parameters[*table], indices),
            Self::LookupOne(table, index) => graph.lookup(&parameters[*table], *index),
            Self::Neg => -args[0],
            Self::Abs => args[0].abs(),
            Self::Sqrt => args[0].sqrt(),
            Self::Exp => args[0].exp(),
            Self::Ln => args[0].ln(),
            Self::Tanh => args[0].tanh(),
            Self::Sigmoid => args[0].sigmoid(),
            Self::Relu => args[0].relu(),
            Self::Square => args[0].square(),
            Self::Plus(constant) => args[0] + *constant,
            Self::SubtractFrom(constant) => *constant - args[0],
            Self::Dropout(rate) => args[0].dropout(*rate),
            Self::Add => args[0] + args[1],
            Self::Sub => args[0] - args[1],
            Self::Mul => args[0] * args[1],
            Self::Div => args[0] / args[1],
            Self::Maximum => args[0].maximum(args[1]),
            Self::Minimum => args[0].minimum(args[1]),
            Self::Matmul => args[0].matmul(args[1]),
            Self::Affine => args[0].affine(args[1], args[2]),
            Self::MatrixTranspose => args[0].matrix_transpose(),
            Self::Reshape(shape) => args[0].reshape(shape),
            Self::ExpandDims(axis) => args[0].expand_dims(*axis),
            Self::Slice(axis, start, end) => args[0].slice(*axis, start..end),
            Self::Select(axis, index) => args[0].select(*axis, *index),
            Self::Squeeze(axis) => args[0].squeeze(*axis),
            Self::Take(axis, indices) => args[0].take(*axis, indices),
            Self::Pick(indices) => args[0].pick(indices),
            Self::Chunk(index) => args[0].chunks::<3>()[*index],
            Self::Concat(axis) => graph.concat(all, *axis),
            Self::Stack(axis) => graph.stack(all, *axis),
            Self::SumOf => graph.sum(all),
            Self::MeanOf => graph.mean(all),
            Self::Sum => args[0].sum(),
            Self::Mean => args[0].mean(),
            Self::SumAxis(axis) => args[0].sum_axis(*axis),
            Self::MeanAxis(axis) => args[0].mean_axis(*axis),
            Self::Softmax => args[0].softmax(),
            Self::LogSoftmax => args[0].log_softmax(),
            Self::LogSumExp => args[0].logsumexp(),
            Self::CrossEntropy(labels) => args[0].cross_entropy(labels),
        }
    }
}

fn axis_of(axis: isize, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis + rank as isize } else { axis }).ok().filter(|&axis| axis < rank)
}

fn edited(list: &[usize], edit: impl FnOnce(&mut Vec<usize>)) -> Vec<usize> {
    let mut list = list.to_vec();
    edit(&mut list);
    list
}

fn joint_shape(a: &[usize], b: &[usize]) -> Option<Vec<usize>> {
    let rank = a.len().max(b.len());
    let padded = |shape: &[usize]| [&vec![1; rank - shape.len()], shape].concat();
    let pairs = padded(a).into_iter().zip(padded(b));
    pairs.map(|(a, b)| if a == 1 { Some(b) } else { (b == 1 || a == b).then_some(a) }).collect()
}

impl Reference {
    /// The result, or `None` where the library must refuse the call.
    pub fn apply(&self, op: &Op, args: &[Array]) -> Option<Array> {
        let result = self.define(op, args).filter(|result| result.shape.len() <= 8)?;
        // Copies, so that each result has a gradient of its own.
        Some(self.map(&result, |x| (x, 1.0)))
    }

    fn define(&self, op: &Op, args: &[Array]) -> Option<Array> {
        let x = || &args[0];
        let parameter = |index: usize| self.parameters.borrow()[index].clone();
        Some(match op {
            Op::Input(data, shape) => self.array(data, shape),
            Op::Parameter(index) => parameter(*index),
            Op::LookupOne(table, index) => self.define(&Op::Select(0, *index), &[parameter(*table)])?,
            Op::Lookup(table, indices) => {
                let table = parameter(*table);
                let count =
                    *table.shape.first().filter(|&&count| indices.iter().all(|&index| index < count))?;
                let shape = edited(&table.shape, |shape| shape[0] = indices.len());
                Array::from_fn(shape, |at| table.at(&edited(&at, |at| at[0] = indices[at[0]] % count)))
            }
            Op::Neg => self.map(x(), |x| (-x, -1.0)),
            Op::Abs => self.map(x(), |x| (x.abs(), self.sign(x))),
            Op::Sqrt => self.map(x(), |x| (x.sqrt(), 0.5 / x.sqrt())),
            Op::Exp => self.map(x(), |x| (x.exp(), x.exp())),
            Op::Ln => self.map(x(), |x| (x.ln(), x.recip())),
            Op::Tanh => self.map(x(), |x| (x.tanh(), x.cosh().powi(-2))),
            Op::Sigmoid => {
                self.map(x(), |x| (1.0 / (1.0 + (-x).exp()), (-x).exp() / (1.0 + (-x).exp()).powi(2)))
            }
            Op::Relu => self.map(x(), |x| (x.max(0.0), self.sign(x).max(0.0))),
            Op::Square => self.map(x(), |x| (x * x, 2.0 * x)),
            Op::Plus(constant) => self.map(x(), |x| (x + f64::from(*constant), 1.0)),
            Op::SubtractFrom(constant) => self.map(x(), |x| (f64::from(*constant) - x, -1.0)),
            Op::Dropout(rate) => self.dropout(x(), *rate),
            Op::Add => self.zip(x(), &args[1], |a, b| (a + b, 1.0, 1.0))?,
            Op::Sub => self.zip(x(), &args[1], |a, b| (a - b, 1.0, -1.0))?,
            Op::Mul => self.zip(x(), &args[1], |a, b| (a * b, b, a))?,
            Op::Div => self.zip(x(), &args[1], |a, b| (a / b, 1.0 / b, -a / (b * b)))?,
            Op::Maximum => self.zip(x(), &args[1], |a, b| {
                (a.max(b), 0.5 + self.sign(a - b) / 2.0, 0.5 - self.sign(a - b) / 2.0)
            })?,
            Op::Minimum => self.zip(x(), &args[1], |a, b| {
                (a.min(b), 0.5 - self.sign(a - b) / 2.0, 0.5 + self.sign(a - b) / 2.0)
            })?,
            Op::Matmul => self.matmul(x(), &args[1])?,
            Op::Affine => {
                let product = self.matmul(x(), &args[1])?;
                self.define(&Op::Add, &[product.clone(), args[2].clone()])
                    .filter(|sum| sum.shape == product.shape)?
            }
            Op::MatrixTranspose => {
                let first = x().shape.len().checked_sub(2)?;
                let swapped = |list: &[usize]| edited(list, |list| list.swap(first, first + 1));
                Array::from_fn(swapped(&x().shape), |at| x().at(&swapped(&at)))
            }
            Op::Reshape(shape) => (shape.iter().product::<usize>() == x().elements.len())
                .then(|| Array { shape: shape.clone(), ..x().clone() })?,
            Op::ExpandDims(axis) => {
                let axis = axis_of(*axis, x().shape.len() + 1)?;
                Array { shape: edited(&x().shape, |shape| shape.insert(axis, 1)), ..x().clone() }
            }
            Op::Slice(axis, start, end) => {
                let axis = axis_of(*axis, x().shape.len())
                    .filter(|&axis| start <= end && *end <= x().shape[axis])?;
                Array::from_fn(edited(&x().shape, |shape| shape[axis] = end - start), |at| {
                    x().at(&edited(&at, |at| at[axis] += start))
                })
            }
            Op::Select(axis, index) => {
                axis_of(*axis, x().shape.len()).filter(|&axis| *index < x().shape[axis])?;
                self.reduce(x(), *axis, |line| line[*index])?
            }
            Op::Squeeze(axis) => {
                axis_of(*axis, x().shape.len()).filter(|&axis| x().shape[axis] == 1)?;
                self.define(&Op::Select(*axis, 0), args)?
            }
            Op::Take(axis, indices) => {
                let entries =
                    indices.iter().map(|&index| self.define(&Op::Slice(*axis, index, index + 1), args));
                concat(&entries.collect::<Option<Vec<_>>>()?, *axis)?
            }
            Op::Pick(indices) => {
                let (width, leading) = x().shape.split_last()?;
                let fits = indices.len() == leading.iter().product::<usize>()
                    && indices.iter().all(|index| index < width);
                let mut indices = fits.then_some(indices.iter())?;
                self.reduce(x(), -1, |line| line[*indices.next().unwrap()])?
            }
            Op::Chunk(index) => {
                let width = x().shape.last().filter(|&width| width % 3 == 0)? / 3;
                self.define(&Op::Slice(-1, index * width, (index + 1) * width), args)?
            }
            Op::Concat(axis) => concat(args, *axis)?,
            Op::Stack(axis) => {
                let expanded =
                    args.iter().map(|arg| self.define(&Op::ExpandDims(*axis), std::slice::from_ref(arg)));
                concat(&expanded.collect::<Option<Vec<_>>>()?, *axis)?
            }
            Op::SumOf | Op::MeanOf => {
                let scale = if matches!(op, Op::MeanOf) { 1.0 / args.len() as f64 } else { 1.0 };
                args.iter().all(|arg| arg.shape == x().shape).then_some(())?;
                Array::from_fn(x().shape.clone(), |at| {
                    self.sum(&args.iter().map(|arg| arg.at(&at)).collect::<Vec<_>>(), scale)
                })
            }
            Op::Sum => Array::from_fn(vec![], |_| self.sum(&x().elements, 1.0)),
            Op::Mean => Array::from_fn(vec![], |_| self.sum(&x().elements, 1.0 / x().elements.len() as f64)),
            Op::SumAxis(axis) => self.reduce(x(), *axis, |line| self.sum(line, 1.0))?,
            Op::MeanAxis(axis) => self.reduce(x(), *axis, |line| self.sum(line, 1.0 / line.len() as f64))?,
            Op::LogSumExp => self.chain(&[Op::Exp, Op::SumAxis(-1), Op::Ln], x())?,
            Op::LogSoftmax => {
                self.define(&Op::Sub, &[x().clone(), self.chain(&[Op::LogSumExp, Op::ExpandDims(-1)], x())?])?
            }
            Op::Softmax => self.chain(&[Op::LogSoftmax, Op::Exp], x())?,
            Op::CrossEntropy(labels) => {
                self.chain(&[Op::LogSoftmax, Op::Neg, Op::Pick(labels.clone())], x())?
            }
        })
    }

    fn chain(&self, ops: &[Op], x: &Array) -> Option<Array> {
        ops.iter().try_fold(x.clone(), |x, op| self.define(op, &[x]))
    }

    fn sign(&self, x: f64) -> f64 {
        self.near_kink.set(self.near_kink.get() || (x != 0.0 && x.abs() < 1e-5));
        if x == 0.0 { 0.0 } else { x.signum() }
    }

    /// `function` gives a value and its slope.
    fn map(&self, x: &Array, mut function: impl FnMut(f64) -> (f64, f64)) -> Array {
        Array::from_fn(x.shape.clone(), |at| {
            let (value, slope) = function(x.at(&at).value);
            self.scalar(value, [(x.at(&at), slope)])
        })
    }

    fn zip(&self, a: &Array, b: &Array, function: impl Fn(f64, f64) -> (f64, f64, f64)) -> Option<Array> {
        Some(Array::from_fn(joint_shape(&a.shape, &b.shape)?, |at| {
            let (value, along_a, along_b) = function(a.at(&at).value, b.at(&at).value);
            self.scalar(value, [(a.at(&at), along_a), (b.at(&at), along_b)])
        }))
    }

    fn sum(&self, terms: &[Scalar], scale: f64) -> Scalar {
        self.scalar(
            scale * terms.iter().map(|term| term.value).sum::<f64>(),
            terms.iter().map(|&term| (term, scale)),
        )
    }

    fn reduce(&self, x: &Array, axis: isize, mut function: impl FnMut(&[Scalar]) -> Scalar) -> Option<Array> {
        let axis = axis_of(axis, x.shape.len())?;
        Some(Array::from_fn(edited(&x.shape, |shape| _ = shape.remove(axis)), |at| {
            function(
                &(0..x.shape[axis])
                    .map(|index| x.at(&edited(&at, |at| at.insert(axis, index))))
                    .collect::<Vec<_>>(),
            )
        }))
    }

    fn matmul(&self, x: &Array, w: &Array) -> Option<Array> {
        let (depth, leading) =
            x.shape.split_last().filter(|(depth, _)| w.shape.len() <= 2 && w.shape.first() == Some(depth))?;
        Some(Array::from_fn([leading, &w.shape[1..]].concat(), |at| {
            let (row, column) = at.split_at(leading.len());
            let pairs = (0..*depth)
                .map(|inner| (x.at(&[row, &[inner]].concat()), w.at(&[&[inner], column].concat())));
            let value = pairs.clone().map(|(a, b)| a.value * b.value).sum();
            self.scalar(value, pairs.flat_map(|(a, b)| [(a, b.value), (b, a.value)]))
        }))
    }

    fn dropout(&self, x: &Array, rate: f32) -> Array {
        let Some(seed) = self.seed else { return x.clone() };
        let key = RandomKey::new(seed, 0, self.ordinal.replace(self.ordinal.get() + 1));
        let mut draws = (0..).map(|element| key.uniform(element));
        self.map(x, |x| {
            let factor = if draws.next().unwrap() < rate { 0.0 } else { 1.0 / (1.0 - f64::from(rate)) };
            (x * factor, factor)
        })
    }
}

fn concat(parts: &[Array], axis: isize) -> Option<Array> {
    let axis = axis_of(axis, parts[0].shape.len())?;
    let others =
        |part: &Array| (part.shape.len() > axis).then(|| edited(&part.shape, |shape| shape[axis] = 0));
    parts.iter().all(|part| others(part) == others(&parts[0])).then_some(())?;
    let entries: Vec<_> =
        parts.iter().flat_map(|part| (0..part.shape[axis]).map(move |index| (part, index))).collect();
    Some(Array::from_fn(edited(&parts[0].shape, |shape| shape[axis] = entries.len()), |at| {
        let (part, index) = entries[at[axis]];
        part.at(&edited(&at, |at| at[axis] = index))
    }))
}
