//! Circular convolution and correlation in doubles: directly for short lines, and by Fourier transform for long ones.

use std::f64::consts::TAU;

use crate::doubles::Doubles;
use crate::simd::end_block;

/// Butterflies that are computed together.
const LANES: usize = 8;
/// Lines of this length and more are transformed.
const SHORTEST_TRANSFORMED: usize = 64;

/// Real parts, and then imaginary ones.
type Complexes = [Doubles; 2];
type Lanes = [f64; LANES];

/// Room that serves line after line.
#[derive(Default)]
pub(crate) struct Circular {
    /// For direct sums: the second line twice over, and the totals.
    direct: [Vec<f64>; 2],
    values: Complexes,
    spare: Complexes,
    /// The factors of the first stages. In later ones, neighbouring butterflies share one from the first.
    twiddles: [Complexes; LANES.ilog2() as usize],
}

impl Circular {
    /// `result[i] = Σⱼ a[j] b[i - j]`, or `b[i + j]` if it `correlates`, with indices that wrap round.
    #[inline(always)]
    pub(crate) fn combine(&mut self, a: &[f32], b: &[f32], correlates: bool, result: &mut [f32]) {
        let len = a.len();
        if len >= SHORTEST_TRANSFORMED {
            let [a_size, b_size] = [largest_size(a), largest_size(b)];
            if a_size == 0.0 && b_size.is_finite() || b_size == 0.0 && a_size.is_finite() {
                return result.fill(0.0);
            } else if (a_size * b_size).is_finite() {
                return self.by_transform([a, b], [a_size, b_size], correlates, result);
            }
        }
        let [twice, totals] = &mut self.direct;
        twice.resize(2 * len, 0.0);
        for (at, &value) in b.iter().enumerate() {
            (twice[at], twice[len + at]) = (value.into(), value.into());
        }
        totals.clear();
        totals.resize(len, 0.0);
        for (j, &factor) in a.iter().enumerate() {
            for (total, term) in totals.iter_mut().zip(&twice[if correlates { j } else { len - j }..]) {
                *total += f64::from(factor) * term;
            }
        }
        result.iter_mut().zip(totals).for_each(|(to, total)| *to = *total as f32);
    }

    /// The convolution of `a + ib` with itself has twice that of `a` and `b` as its imaginary part. Dividing both by
    /// their `sizes` keeps the real part from drowning it.
    #[inline(always)]
    fn by_transform(&mut self, lines: [&[f32]; 2], sizes: [f64; 2], correlates: bool, result: &mut [f32]) {
        let len = result.len();
        let padded = if len.is_power_of_two() { len } else { (2 * len).next_power_of_two() };
        self.prepare(padded);
        for ((part, line), size) in self.values.iter_mut().zip(lines).zip(sizes) {
            let scale = size.recip();
            part.iter_mut().zip(line).for_each(|(to, &value)| *to = f64::from(value) * scale);
            part[len..].fill(0.0);
        }
        if correlates {
            self.values[0][1..len].reverse();
        }
        for stage in 0..padded.ilog2() {
            self.stage::<false>(stage);
        }
        let [real, imaginary] = &mut self.values;
        for (x, y) in real.iter_mut().zip(imaginary.iter_mut()) {
            (*x, *y) = (*x * *x - *y * *y, 2.0 * *x * *y);
        }
        for stage in (0..padded.ilog2()).rev() {
            self.stage::<true>(stage);
        }
        let (scale, (sums, wrapped)) =
            (sizes[0] * sizes[1] / (2 * padded) as f64, self.values[1].split_at_mut(len));
        sums.iter_mut().zip(wrapped).for_each(|(sum, wrapped)| *sum += *wrapped);
        result.iter_mut().zip(sums).for_each(|(to, sum)| *to = (*sum * scale) as f32);
    }

