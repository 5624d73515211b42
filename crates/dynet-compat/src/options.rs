use std::str::FromStr;

use dyngrad::Result;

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
}

impl Default for Options {
    fn default() -> Self {
        let memory = "512".into();
        Self { seed: 0, memory, weight_decay: 0.0, autobatch: 0, profiling: 0, shared_parameters: false }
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
                "-devices" => value()?.split(',').try_for_each(crate::runtime::check_device)?,
                _ => kept.push(position),
            }
        }
        *self = options;
        Ok(kept)
    }

    pub(crate) fn check(&self) -> Result<()> {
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
