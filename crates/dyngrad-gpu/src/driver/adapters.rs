//! Opens GPUs: through CUDA if that works, and otherwise through Vulkan, Metal or DirectX.

use std::collections::btree_map::{BTreeMap, Entry};
use std::panic::catch_unwind;
use std::sync::OnceLock;

use parking_lot::Mutex;

use super::client::Opened;
use super::{Description, Driver, Outcome, cuda, portable};
use crate::gpu::{Error, Gpu, Result};

/// Where Open MPI, MVAPICH, MPICH and Intel MPI, Slurm and `torchrun` give a process its number on its machine.
const LOCAL_RANKS: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "LOCAL_RANK",
    "SLURM_LOCALID",
];

#[derive(Clone, Copy)]
struct Interface {
    count: fn() -> Outcome<usize>,
    connect: fn(usize) -> Outcome<Opened>,
}

const CUDA: Interface = Interface { count: cuda::count, connect: cuda::connect };
const WGPU: Interface = Interface { count: portable::count, connect: portable::connect };

/// By number. CubeCL never closes an adapter, so each is opened once.
static OPENED: Mutex<BTreeMap<usize, Opened>> = Mutex::new(BTreeMap::new());

pub(crate) fn open(number: usize) -> Result<(Box<dyn Driver>, Description)> {
    let refused = |cause| Error::Device(format!("cannot use GPU {number}: {cause}"));
    let all = &mut *OPENED.lock();
    let opened = match all.entry(number) {
        Entry::Occupied(known) => known.into_mut(),
        Entry::Vacant(place) => {
            place.insert(interfaces().and_then(|each| first_that_works(each, number)).map_err(refused)?)
        }
    };
    let driver = opened.driver();
    driver.check().map_err(refused)?;
    Ok((driver, opened.description.clone()))
}

/// The ranks on one machine take its GPUs in turn.
pub(crate) fn own_number() -> usize {
    static NUMBER: OnceLock<usize> = OnceLock::new();
    *NUMBER.get_or_init(|| {
        let rank = LOCAL_RANKS.iter().find_map(|name| std::env::var(name).ok()?.parse::<usize>().ok());
        let count = || interfaces().ok()?.iter().find_map(|interface| caught(interface.count).ok());
        rank.filter(|&rank| rank > 0).and_then(|rank| Some(rank % count()?)).unwrap_or(0)
    })
}

fn interfaces() -> Outcome<&'static [Interface]> {
    match &*std::env::var_os("DYNGRAD_GPU").unwrap_or_default().to_string_lossy().trim().to_ascii_lowercase()
    {
        "cuda" => Ok(&[CUDA]),
        "wgpu" => Ok(&[WGPU]),
        "" => Ok(&[CUDA, WGPU]),
        other => Err(format!("DYNGRAD_GPU is {other:?}; expected \"cuda\" or \"wgpu\"")),
    }
}

fn caught<T>(work: impl FnOnce() -> Outcome<T> + std::panic::UnwindSafe) -> Outcome<T> {
    catch_unwind(work).unwrap_or_else(|_| Err("its runtime panicked".into()))
}

fn first_that_works(interfaces: &[Interface], number: usize) -> Outcome<Opened> {
    let (mut causes, mut has_gpu) = (Vec::new(), false);
    for interface in interfaces {
        match caught(|| (interface.connect)(number).and_then(tried)) {
            // The processor is no stand-in for a card that is there.
            Ok(opened) if has_gpu && opened.description.is_software => {
                causes.push("Vulkan has no GPU".into())
            }
            Ok(opened) => return Ok(opened),
            Err(cause) => causes.push(cause),
        }
        has_gpu |= caught(interface.count).is_ok();
    }
    causes.reverse();
    Err(causes.join(", and "))
}

/// An interface may open and yet run nothing, as CUDA does if its compiler is newer than its driver.
fn tried(opened: Opened) -> Outcome<Opened> {
    let (gpu, sent, mut received) =
        (Gpu::over(opened.driver(), opened.description.clone(), None), [1.0, 2.0], [0.0; 2]);
    let cause = match gpu.upload(&sent).and_then(|array| gpu.read(array.whole(), &mut received)) {
        Ok(()) if received == sent => return Ok(opened),
        Ok(()) => "it gave a wrong result".into(),
        Err(Error::Device(cause) | Error::Memory(cause)) => cause,
    };
    Err(format!("a trial kernel failed on {gpu}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_interface_is_tried_and_all_causes_are_given() {
        let absent = Interface { count: || Err("none".into()), connect: |_| Err("it is absent".into()) };
        let broken = Interface { count: || Ok(1), connect: |_| panic!("it is broken") };
        assert!(first_that_works(&[absent, WGPU], 0).is_ok());
        assert_eq!(
            first_that_works(&[absent, broken], 0).err().unwrap(),
            "its runtime panicked, and it is absent"
        );
        let outcome = first_that_works(&[broken, WGPU], 0);
        assert!(
            outcome.map_or_else(|cause| cause.contains("no GPU"), |opened| !opened.description.is_software)
        );
    }
}
