//! Compiles every kernel with NVRTC, which needs no GPU. CUDA refuses some code that Vulkan takes.

#![allow(unsafe_code, reason = "a kernel's arguments are described without a device")]

use cubecl::cuda::{CudaCompiler, CudaRuntime, install};
use cubecl::prelude::*;
use cubecl::server::Handle;
use cubecl::stream_id::StreamId;
use cubecl::{Compiler, ExecutionMode};
use cudarc::nvrtc::{CompileOptions, compile_ptx_with_opts};
use dyngrad_kernels::{AxisFunction, Binary, Integer, Operator, Reducer, Softmax, Transposed, Unary};

use super::along_axis::Fold;
use super::entry::entry;
use super::map::Operation;
use super::memory::{Memory, MemoryLaunch};
use super::messages::Function;
use super::norms::Measure;
use super::products::Tile;
use super::update::Kind;
use super::{GROUP, Kernel};

/// Makes a kernel of each of an enum's listed variants.
macro_rules! each {
    ($kernel:expr, $kind:ident: $($variant:ident)+) => { [$($kind::$variant),+].map($kernel).to_vec() };
}

fn kernels() -> Vec<Kernel> {
    let map = |operation| {
        Kernel::Map([Operation::Load(0), Operation::Constant(0), operation, Operation::Store(1, 2)].into())
    };
    let mut all = vec![
        each!(|kernel| kernel, Kernel: Unpack Transpose SumGroups Mask Adjust Draw Squares Judge Track),
        each!(|function| map(Operation::Unary(function, 0)), Unary: Identity Neg Abs Sqrt Exp Ln Tanh Sigmoid Relu Softplus
            ExpM1 Ln1p Erf LnGamma Digamma Sin Cos Tan Asin Acos Atan Sinh Cosh Asinh Acosh Atanh Round Floor Ceil Sign
            Square Gelu ToFloat ToInteger),
        each!(|function| map(Operation::Binary(function, 0, 1)), Binary: Add Sub Mul Div Max Min Pow Atan2 LogAddExp Greater Equal Keep Drop
            FirstScalingGradient FirstRedirectingGradient Chain ChainTanh ChainSigmoid LeakyRelu Huber GreaterEqual NotEqual),
        each!(|function| map(Operation::Binary(Binary::Integer(function), 0, 1)), Integer: Add Sub Mul FloorDiv Rem Max Min
            Greater Equal Keep Drop),
        each!(Kernel::Products, Tile: FLAT SQUARE LARGE),
        [0, 1, 8]
            .map(|gates| Kernel::Fused(gates, [Operation::Load(0), Operation::Store(1, 0)].into()))
            .to_vec(),
        each!(Kernel::AlongAxis, AxisFunction: Largest Smallest Gather Scatter Cumsum ReverseCumsum Convolve Correlate),
        each!(|which| Kernel::AlongAxis(AxisFunction::Product(which)), Transposed: Neither First Second),
        each!(Kernel::Update, Kind: Sgd Momentum Adagrad RmsProp Adadelta Adam Amsgrad),
    ];
    for team in [1, GROUP] {
        all.push(each!(|operator| Kernel::Combine(Function::Plain(operator), team), Operator: First Add Sub Mul Div ChainMul ChainDiv));
        all.push(
            each!(|function| Kernel::Combine(function, team), Function: ExpOfExcess Fraction NegatedProduct),
        );
        all.push(each!(|fold| Kernel::Fold(fold, team), Fold: Sum IsFinite Peak Largest Smallest));
        all.push(each!(|measure| Kernel::Measure(measure, team), Measure: Normalize NormalizeGradient Length LengthGradient));
        for kernel in [Kernel::Softmax, Kernel::SoftmaxGradient] {
            all.push(each!(|kind| kernel(kind, team), Softmax: Probabilities LogProbabilities LogSumExp CrossEntropy));
        }
    }
    for flag in [false, true] {
        all.extend([
            each!(|reducer| Kernel::Select(reducer, flag), Reducer: Max Min Product),
            vec![Kernel::Share(flag)],
        ]);
    }
    all.concat()
}

fn source(kernel: Kernel, pages: usize) -> String {
    let settings = KernelSettings::default().kernel_name("entry").cube_dim(CubeDim::new_1d(GROUP));
    // SAFETY: nothing is launched.
    let array = || unsafe { ArrayArg::<CudaRuntime>::from_raw_parts(Handle::new(StreamId::current(), 4), 1) };
    let (mut launcher, mut builder) = (KernelLauncher::new(settings.clone()), KernelBuilder::default());
    let described = Memory::register(
        MemoryLaunch::new((0..pages).map(|_| array()).collect(), array(), 0, 30),
        &mut launcher,
    );
    settings.address_type.register(&mut builder.scope);
    let memory = Memory::expand_output(&described, &mut builder);
    entry::expand(&mut builder.scope, memory, kernel);
    let addresses = settings.address_type.unsigned_type();
    let compiled = CudaCompiler::default().compile(
        builder.build(settings),
        &Default::default(),
        ExecutionMode::Unchecked,
        addresses,
    );
    compiled.unwrap().to_string()
}

#[test]
#[ignore = "needs NVRTC and its headers, and takes minutes"]
fn every_kernel_compiles_for_cuda() {
    crate::driver::toolkit::load_compiler().unwrap();
    let include_paths =
        [install::include_path(), install::cccl_include_path()].map(|path| path.display().to_string());
    let mut failures = Vec::new();
    for (kernel, pages) in kernels().into_iter().flat_map(|kernel| [(kernel.clone(), 1), (kernel, 2)]) {
        let options = CompileOptions {
            include_paths: include_paths.to_vec(),
            arch: Some("sm_80"),
            ..Default::default()
        };
        if let Err(error) = compile_ptx_with_opts(source(kernel.clone(), pages), options) {
            failures.push(format!("{kernel:?} on {pages} pages: {error}"));
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
}
