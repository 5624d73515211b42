//! The state that DyNet keeps for a whole process: its device, its random stream and its default weight decay.
//!
//! Whatever is used before [`initialize`] has the default options.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use dyngrad::host::devices::{Locate, default_device_name, gpu_number, start_profiler};
use dyngrad::{Device, Profiler, Result};
use parking_lot::Mutex;
use rand_mt::Mt;

use crate::{Options, fail};

static SETTINGS: Mutex<Option<Options>> = Mutex::new(None);
/// With its number, if it is a GPU.
static DEVICE: Mutex<Option<(Device, Option<usize>)>> = Mutex::new(None);
static STREAM: Mutex<Option<Mt>> = Mutex::new(None);
/// With the process that started it.
static PROFILER: Mutex<Option<(Profiler, u32)>> = Mutex::new(None);

/// Applies the options, and puts the seed that is drawn in place of a 0. Later calls only warn.
pub fn initialize(options: &mut Options, locate: Locate) -> Result<()> {
    let settings = &mut *SETTINGS.lock();
    if settings.is_some() {
        report("WARNING: already initialized; these options are ignored");
        return Ok(());
    }
    options.check()?;
    if let Some(name) = options.device()? {
        *DEVICE.lock() = Some(open(name)?);
    }
    let device = device()?;
    if options.profiling > 0 {
        *PROFILER.lock() = Some((start_profiler(&device, locate)?, std::process::id()));
    }
    if options.seed == 0 {
        options.seed = random_seed();
    }
    reset_stream(options.seed);
    report(&format!("random seed: {}", options.seed));
    report(&format!("running on dyngrad, {device}"));
    if options.shared_parameters {
        report("WARNING: parameters are shared between threads, but not between processes");
    }
    *settings = Some(options.clone());
    Ok(())
}

/// Ends the profile that the options asked for, if any, and prints it. `DYNGRAD_TRACE` names a file for its trace.
pub fn report_profile() {
    let own = |(_, process): &mut (Profiler, u32)| *process == std::process::id();
    let Some((profiler, _)) = PROFILER.try_lock().and_then(|mut running| running.take_if(own)) else {
        return;
    };
    let profile = profiler.finish();
    report(&format!("profile: {profile}"));
    if let Some(Err(error)) = std::env::var_os("DYNGRAD_TRACE").map(|path| profile.save_trace(path)) {
        report(&format!("WARNING: {error}"));
    }
}

/// Starts the random stream again from `seed`.
pub fn reset_stream(seed: u32) {
    *STREAM.lock() = Some(Mt::new(seed));
}

/// DyNet's names for the devices. The first does all the work, wherever a program asks for a value to be.
pub fn device_names() -> Result<Vec<String>> {
    Ok(current()?.1.map(|number| format!("GPU:{number}")).into_iter().chain(["CPU".into()]).collect())
}

/// Refuses a name that no device has.
pub fn check_device(name: &str) -> Result<()> {
    if ["", "CPU"].contains(&name) {
        return Ok(());
    }
    match device_names()? {
        names if names[0] == name => Ok(()),
        names => fail!(Usage, "there is no device {name:?}; expected one of {names:?}"),
    }
}

/// Lets go of the device. Its threads end, and its memory is freed, with the last graph or collection.
pub fn release_device() {
    // A forked child may have inherited the lock from a thread that it does not have.
    drop(DEVICE.try_lock().and_then(|mut device| device.take()));
}

fn open(name: &str) -> Result<(Device, Option<usize>)> {
    Ok((Device::named(name)?, gpu_number(name)?))
}

fn current() -> Result<(Device, Option<usize>)> {
    match &mut *DEVICE.lock() {
        Some(device) => Ok(device.clone()),
        none => Ok(none.insert(open(&default_device_name()?)?).clone()),
    }
}

pub(crate) fn device() -> Result<Device> {
    current().map(|(device, _)| device)
}

pub(crate) fn weight_decay() -> f32 {
    SETTINGS.lock().as_ref().map_or(0.0, |options| options.weight_decay)
}

/// Lends the stream, which is DyNet's own generator, so that a seed gives the initial weights that it gave there.
pub(crate) fn with_stream<T>(draw: impl FnOnce(&mut Mt) -> T) -> T {
    draw(STREAM.lock().get_or_insert_with(|| Mt::new(random_seed())))
}

/// A seed from the stream, for one of dyngrad's generators.
pub(crate) fn next_seed() -> u64 {
    with_stream(Mt::next_u64)
}

fn random_seed() -> u32 {
    (RandomState::new().hash_one(std::process::id()) as u32).max(1)
}

pub(crate) fn report(line: &str) {
    _ = writeln!(std::io::stderr(), "[dynet] {line}");
}
