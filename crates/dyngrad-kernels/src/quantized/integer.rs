//! Tiles that multiply 8-bit inputs by 8-bit weights. The sums are exact, so all instruction sets find the same ones.

use std::ops::Range;

use rten_simd::Isa;
use rten_simd::isa::GenericIsa;
use rten_simd::ops::{BitOps, IntOps, NumOps, ToFloat};

use super::product::{Kernel, Pass, Tile, each_row};
use super::{LARGEST_CODE, OFFSET, QuantizedFactor, code_of};
use crate::buffer::LINE_FLOATS;
use crate::rows::Rows;
use crate::simd::Detected;

/// Inputs are rounded so many at a time.
const BLOCK: usize = 16;
const OFFSETS: i32 = i32::from_ne_bytes([OFFSET; 4]);

/// Rows of inputs, rounded to 8 bits.
#[derive(Default)]
pub(super) struct Codes {
    /// Zeros before and after a row make its words match those of the weights.
    bytes: Vec<u8>,
    stride: usize,
    /// By row: its scale, and the sum of its codes.
    rows: Vec<(f32, i32)>,
}

impl Codes {
    /// For weights whose inputs start at `first`. A row that is not finite gets a scale of NaN.
    #[inline(always)]
    pub(super) fn round(&mut self, input: Rows<'_>, first: usize) {
        self.stride = (first % 4 + input.width() + BLOCK).next_multiple_of(4 * BLOCK);
        self.bytes.resize(self.bytes.len().max(input.count() * self.stride), 0);
        self.rows.clear();
        for row in 0..input.count() {
            input.prefetch(row + 2, &(0..input.width()));
            let ((blocks, rest), mut last) = (input.row(row).as_chunks::<BLOCK>(), [0.0; BLOCK]);
            last[..rest.len()].copy_from_slice(rest);
            // As integers, magnitudes keep their order, and NaN is above all.
            let mut largest = 0;
            for values in [blocks.as_flattened(), &last] {
                for value in values {
                    largest = largest.max(value.abs().to_bits());
                }
            }
            let largest = f32::from_bits(largest);
            let scale = (largest / LARGEST_CODE).max(f32::MIN_POSITIVE);
            let (to, factor, mut sum) =
                (&mut self.bytes[row * self.stride..][..self.stride], scale.recip(), 0);
            to[..4].fill(0);
            let (whole, end) = to[first % 4..].split_at_mut(blocks.len() * BLOCK);
            for (values, codes) in [(blocks.as_flattened(), whole), (&last, &mut *end)] {
                for (value, code) in values.iter().zip(codes) {
                    *code = code_of(value * factor);
                    sum += i32::from(code.cast_signed());
                }
            }
            end[BLOCK..].iter_mut().take(3).for_each(|code| *code = 0);
            self.rows.push((if largest.is_finite() { scale } else { f32::NAN }, sum));
        }
    }
}

/// An instruction set's way to multiply four pairs of bytes in each lane, and to add them up.
trait Dot: Kernel {
    /// Whether it takes the weights with their offset, which must then be made up for.
    const TAKES_OFFSET: bool;

    fn isa(self) -> Self::Isa;

    /// The inputs are signed.
    fn add_dots(
        self,
        sums: Integers<Self>,
        weights: Integers<Self>,
        inputs: Integers<Self>,
    ) -> Integers<Self>;
}

