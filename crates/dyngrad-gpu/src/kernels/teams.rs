//! Teams: the threads that share one row or line, and pool their results.

use super::GROUP;
use crate::gpu::{Gpu, Result};

/// The most passes that a kernel makes over its line.
const PASSES: u32 = 4;

impl Gpu {
    /// The threads for each line of `len` elements.
    pub(super) fn team_for(&self, len: u32) -> Result<u32> {
        self.check_trips(len / GROUP * PASSES, || format!("an axis of {len} elements"))?;
        Ok(match len {
            ..=32 => 1,
            33..=2048 => 32,
            _ => GROUP,
        })
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::GROUP;
    use crate::kernels::memory::group;

    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    enum Pooling {
        Sum,
        Highest,
        HighestWord,
    }

    #[derive(CubeType)]
    pub(in crate::kernels) struct Team {
        /// Its row or line. A spare team repeats the last, since all threads of a group must meet.
        pub job: u32,
        pub is_spare: bool,
        /// This thread's place in it.
        pub member: u32,
        #[cube(comptime)]
        size: u32,
    }

    #[cube]
    impl Team {
        pub(in crate::kernels) fn new(jobs: u32, #[comptime] size: u32) -> Team {
            // The number of a thread might not fit 32 bits.
            let job = group() * comptime!(GROUP / size) + UNIT_POS_X / size;
            Team { job: job.min(jobs - 1), is_spare: job >= jobs, member: UNIT_POS_X % size, size }
        }

        /// Whether this thread writes what all have pooled.
        pub(in crate::kernels) fn leads(&self) -> bool {
            self.member == 0 && !self.is_spare
        }

        pub(in crate::kernels) fn sum(&self, own: f32) -> f32 {
            f32::reinterpret(self.pool(u32::reinterpret(own), Pooling::Sum))
        }

        /// Of numbers, none of which is NaN.
        pub(in crate::kernels) fn highest(&self, own: f32) -> f32 {
            f32::reinterpret(self.pool(u32::reinterpret(own), Pooling::Highest))
        }

        pub(in crate::kernels) fn highest_word(&self, own: u32) -> u32 {
            self.pool(own, Pooling::HighestWord)
        }

        fn pool(&self, own: u32, #[comptime] pooling: Pooling) -> u32 {
            let size = comptime!(self.size);
            if comptime!(size == 1) {
                own
            } else {
                let mut shared = SharedMemory::<u32>::new(comptime!(GROUP as usize));
                let place = UNIT_POS_X as usize;
                shared[place] = own;
                sync_cube();
                #[unroll]
                for round in 0..comptime!(size.ilog2()) {
                    let half = comptime!(size >> (round + 1));
                    if self.member < half {
                        let (a, b) = (shared[place], shared[place + half as usize]);
                        shared[place] = match pooling {
                            Pooling::Sum => u32::reinterpret(f32::reinterpret(a) + f32::reinterpret(b)),
                            Pooling::Highest => select(f32::reinterpret(b) > f32::reinterpret(a), b, a),
                            Pooling::HighestWord => a.max(b),
                        };
                    }
                    sync_cube();
                }
                shared[place - self.member as usize]
            }
        }
    }
}
