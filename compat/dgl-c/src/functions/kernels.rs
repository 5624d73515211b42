//! Built-in messages and reducers, and their gradients.

use std::sync::Arc;

use anyhow::{Result, ensure};
use dyngrad_kernels::{Domain, Operator, Reducer};

use crate::abi::{Argument, Arguments, Registry, keywords};
use crate::arrays::Array;
use crate::graph::ReadOnly;
use crate::passing::{Passing, Side, message_shape};

type Arrays<const N: usize> = [Arc<Array>; N];

pub(super) fn register(registry: &mut Registry) {
    registry
        .under("kernel.")
        .add("_CAPI_DGLKernelInferBinaryFeatureShape", |[a, b]: Arrays<2>| {
            Array::of(message_shape(&a, &b)?.into_iter().map(|extent| extent as i64))
        })
        .add(
            "_CAPI_DGLKernelBinaryOpReduce",
            |kernel: Kernel<2>, [a, b, out]: Arrays<3>, mappings: Arrays<3>| {
                kernel.with([&a, &b], ("out", &out), &mappings, |passing| passing.forward())
            },
        )
        .add("_CAPI_DGLKernelBackwardLhsBinaryOpReduce", |kernel, mappings, arrays| {
            binary_gradient(0, kernel, mappings, arrays)
        })
        .add("_CAPI_DGLKernelBackwardRhsBinaryOpReduce", |kernel, mappings, arrays| {
            binary_gradient(1, kernel, mappings, arrays)
        })
        .add(
            "_CAPI_DGLKernelCopyReduce",
            |kernel: Kernel<1>, [input, out]: Arrays<2>, mappings: Arrays<2>| {
                kernel.with([&input], ("out", &out), &mappings, |passing| passing.forward())
            },
        )
        .add("_CAPI_DGLKernelBackwardCopyReduce", copy_gradient);
}

keywords!(Domain, "target", i64 { 0 => Self::Source, 1 => Self::Target, 2 => Self::Edge });
keywords!(Operator, "operator", String { "add" => Self::Add, "sub" => Self::Sub, "mul" => Self::Mul, "div" => Self::Div });
keywords!(Reducer, "reducer", String {
    "sum" => Self::Sum,
    "max" => Self::Max,
    "min" => Self::Min,
    "prod" => Self::Product,
    "none" => Self::None,
});

/// The arguments that come before the arrays, for `N` operands.
struct Kernel<const N: usize> {
    reducer: Reducer,
    operator: Operator,
    graph: ReadOnly,
    domains: [Domain; N],
    names: [&'static str; N],
}

impl Argument for Kernel<2> {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (reducer, operator, graph) = (arguments.take()?, arguments.take()?, arguments.take()?);
        let domains: [Domain; 2] = arguments.take()?;
        ensure!(domains[0] != domains[1], "both targets are {}; expected different ones", domains[0] as u8);
        Ok(Self { reducer, operator, graph, domains, names: ["lhs", "rhs"] })
    }
}

impl Argument for Kernel<1> {
    fn take(arguments: &mut Arguments<'_>) -> Result<Self> {
        let (reducer, graph, domain) = (arguments.take()?, arguments.take()?, arguments.take()?);
        ensure!(domain != Domain::Target, "the target is 1, the destination; expected 0 or 2");
        Ok(Self { reducer, operator: Operator::First, graph, domains: [domain], names: ["in"] })
    }
}

impl<const N: usize> Kernel<N> {
    /// `mappings` are those of the operands and then the result's.
    fn with(
        &self,
        operands: [&Array; N],
        (name, result): (&'static str, &Array),
        mappings: &[Arc<Array>],
        run: impl FnOnce(Passing<'_>) -> Result<()>,
    ) -> Result<()> {
        let side = |at: usize| Side {
            name: self.names[at],
            array: operands[at],
            domain: self.domains[at],
            mapping: &mappings[at],
        };
        let domain = if self.reducer == Reducer::None { Domain::Edge } else { Domain::Target };
        let result = Side { name, array: result, domain, mapping: &mappings[N] };
        let operands = &std::array::from_fn::<_, N, _>(side);
        run(Passing { graph: &self.graph, operator: self.operator, reducer: self.reducer, operands, result })
    }
}

fn binary_gradient(operand: usize, kernel: Kernel<2>, mappings: Arrays<3>, arrays: Arrays<5>) -> Result<()> {
    let [a, b, out, incoming, gradient] = &arrays;
    kernel.with([a, b], ("grad_out", incoming), &mappings, |passing| passing.backward(operand, out, gradient))
}

fn copy_gradient(kernel: Kernel<1>, arrays: Arrays<4>, mappings: Arrays<2>) -> Result<()> {
    let [input, out, incoming, gradient] = &arrays;
    kernel.with([input], ("grad_out", incoming), &mappings, |passing| passing.backward(0, out, gradient))
}
