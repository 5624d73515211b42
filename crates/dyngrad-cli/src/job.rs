//! The processes that `mpirun` or Slurm's `srun` started, if one of them started this one.

use anyhow::Result;
use dyngrad::Ranks;

/// Open MPI, MPICH and Intel MPI set one of these to the number of ranks.
const SIZES: [&str; 2] = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"];
/// PMIx, which Slurm can launch with, gives only a rank.
const RANK: &str = "PMIX_RANK";

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// Starting MPI takes a moment and may start a daemon, so a process that runs alone does not.
#[cfg(feature = "mpi")]
pub fn join() -> Result<Ranks> {
    let is_launched = SIZES.into_iter().chain([RANK]).any(|variable| number(variable).is_some());
    Ok(if is_launched { Ranks::mpi()? } else { Ranks::alone() })
}

/// Each rank would train a model of its own, and save it over the others'.
#[cfg(not(feature = "mpi"))]
pub fn join() -> Result<Ranks> {
    // A batch script has SLURM_NTASKS too, though it runs alone. Only the tasks of `srun` have a step.
    let of_slurm = || number("SLURM_STEP_NUM_TASKS").or(number(RANK).and(number("SLURM_NTASKS")));
    let count = SIZES.into_iter().find_map(number).or_else(of_slurm);
    let is_later = [RANK, "PMI_RANK", "SLURM_PROCID"].into_iter().any(|variable| number(variable) > Some(0));
    anyhow::ensure!(
        count.map_or(!is_later, |count| count < 2),
        "this is one of several ranks, but dyngrad was built without MPI; install it with --features mpi"
    );
    Ok(Ranks::alone())
}