    fn prepare(&mut self, len: usize) {
        if self.values[0].len() == len {
            return;
        }
        self.values.iter_mut().chain(&mut self.spare).for_each(|part| *part = Doubles::zeros(len));
        self.twiddles.as_flattened_mut().iter_mut().for_each(|part| *part = Doubles::zeros(len / 2));
        for at in 0..len / 2 {
            let (sine, cosine) = libm::sincos(-TAU * at as f64 / len as f64);
            for (stage, [cosines, sines]) in self.twiddles.iter_mut().enumerate() {
                let shared = at >> stage << stage;
                (cosines[at], sines[at]) =
                    if shared == at { (cosine, sine) } else { (cosines[shared], sines[shared]) };
            }
        }
    }

    /// Pease's form, in which every stage pairs the two halves and interleaves the results. The spectrum is left in
    /// bit-reversed order, which the stages that go `BACK` undo.
    #[inline(always)]
    fn stage<const BACK: bool>(&mut self, stage: u32) {
        let half = self.values[0].len() / 2;
        let ([real, imaginary], [to_real, to_imaginary]) = (&self.values, &mut self.spare);
        let (real, imaginary, to_real, to_imaginary) =
            (&real[..], &imaginary[..], &mut to_real[..], &mut to_imaginary[..]);
        let is_shared = stage >= LANES.ilog2();
        let [cosines, sines] = &self.twiddles[if is_shared { 0 } else { stage as usize }];
        let (cosines, sines) = (&cosines[..], &sines[..]);
        for block in 0..half / LANES {
            let (at, shared) = (block * LANES, (block * LANES) >> stage << stage);
            let (cosine, sine) = match is_shared {
                true => ([cosines[shared]; LANES], [sines[shared]; LANES]),
                false => (lanes(cosines, at), lanes(sines, at)),
            };
            let ([mut a, mut b], [mut c, mut d]) = match BACK {
                false => (
                    [lanes(real, at), lanes(real, half + at)],
                    [lanes(imaginary, at), lanes(imaginary, half + at)],
                ),
                true => (unzipped(real, 2 * at), unzipped(imaginary, 2 * at)),
            };
            // The pair is a + ic and b + id.
            for l in 0..LANES {
                if BACK {
                    let (x, y) = (b[l] * cosine[l] + d[l] * sine[l], d[l] * cosine[l] - b[l] * sine[l]);
                    (a[l], b[l], c[l], d[l]) = (a[l] + x, a[l] - x, c[l] + y, c[l] - y);
                } else {
                    let (x, y) = (a[l] - b[l], c[l] - d[l]);
                    (a[l], c[l]) = (a[l] + b[l], c[l] + d[l]);
                    (b[l], d[l]) = (x * cosine[l] - y * sine[l], x * sine[l] + y * cosine[l]);
                }
            }
            put::<BACK>(to_real, at, a, b);
            put::<BACK>(to_imaginary, at, c, d);
            end_block();
        }
        std::mem::swap(&mut self.values, &mut self.spare);
    }
}

/// Writes one block's butterflies to the two halves if the stage goes `BACK`, and otherwise interleaves them.
#[inline(always)]
fn put<const BACK: bool>(to: &mut [f64], at: usize, first: Lanes, second: Lanes) {
    if BACK {
        let half = to.len() / 2;
        to[at..][..LANES].copy_from_slice(&first);
        to[half + at..][..LANES].copy_from_slice(&second);
    } else {
        let to = &mut to[2 * at..][..2 * LANES];
        for l in 0..LANES {
            (to[2 * l], to[2 * l + 1]) = (first[l], second[l]);
        }
    }
}

#[inline(always)]
fn lanes(values: &[f64], first: usize) -> Lanes {
    *values[first..].first_chunk().expect("whole lanes")
}

/// The even and the odd ones.
#[inline(always)]
fn unzipped(values: &[f64], first: usize) -> [Lanes; 2] {
    let (values, mut pair) = (&values[first..first + 2 * LANES], [[0.0; LANES]; 2]);
    for l in 0..LANES {
        (pair[0][l], pair[1][l]) = (values[2 * l], values[2 * l + 1]);
    }
    pair
}

/// NaN if there is one.
#[inline(always)]
fn largest_size(values: &[f32]) -> f64 {
    f32::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits()))).into()
}
