//! Each kernel against a plain f64 loop, at every SIMD level that the processor has.

mod elementwise;
mod lines;
mod moves;
mod products;
mod quantized;
mod random;

use dyngrad_kernels::{Cpu, SimdLevel};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

/// A one-thread and a three-thread processor for each level.
fn cpus() -> impl Iterator<Item = [Cpu; 2]> {
    SimdLevel::available().map(|level| [1, 3].map(|threads| Cpu::new(level, threads).unwrap()))
}

fn random_floats(seed: usize, len: usize) -> Vec<f32> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
    (0..len).map(|_| rng.random_range(-1.0..1.0)).collect()
}
