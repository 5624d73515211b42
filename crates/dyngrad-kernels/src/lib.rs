//! CPU kernels for dyngrad.
//!
//! **Internal:** this crate has no stable interface. Depend on `dyngrad` instead.
//!
//! Every kernel is a method of [`Cpu`] over [`Rows`] of `f32`. Threads share out a kernel's outputs,
//! and each output is computed by the same instructions whoever gets it, so results are bit-identical
//! for any thread count. Kernels panic on operands whose sizes disagree: callers check users' input.

#![allow(unsafe_code, reason = "SIMD loads, gathered rows and the pool work on raw pointers")]

mod activations;
mod adjustments;
mod along_axis;
mod attention;
mod axis_functions;
mod buffer;
mod circular;
mod columns;
mod cpu;
mod denormals;
mod doubles;
mod elementary;
mod folds;
mod functions;
mod gamma;
mod gemm;
mod integers;
mod map;
mod matrix;
mod messages;
mod moves;
mod narrow;
mod norms;
mod pool;
mod power;
mod quantized;
mod random;
mod ranking;
mod rearrange;
mod rows;
mod simd;
mod small_products;
mod softmax;
mod transpose;
mod update;

pub use adjustments::{Adjustments, Pairs, ScoreLine};
pub use attention::Attention;
pub use axis_functions::AxisFunction;
pub use buffer::{Buffer, LINE_BYTES, LINE_FLOATS, OutOfMemory, ask_for_huge_pages};
pub use cpu::{Cpu, SharedTime};
pub use functions::{Binary, Unary};
pub use gemm::{Packed, Start, SumOfProducts, Term};
pub use integers::{Integer, integer_in, word_of};
pub use map::{Instruction, Program};
pub use messages::{Domain, Edges, Message, Operator, Order, Pairing, Pass, Reducer};
pub use norms::Norm;
pub use quantized::{Encoding, Quantized, QuantizedFactor, QuantizedLayout};
pub use random::{Distribution, Draw, RandomKey};
pub use rearrange::{Axis, Pattern};
pub use rows::{Rows, RowsMut, Write};
pub use simd::{SimdLevel, prefetch, prefetch_near};
pub use small_products::Transposed;
pub use softmax::Softmax;
pub use update::{Rule, Update};