type Integers<K> = <<K as Kernel>::Isa as Isa>::I32;

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
unsafe fn multiply<K: Dot, const ROWS: usize, const VECTORS: usize>(kernel: K, tile: &Tile<'_>) {
    let (isa, codes, inputs) = (kernel.isa(), tile.pass.codes, &tile.factor.inputs);
    let (ops, floats, weights) = (isa.i32(), isa.f32(), tile.weights::<K::Isa, VECTORS>());
    let rows = &codes.rows[tile.rows.start..][..ROWS];
    let left = codes.bytes[tile.rows.start * codes.stride..][..ROWS * codes.stride].as_ptr();
    let mut sums = [[ops.zero(); VECTORS]; ROWS];
    for row in 0..if K::TAKES_OFFSET { ROWS } else { 0 } {
        sums[row] = [ops.splat(-i32::from(OFFSET) * rows[row].1); VECTORS];
    }
    each_row!(ROWS, |row| tile.ask_for_sums::<K::Isa, VECTORS>(row));
    for line in 0..inputs.end.div_ceil(4) - inputs.start / 4 {
        if ROWS > 1 {
            tile.look_ahead(line);
        }
        let mut right = [ops.zero(); VECTORS];
        for vector in 0..VECTORS {
            // SAFETY: panels are whole, and the line is one of the factor's.
            let words = unsafe { ops.load_ptr(weights[vector].add(line * LINE_FLOATS)) };
            right[vector] = if K::TAKES_OFFSET { words } else { ops.xor(words, ops.splat(OFFSETS)) };
        }
        for row in 0..ROWS {
            // SAFETY: a row of codes has a word for each line.
            let bytes = unsafe { left.add(row * codes.stride + 4 * line).cast::<[u8; 4]>().read() };
            for vector in 0..VECTORS {
                sums[row][vector] =
                    kernel.add_dots(sums[row][vector], right[vector], ops.splat(i32::from_le_bytes(bytes)));
            }
        }
    }
    let scales = tile.scales::<_, VECTORS>(isa);
    // SAFETY: the caller's contract.
    each_row!(ROWS, |row| unsafe {
        let (mut results, scale) = (tile.start::<_, VECTORS>(isa, row), floats.splat(rows[row].0));
        for vector in 0..VECTORS {
            let scaled = floats.mul(ops.to_float(sums[row][vector]), scales[vector]);
            results[vector] = floats.mul_add(scaled, scale, results[vector]);
        }
        tile.store(isa, row, results);
    });
}

/// Defines a [`Dot`]. A value of its type may be made only where the processor has the `features`.
macro_rules! dot {
    (
        $name:ident($isa:ty), $($features:literal,)? tile: $tile:expr, takes_offset: $takes_offset:literal,
        |$own:pat_param, $sums:ident, $weights:ident, $inputs:ident| $body:expr
    ) => {
        #[derive(Clone, Copy)]
        pub(super) struct $name(pub $isa);

        impl Kernel for $name {
            type Isa = $isa;
            const TILE: [usize; 2] = $tile;

            $(#[target_feature(enable = $features)])?
            #[inline(never)]
            unsafe fn multiply<const ROWS: usize, const VECTORS: usize>(self, tile: &Tile<'_>) {
                // SAFETY: the caller's contract.
                unsafe { multiply::<Self, ROWS, VECTORS>(self, tile) }
            }
        }

        impl Dot for $name {
            const TAKES_OFFSET: bool = $takes_offset;

            #[inline(always)]
            fn isa(self) -> $isa {
                self.0
            }

            #[inline(always)]
            fn add_dots(self, $sums: Integers<Self>, $weights: Integers<Self>, $inputs: Integers<Self>) -> Integers<Self> {
                let $own = self.0;
                $body
            }
        }
    };
}

dot!(Portable(GenericIsa), tile: [2, 2], takes_offset: false, |isa, sums, weights, inputs| {
    let ops = isa.i32();
    let bytes = |words| {
        [ops.shift_left::<24>(words), ops.shift_left::<16>(words), ops.shift_left::<8>(words), words]
            .map(|highest| ops.shift_right::<24>(highest))
    };
    bytes(weights).into_iter().zip(bytes(inputs)).fold(sums, |sums, (a, b)| ops.mul_add(a, b, sums))
});

/// A vector as the type that an instruction takes, or the reverse.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
unsafe fn cast<A: Copy, B: Copy>(vector: A) -> B {
    const { assert!(size_of::<A>() == size_of::<B>()) };
    // SAFETY: the caller's contract, that both are vectors of integers.
    unsafe { std::mem::transmute_copy(&vector) }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;

    use rten_simd::isa::{Avx2Isa, Avx512Isa};

    use super::{Dot, Integers, Kernel, Tile, cast, multiply};

    dot!(Vnni512(Avx512Isa), "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni", tile: [6, 4], takes_offset: true, |_, sums, weights, inputs| {
        // SAFETY: the processor has the features.
        unsafe { cast(_mm512_dpbusd_epi32(cast(sums), cast(weights), cast(inputs))) }
    });

    dot!(Vnni256(Avx2Isa), "avx2,fma,avxvnni", tile: [6, 2], takes_offset: true, |_, sums, weights, inputs| {
        // SAFETY: the processor has the features.
        unsafe { cast(_mm256_dpbusd_avx_epi32(cast(sums), cast(weights), cast(inputs))) }
    });

    // Pairs are summed in 16 bits, which magnitudes fit and codes with an offset would not.
    dot!(Avx2(Avx2Isa), "avx2,fma", tile: [4, 2], takes_offset: false, |_, sums, weights, inputs| {
        // SAFETY: the processor has the features.
        unsafe {
            let pairs = _mm256_maddubs_epi16(_mm256_abs_epi8(cast(inputs)), _mm256_sign_epi8(cast(weights), cast(inputs)));
            cast(_mm256_add_epi32(cast(sums), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))))
        }
    });
}

