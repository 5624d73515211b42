//! The operations that the reference knows, as calls on the library.

use std::sync::Arc;

use dyngrad::nn::BatchNorm;
use dyngrad::{ArrayView, CustomError, CustomOperation, Expr, Graph, Parameter, Parameters, Topology};

use super::Messages;

pub const NORM_WIDTH: usize = 6;
pub(super) const NORM_EPSILON: f32 = 0.25;
pub(super) const NORM_MOMENTUM: f32 = 0.125;

#[derive(Clone, Debug)]
pub enum Op {
    Input(Vec<f32>, Vec<usize>),
    Parameter(usize),
    Lookup(usize, Vec<usize>),
    LookupOne(usize, usize),
    Uniform(Vec<usize>),
    Normal(Vec<usize>),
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
    Cumsum(isize),
    MaxAxis(isize),
    Sort(isize),
    CircularConvolution,
    Attention {
        heads: usize,
        causal: bool,
    },
    Messages(Messages),
    EdgeSoftmax(Topology),
    BatchNorm,
    /// [`ScaledSquare`].
    Custom,
}

/// `x² Σy`. Its gradient reads all that a gradient can.
struct ScaledSquare;

impl CustomOperation for ScaledSquare {
    fn name(&self) -> &'static str {
        "scaled_square"
    }

    fn shape(&self, args: &[&[usize]]) -> Result<Vec<usize>, CustomError> {
        Ok(args[0].to_vec())
    }

    fn forward(&self, args: &[ArrayView<'_>], result: &mut [f32]) -> Result<(), CustomError> {
        let total: f32 = args[1].data.iter().sum();
        result.iter_mut().zip(args[0].data).for_each(|(result, x)| *result = x * x * total);
        Ok(())
    }

    fn backward(
        &self,
        args: &[ArrayView<'_>],
        result: ArrayView<'_>,
        gradient: &[f32],
        arg_gradients: &mut [&mut [f32]],
    ) -> Result<(), CustomError> {
        let total: f32 = args[1].data.iter().sum();
        for (at, (x, gradient)) in args[0].data.iter().zip(gradient).enumerate() {
            assert_eq!(result.data[at], x * x * total);
            arg_gradients[0][at] = 2.0 * x * total * gradient;
            arg_gradients[1].iter_mut().for_each(|along_y| *along_y += x * x * gradient);
        }
        Ok(())
    }

    fn derivative<'g>(
        &self,
        args: &[Expr<'g>],
        _: Expr<'g>,
        gradient: Expr<'g>,
    ) -> Result<Vec<Option<Expr<'g>>>, CustomError> {
        let along_y = (args[0].square() * gradient).sum().broadcast_to(&args[1].shape()?);
        Ok(vec![Some(args[0] * args[1].sum() * gradient * 2.0), Some(along_y)])
    }
}

/// What operations use beside their arguments.
#[derive(Clone)]
pub struct Model {
    pub parameters: Vec<Parameter>,
    norm: BatchNorm,
    custom: Arc<dyn CustomOperation>,
}

impl Model {
    /// Adds the layer `norm` to `collection`.
    pub fn new(collection: &Parameters, parameters: Vec<Parameter>) -> Self {
        let norm = BatchNorm::new(collection, "norm", NORM_WIDTH).unwrap();
        let norm = norm.with_epsilon(NORM_EPSILON).with_momentum(NORM_MOMENTUM);
        Self { parameters, norm, custom: Arc::new(ScaledSquare) }
    }
}

impl Op {
    pub fn record<'g>(&self, graph: &'g Graph, model: &Model, args: &[Expr<'g>]) -> Expr<'g> {
        let (parameters, all) = (&model.parameters, args.iter().copied());
        match self {
            Self::Input(data, shape) => graph.input(data, shape),
            Self::Parameter(index) => graph.parameter(&parameters[*index]),
            Self::Lookup(table, indices) => graph.lookup(&parameters[*table], indices),
            Self::LookupOne(table, index) => graph.lookup(&parameters[*table], *index),
            Self::Uniform(shape) => graph.random_uniform(shape),
            Self::Normal(shape) => graph.random_normal(shape),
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
            Self::Cumsum(axis) => args[0].cumsum(*axis),
            Self::MaxAxis(axis) => args[0].max_axis(*axis),
            Self::Sort(axis) => args[0].sort(*axis),
            Self::CircularConvolution => args[0].circular_convolution(args[1]),
            Self::Attention { heads, causal: false } => args[0].attention(args[1], args[2], *heads),
            Self::Attention { heads, causal: true } => args[0].causal_attention(args[1], args[2], *heads),
            Self::Messages(messages) => messages.record(args),
            Self::EdgeSoftmax(topology) => args[0].edge_softmax(topology),
            Self::BatchNorm => model.norm.apply(args[0]),
            Self::Custom => graph.apply(&model.custom, all),
        }
    }
}
