//! How much of the work threads can share, and what they can gain by Amdahl's law.

use dyngrad_kernels::SharedTime;

use super::log::{Activity, Contents};

/// Shares of what one thread would spend. Any number can divide the rest.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    pub serial: f64,
    /// Planning during which other threads have steps to run.
    pub overlapped: f64,
    /// Those steps.
    beside: f64,
}

impl Shares {
    /// A GPU has no `shared` time.
    pub(super) fn of(contents: &Contents, shared: Option<SharedTime>) -> Self {
        let (mut host, mut kernels) = (0.0, 0.0);
        for (activity, tally) in &contents.activities {
            *if matches!(activity, Activity::Record | Activity::Plan(_)) {
                &mut host
            } else {
                &mut kernels
            } += tally.seconds;
        }
        let (elapsed, work) = shared
            .map_or((kernels, kernels), |shared| (shared.elapsed.as_secs_f64(), shared.work.as_secs_f64()));
        if work <= 0.0 {
            return Self { serial: 1.0, overlapped: 0.0, beside: 0.0 };
        }
        let host = (host - contents.shared_recording.elapsed.as_secs_f64()).max(0.0);
        let undivided = (kernels - elapsed).max(0.0);
        let beside = contents.overlap.steps.as_secs_f64() * work / kernels;
        let (overlapped, all) = (
            contents.overlap.planning.as_secs_f64().min(beside),
            host + undivided + work + contents.shared_recording.work.as_secs_f64(),
        );
        Self {
            serial: (host - overlapped + undivided) / all,
            overlapped: overlapped / all,
            beside: beside / all,
        }
    }

    pub(super) fn speedup(self, threads: f64) -> f64 {
        let Self { serial, overlapped, beside } = self;
        let together = overlapped + beside;
        1.0 / (serial + overlapped.max(together / threads) + (1.0 - serial - together) / threads)
    }
}
