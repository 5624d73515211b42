//! Where the time goes: a profiler, what graphs tell it, and its report and trace.

mod log;
mod probe;
mod report;
mod shares;
mod trace;

use std::fmt;
use std::sync::Arc;

pub(crate) use log::{Log, Site};
pub(crate) use probe::{Direction, Probe};
pub use report::{Profile, ProfileEntry};

use crate::base::error::Result;
use crate::base::source::Locate;
use crate::graph::Device;

/// Times the graphs that are made on a device while it runs, and the trainers' steps, on any thread.
///
/// ```
/// # use dyngrad::{Device, Graph, Profiler};
/// let device = Device::cpu()?;
/// let profiler = Profiler::start(&device)?;
/// let graph = Graph::inference(&device);
/// graph.vector(&[1.0, 2.0]).tanh().to_vec()?;
/// let profile = profiler.finish();
/// println!("{profile}");
/// assert_eq!(profile.reads()[0].count, 1);
/// # Ok::<(), dyngrad::Error>(())
/// ```
#[must_use = "dropping a profiler stops it"]
pub struct Profiler {
    device: Device,
    log: Arc<Log>,
}

impl Profiler {
    /// Fails if the device has a running profiler already.
    pub fn start(device: &Device) -> Result<Self> {
        Self::locating(device, None)
    }

    pub(crate) fn locating(device: &Device, locate: Option<Locate>) -> Result<Self> {
        let log = Arc::new(Log::new(locate));
        device.attach(Arc::clone(&log))?;
        device.kernels().time_sharing(true);
        Ok(Self { device: device.clone(), log })
    }

    /// Stops, and gives what was measured.
    pub fn finish(self) -> Profile {
        let (seconds, contents) = self.log.close();
        let shared = Some(self.device.kernels().time_sharing(false)).filter(|_| !self.device.is_gpu());
        Profile::new(self.device.to_string(), seconds, contents, shared)
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        self.device.kernels().time_sharing(false);
        self.device.detach();
        self.log.close();
    }
}

impl fmt::Debug for Profiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Profiler({})", self.device)
    }
}
