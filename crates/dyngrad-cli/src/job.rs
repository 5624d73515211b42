//! The processes that `mpirun` started, if it started this one.

use anyhow::Result;
use dyngrad::Ranks;

/// Open MPI, MPICH and Intel MPI set one of these to the number of ranks. Slurm's PMIx gives only the last, a rank.
const SIZES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];
#[cfg(feature = "mpi")]
const RANK: &str = "PMIX_RANK";

fn launched_ranks() -> Option<usize> {
    SIZES.iter().find_map(|name| std::env::var(name).ok()?.parse().ok())
}

/// Starting MPI takes a moment and may start a daemon, so a process that runs alone does not.
#[cfg(feature = "mpi")]
pub fn join() -> Result<Ranks> {
    let is_launched = launched_ranks().is_some() || std::env::var_os(RANK).is_some();
    Ok(if is_launched { Ranks::mpi()? } else { Ranks::alone() })
}

/// Each rank would train a model of its own, and save it over the others'.
#[cfg(not(feature = "mpi"))]
pub fn join() -> Result<Ranks> {
    match launched_ranks() {
        Some(count @ 2..) => anyhow::bail!(
            "this is one of {count} ranks, but dyngrad was built without MPI; install it with --features mpi"
        ),
        _ => Ok(Ranks::alone()),
    }
}
