use std::str::FromStr;

use dyngrad::Result;
use dyngrad::host::devices::{HAS_GPU, gpu_number};

use crate::fail;

/// DyNet's start-up options.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// 0 asks for a random one.
    pub seed: u32,
    /// Megabytes, as `N` or `a,b,c,d`. It is checked and then ignored, since memory follows use.
    pub memory: String,
    /// The weight decay that new root collections start with.
    pub weight_decay: f32,
    /// Ignored: batching is always on.
    pub autobatch: i32,
    /// Above 0, a profile of the whole run is printed at its end.
    pub profiling: i32,
    /// Whether forked processes are meant to share parameters, which they cannot here.
    pub shared_parameters: bool,
    /// Names separated by commas, such as `CPU,GPU:0`. A GPU among them does all the work. Empty for the default.
    pub devices: String,
}

impl Default for Options {
    fn default() -> Self {
        let (memory, devices) = ("512".into(), String::new());
        Self {
            seed: 0,
            memory,
            devices,
            weight_decay: 0.0,
            autobatch: 0,
            profiling: 0,
            shared_parameters: false,
        }
    }
}

impl Options {
    /// Takes the `--dynet-NAME` options from a command line that starts with the program's name, and returns
    /// the positions of all other arguments.
    pub fn extract(&mut self, arguments: &[impl AsRef<str>]) -> Result<Vec<usize>> {
        let (mut options, mut kept) = (self.clone(), Vec::new());
        let mut arguments = arguments.iter().map(AsRef::as_ref).enumerate();
        while let Some((position, argument)) = arguments.next() {
            let (flag, attached) = argument.split_once('=').map_or((argument, None), |(a, b)| (a, Some(b)));
            let name = flag.strip_prefix("--dynet").filter(|_| position > 0).unwrap_or("").replace('_', "-");
            let mut value = || match attached.or_else(|| Some(arguments.next()?.1)) {
                Some(value) if !value.is_empty() && !value.starts_with("--") => Ok(value),
                _ => fail!(Usage, "the option {flag} needs a value"),
            };
            match &*name {
                "-mem" => options.memory = value()?.into(),
                "-seed" => options.seed = parse(flag, value()?)?,
                "-weight-decay" => options.weight_decay = parse(flag, value()?)?,
                "-autobatch" => options.autobatch = parse(flag, value()?)?,
                "-profiling" => options.profiling = parse(flag, value()?)?,
                "-devices" => {
                    options.devices = value()?.into();
                    options.device()?;
                }
                "-gpu" if HAS_GPU => options.request_gpus(1)?,
                "-gpus" if HAS_GPU => options.request_gpus(parse(flag, value()?)?)?,
                _ => kept.push(position),
            }
        }
        *self = options;
        Ok(kept)
    }

    /// Chooses the first GPU, the CPU for a count of 0, or the default for less. A build for the CPU only warns.
    pub fn request_gpus(&mut self, count: i32) -> Result<()> {
        self.devices = match count {
            1.. if !HAS_GPU => {
                crate::runtime::report("WARNING: this build has no GPU back end, so it runs on the CPU");
                return Ok(());
            }
            ..0 => String::new(),
            0 => "CPU".into(),
            1 => "GPU:0".into(),
            _ => fail!(Usage, "{count} GPUs were asked for, but a process computes on one"),
        };
        Ok(())
    }

    /// The name of the device that does the work, unless that is the default.
    pub(crate) fn device(&self) -> Result<Option<&str>> {
        let mut gpus = Vec::new();
        for name in self.devices.split(',').filter(|_| !self.devices.is_empty()) {
            gpus.extend(gpu_number(name)?.map(|_| name));
        }
        match gpus[..] {
            [] => Ok(Some("CPU").filter(|_| !self.devices.is_empty())),
            [name, ..] if !HAS_GPU => {
                fail!(Usage, "there is no device {name:?}: this build has no GPU back end")
            }
            [name] => Ok(Some(name)),
            _ => fail!(Usage, "the devices are {:?}, but a process computes on one GPU", self.devices),
        }
    }

    /// Refuses a memory size or a weight decay that is out of range.
    pub fn check(&self) -> Result<()> {
        let pools: Vec<_> = self.memory.split(',').map(|pool| pool.trim().parse::<u64>()).collect();
        if ![1, 4].contains(&pools.len()) || !pools.iter().all(|pool| matches!(pool, Ok(1..))) {
            fail!(
                Usage,
                "the memory option is {:?}; expected megabytes above 0, as N or a,b,c,d",
                self.memory
            );
        }
        check_weight_decay(self.weight_decay)
    }
}

fn parse<T: FromStr>(flag: &str, value: &str) -> Result<T> {
    value.parse().or_else(|_| fail!(Usage, "the option {flag} is {value:?}, which is no number in its range"))
}

pub(crate) fn check_weight_decay(decay: f32) -> Result<()> {
    if !(0.0..1.0).contains(&decay) {
        fail!(Usage, "the weight decay is {decay}; expected a number from 0 to just below 1");
    }
    Ok(())
}