#[cfg(target_arch = "aarch64")]
mod arm {
    use std::arch::aarch64::*;

    use rten_simd::isa::ArmNeonIsa;

    use super::{Dot, Integers, Kernel, Tile, cast, multiply};

    dot!(DotProduct(ArmNeonIsa), "neon,dotprod", tile: [6, 4], takes_offset: false, |_, sums, weights, inputs| {
        // SAFETY: the processor has the features.
        unsafe { cast(signed_dot(cast(sums), cast(weights), cast(inputs))) }
    });

    /// Its intrinsic is not yet stable.
    #[target_feature(enable = "neon,dotprod")]
    #[inline]
    fn signed_dot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
        // SAFETY: it touches only these registers.
        unsafe {
            std::arch::asm!(
                "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
                inout(vreg) sums, in(vreg) a, in(vreg) b,
                options(pure, nomem, nostack, preserves_flags)
            );
        }
        sums
    }

    dot!(Neon(ArmNeonIsa), "neon", tile: [4, 4], takes_offset: false, |_, sums, weights, inputs| {
        // SAFETY: the processor has the features.
        unsafe {
            let (a, b) = (cast(weights), cast(inputs));
            let pairs = vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
            cast(vpadalq_s16(cast(sums), pairs))
        }
    });
}

/// [`Pass::sweep`], with the best dot product that the processor has within `isa`.
pub(super) unsafe fn sweep(
    isa: Detected,
    pass: &Pass<'_>,
    factor: &QuantizedFactor<'_>,
    columns: Range<usize>,
) {
    // SAFETY: the caller's contract, and each kernel's features are checked.
    unsafe {
        match isa {
            #[cfg(target_arch = "x86_64")]
            Detected::Avx512(isa) if is_x86_feature_detected!("avx512vnni") => {
                pass.sweep(x86::Vnni512(isa), factor, columns)
            }
            #[cfg(target_arch = "x86_64")]
            Detected::Avx512(_) => match rten_simd::isa::Avx2Isa::new() {
                Some(isa) => pass.sweep(x86::Avx2(isa), factor, columns),
                None => pass.sweep(Portable(GenericIsa::new()), factor, columns),
            },
            #[cfg(target_arch = "x86_64")]
            Detected::Avx2(isa) if is_x86_feature_detected!("avxvnni") => {
                pass.sweep(x86::Vnni256(isa), factor, columns)
            }
            #[cfg(target_arch = "x86_64")]
            Detected::Avx2(isa) => pass.sweep(x86::Avx2(isa), factor, columns),
            #[cfg(target_arch = "aarch64")]
            Detected::Neon(isa) if std::arch::is_aarch64_feature_detected!("dotprod") => {
                pass.sweep(arm::DotProduct(isa), factor, columns)
            }
            #[cfg(target_arch = "aarch64")]
            Detected::Neon(isa) => pass.sweep(arm::Neon(isa), factor, columns),
            Detected::Baseline(isa) => pass.sweep(Portable(isa), factor, columns),
        }
    }
}
