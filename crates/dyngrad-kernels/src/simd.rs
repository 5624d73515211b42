//! The instruction sets, and the choice among them at run time.

use rten_simd::Isa;
#[cfg(target_arch = "aarch64")]
use rten_simd::isa::ArmNeonIsa;
use rten_simd::isa::GenericIsa;
#[cfg(target_arch = "x86_64")]
use rten_simd::isa::{Avx2Isa, Avx512Isa};

/// An instruction set that the kernels can use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SimdLevel {
    /// What every processor of the target architecture has.
    Baseline,
    /// AVX2 with fused multiply-add.
    Avx2,
    /// AVX-512 F, VL, BW and DQ.
    Avx512,
    /// Arm NEON.
    Neon,
}

impl SimdLevel {
    /// Every level, slowest first.
    pub const ALL: [Self; 4] = [Self::Baseline, Self::Avx2, Self::Avx512, Self::Neon];

    /// The levels that this processor has, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|&level| Detected::new(level).is_some())
    }

    /// The level's name in lower case.
    pub fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }
}

/// An instruction set together with the register tile that suits it.
pub(crate) trait Vectors: Isa {
    /// Floats in a vector.
    const LANES: usize;
    /// Vectors across a packed panel. Six rows of them are the accumulators of a matrix product.
    const PANEL_VECTORS: usize;
    /// Floats across a packed panel.
    const PANEL: usize = Self::LANES * Self::PANEL_VECTORS;
    const LEVEL: SimdLevel;
    /// Whether a multiply-add is one instruction, and not a call.
    const FUSES: bool = !matches!(Self::LEVEL, SimdLevel::Baseline);
}

macro_rules! vectors {
    ($isa:ty, $level:ident, $lanes:literal x $panel_vectors:literal) => {
        impl Vectors for $isa {
            const LANES: usize = $lanes;
            const PANEL_VECTORS: usize = $panel_vectors;
            const LEVEL: SimdLevel = SimdLevel::$level;
        }
    };
}

vectors!(GenericIsa, Baseline, 4 x 2);
#[cfg(target_arch = "x86_64")]
vectors!(Avx2Isa, Avx2, 8 x 2);
#[cfg(target_arch = "x86_64")]
vectors!(Avx512Isa, Avx512, 16 x 4);
#[cfg(target_arch = "aarch64")]
vectors!(ArmNeonIsa, Neon, 4 x 4);

/// Evaluates `$body` in a function of its own, compiled for the instruction set of `$isa`. All that it calls must
/// be `#[inline(always)]` to get those instructions.
///
/// The function is declared where it is used. If all shared one module, the compiler would build them on one core.
macro_rules! enter {
    ($isa:expr, $body:expr) => {{
        #[inline(never)]
        fn plain<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx,avx2,fma,f16c")]
        #[inline(never)]
        fn avx2<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,f16c")]
        #[inline(never)]
        fn avx512<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        #[inline(always)]
        fn choose<I: $crate::simd::Vectors, R>(_: I, body: impl FnOnce() -> R) -> R {
            // SAFETY: a value of such a type exists only where its features were detected.
            #[cfg(target_arch = "x86_64")]
            unsafe {
                if const { matches!(I::LEVEL, $crate::SimdLevel::Avx512) } {
                    return avx512(body);
                } else if const { matches!(I::LEVEL, $crate::SimdLevel::Avx2) } {
                    return avx2(body);
                }
            }
            plain(body)
        }
        choose(
            $isa,
            #[inline(always)]
            || $body,
        )
    }};
}
pub(crate) use enter;

/// Starts to bring a line into the second-level cache, which can wait for more lines at once than the first.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch reads nothing, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast())
    };
    // SAFETY: the same.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl2keep, [{}]", in(reg) address.addr(), options(nostack, readonly, preserves_flags))
    };
    _ = address;
}

/// Starts to bring a line into the first-level cache.
#[inline(always)]
pub fn prefetch_near<T>(address: *const T) {
    // SAFETY: a prefetch reads nothing, whatever the address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast())
    };
    // SAFETY: the same.
    #[cfg(target_arch = "aarch64")]
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address.addr(), options(nostack, readonly, preserves_flags))
    };
    _ = address;
}

/// Ends a pass of a loop over blocks. Otherwise the compiler may vectorise across the blocks, with gathers.
#[inline(always)]
pub(crate) fn end_block() {
    std::hint::black_box(());
}

/// Proof that the processor has an instruction set.
#[derive(Clone, Copy)]
pub(crate) enum Detected {
    Baseline(GenericIsa),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2Isa),
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512Isa),
    #[cfg(target_arch = "aarch64")]
    Neon(ArmNeonIsa),
}

impl Detected {
    pub(crate) fn new(level: SimdLevel) -> Option<Self> {
        match level {
            SimdLevel::Baseline => Some(Self::Baseline(GenericIsa::new())),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => Avx2Isa::new().map(Self::Avx2),
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => Avx512Isa::new().map(Self::Avx512),
            #[cfg(target_arch = "aarch64")]
            SimdLevel::Neon => ArmNeonIsa::new().map(Self::Neon),
            _ => None,
        }
    }
}

/// Evaluates `$body`, compiled once for each instruction set, with `$isa` bound to the detected one.
macro_rules! with_isa {
    ($detected:expr, |$isa:ident| $body:expr) => {{
        use $crate::simd::{Detected, enter};
        match $detected {
            Detected::Baseline($isa) => enter!($isa, $body),
            #[cfg(target_arch = "x86_64")]
            Detected::Avx2($isa) => enter!($isa, $body),
            #[cfg(target_arch = "x86_64")]
            Detected::Avx512($isa) => enter!($isa, $body),
            #[cfg(target_arch = "aarch64")]
            Detected::Neon($isa) => enter!($isa, $body),
        }
    }};
}
pub(crate) use with_isa;
