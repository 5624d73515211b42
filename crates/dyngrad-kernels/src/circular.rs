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

/// Room that serves line after line.
#[derive(Default)]
pub(crate) struct Circular {
    /// For direct sums: the second line twice over, and the totals.
    direct: [Vec<f64>; 2],
    values: Complexes,
    spare: Complexes,
    /// Where a transform leaves each frequency: at its number with the bits reversed.
    places: Vec<u32>,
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
        self.transform();
        let ([real, imaginary], [to_real, to_imaginary]) = (&self.values, &mut self.spare);
        let (real, imaginary) = (&real[..], &imaginary[..]);
        for ((to_real, to_imaginary), &place) in
            to_real.iter_mut().zip(to_imaginary.iter_mut()).zip(&self.places)
        {
            let (x, y) = (real[place as usize], imaginary[place as usize]);
            (*to_real, *to_imaginary) = (x * x - y * y, 2.0 * x * y);
            end_block();
        }
        std::mem::swap(&mut self.values, &mut self.spare);
        // A second transform undoes the first, but for a factor and the direction.
        self.transform();
        let (scale, sums, places) =
            (sizes[0] * sizes[1] / (2 * padded) as f64, &self.values[1][..], &self.places[..]);
        let sum = |at: usize| sums[places[at.wrapping_neg() & (padded - 1)] as usize];
        for (at, to) in result.iter_mut().enumerate() {
            *to = (scale * if padded == len { sum(at) } else { sum(at) + sum(len + at) }) as f32;
        }
    }

    fn prepare(&mut self, len: usize) {
        if self.values[0].len() == len {
            return;
        }
        self.places = (0..len).map(|at| (at.reverse_bits() >> (usize::BITS - len.ilog2())) as u32).collect();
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

    /// Pease's form, in which every stage pairs the two halves and interleaves the results.
    #[inline(always)]
    fn transform(&mut self) {
        let half = self.places.len() / 2;
        for stage in 0..=half.ilog2() {
            let ([real, imaginary], [to_real, to_imaginary]) = (&self.values, &mut self.spare);
            let is_shared = stage >= LANES.ilog2();
            let [cosines, sines] = &self.twiddles[if is_shared { 0 } else { stage as usize }];
            let [cosines, sines, a, b, c, d] =
                [&cosines[..], sines, &real[..half], &real[half..], &imaginary[..half], &imaginary[half..]]
                    .map(|part| &part.as_chunks::<LANES>().0[..half / LANES]);
            let [to_real, to_imaginary] = [to_real, to_imaginary]
                .map(|part| &mut part.as_chunks_mut::<{ 2 * LANES }>().0[..half / LANES]);
            let shared_bits = !((1usize << stage) / LANES).saturating_sub(1);
            for block in 0..half / LANES {
                let (cosine, sine) = match is_shared {
                    true => {
                        ([cosines[block & shared_bits][0]; LANES], [sines[block & shared_bits][0]; LANES])
                    }
                    false => (cosines[block], sines[block]),
                };
                // The pair is a + ic and b + id.
                let (a, b, c, d) = (a[block], b[block], c[block], d[block]);
                let (to_real, to_imaginary) = (&mut to_real[block], &mut to_imaginary[block]);
                for l in 0..LANES {
                    (to_real[2 * l], to_real[2 * l + 1]) =
                        (a[l] + b[l], (a[l] - b[l]) * cosine[l] - (c[l] - d[l]) * sine[l]);
                }
                for l in 0..LANES {
                    (to_imaginary[2 * l], to_imaginary[2 * l + 1]) =
                        (c[l] + d[l], (a[l] - b[l]) * sine[l] + (c[l] - d[l]) * cosine[l]);
                }
                end_block();
            }
            std::mem::swap(&mut self.values, &mut self.spare);
        }
    }
}

/// NaN if there is one.
#[inline(always)]
fn largest_size(values: &[f32]) -> f64 {
    f32::from_bits(values.iter().fold(0, |largest, value| largest.max(value.abs().to_bits()))).into()
}
