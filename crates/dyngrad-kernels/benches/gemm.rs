//! GFLOP/s of our matrix product beside `rten-gemm`'s, both on one thread with packed weights.
//!
//! `RAYON_NUM_THREADS=1 cargo bench -p dyngrad-kernels`

use std::hint::black_box;
use std::time::Instant;

use dyngrad_kernels::{Cpu, Packed, Rows, RowsMut, SimdLevel, Start, SumOfProducts, Term};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::Matrix;

const DEPTH: usize = 300;
const WIDTH: usize = 768;

/// The best rate of several trials.
fn gigaflops(rows: usize, mut product: impl FnMut()) -> f64 {
    let flops = 2 * rows * DEPTH * WIDTH;
    let repeats = 500_000_000 / flops;
    let trial = |_| {
        let start = Instant::now();
        (0..repeats).for_each(|_| product());
        (repeats * flops) as f64 / start.elapsed().as_secs_f64() / 1e9
    };
    (0..15).map(trial).fold(0.0, f64::max)
}

fn main() {
    let level = SimdLevel::available().last().unwrap();
    let cpu = Cpu::new(level, 1).unwrap();
    let weights = vec![0.5; DEPTH * WIDTH];
    let mut ours = Packed::default();
    cpu.pack(Rows::new(&weights, DEPTH, WIDTH), false, &mut ours).unwrap();
    let rten = GemmExecutor::<f32>::new();
    let theirs = rten.prepack_b(Matrix::from_data([DEPTH, WIDTH], &weights[..]));

    println!("{}, depth {DEPTH}, width {WIDTH}", level.name());
    println!("{:>5} {:>8} {:>10} {:>16}", "rows", "dyngrad", "rten-gemm", "weight gradient");
    for rows in [1, 2, 4, 8, 16, 64, 256, 1024] {
        let input = vec![0.25; rows * DEPTH];
        let mut output = vec![0.0; rows * WIDTH];
        let forward = gigaflops(rows, || {
            let terms = [Term { input: Rows::new(&input, rows, DEPTH), weights: &ours }];
            let output = RowsMut::new(black_box(&mut output), rows, WIDTH);
            cpu.products(&mut [SumOfProducts { terms: &terms, start: Start::Zero, output }]);
        });
        let peer = gigaflops(rows, || {
            let input = GemmInputA::Unpacked(Matrix::from_data([rows, DEPTH], &input[..]));
            rten.gemm(black_box(&mut output), input, GemmInputB::Packed(&theirs), GemmOptions::default())
                .unwrap();
        });
        let mut gradient = vec![0.0; DEPTH * WIDTH];
        let backward = gigaflops(rows, || {
            let gradient = RowsMut::new(black_box(&mut gradient), DEPTH, WIDTH);
            cpu.add_outer_products(Rows::new(&input, rows, DEPTH), Rows::new(&output, rows, WIDTH), gradient);
        });
        println!("{rows:>5} {forward:>8.0} {peer:>10.0} {backward:>16.0}");
    }
}
