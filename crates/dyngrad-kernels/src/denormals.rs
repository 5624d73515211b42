//! Treats subnormal floats as zero inside kernels. Vanishing gradients produce them, and many
//! processors take a hundred times longer over each.

/// Flushes subnormals on this thread until dropped, then restores the caller's setting.
///
/// The compiler assumes the default mode, so the arithmetic under the guard must sit in a function
/// that is not inlined beside it; the only effect there is on subnormal values.
pub(crate) struct FlushDenormals(control::Word);

impl FlushDenormals {
    pub(crate) fn new() -> Self {
        let saved = control::read();
        control::write(saved | control::FLUSH);
        Self(saved)
    }
}

impl Drop for FlushDenormals {
    fn drop(&mut self) {
        control::write(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;
    /// MXCSR's flush-to-zero and denormals-are-zero bits.
    pub const FLUSH: Word = 1 << 15 | 1 << 6;

    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: writes four bytes to a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word came from `read`, with at most the two flush bits added.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;
    /// FPCR's flush-to-zero bit.
    pub const FLUSH: Word = 1 << 24;

    pub fn read() -> Word {
        let word;
        // SAFETY: reads a register that user code may read.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word came from `read`, with at most the flush bit added.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Word = u8;
    pub const FLUSH: Word = 0;

    pub fn read() -> Word {
        0
    }

    pub fn write(_: Word) {}
}
