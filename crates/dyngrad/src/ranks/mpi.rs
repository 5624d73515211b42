//! The ranks of `MPI_COMM_WORLD`.

use std::thread::{self, ThreadId};

use mpi::collective::SystemOperation;
use mpi::datatype::PartitionMut;
use mpi::environment::{Universe, is_finalized, threading_support};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Count, Threading};

use super::{Ranks, Transport, failure};
use crate::base::error::Result;

struct World {
    place: (usize, usize),
    /// The only thread that may call MPI, if that has not granted calls from any.
    owner: Option<ThreadId>,
    /// Finalises MPI when it is dropped. There is none if the program initialised MPI itself.
    _universe: Option<Universe>,
}

impl Ranks {
    /// The processes that `mpirun` started, or this one alone if it was started otherwise. It needs the feature `mpi`.
    ///
    /// Call it once, on the thread that will drop it. Unless the program has initialised MPI, this does, and
    /// finalises it at the end.
    pub fn mpi() -> Result<Self> {
        let universe = mpi::initialize_with_threading(Threading::Serialized).map(|(universe, _)| universe);
        let world = world()?;
        let owner = (threading_support() < Threading::Serialized).then(|| thread::current().id());
        Ok(Self::over(World {
            place: (world.rank() as usize, world.size() as usize),
            owner,
            _universe: universe,
        }))
    }
}

fn world() -> Result<SimpleCommunicator> {
    if is_finalized() {
        return Err(failure("MPI has been finalised, and a process cannot start it again".into()));
    }
    Ok(SimpleCommunicator::world())
}

impl World {
    fn communicator(&self) -> Result<SimpleCommunicator> {
        if self.owner.is_some_and(|owner| owner != thread::current().id()) {
            return Err(failure("MPI has not granted MPI_THREAD_SERIALIZED, so only the thread that joined the ranks can use them".into()));
        }
        world()
    }
}

impl Transport for World {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        let (world, mut lens) = (self.communicator()?, vec![0u64; self.place.1]);
        world.all_gather_into(&(own.len() as u64), &mut lens[..]);
        let total: u64 = lens.iter().sum();
        if Count::try_from(total).is_err() {
            return Err(failure(format!(
                "the ranks have {total} bytes to exchange, above MPI's limit of 2 GiB"
            )));
        }
        let counts: Vec<Count> = lens.iter().map(|&len| len as Count).collect();
        let starts: Vec<Count> =
            counts.iter().scan(0, |end, count| Some(std::mem::replace(end, *end + count))).collect();
        let mut all = vec![0u8; total as usize];
        world.all_gather_varcount_into(own, &mut PartitionMut::new(&mut all[..], &counts[..], &starts[..]));
        Ok(starts
            .iter()
            .zip(counts)
            .map(|(&start, count)| all[start as usize..][..count as usize].to_vec())
            .collect())
    }

    fn sum(&self, values: &mut [f32]) -> Result<()> {
        let own = values.to_vec();
        self.communicator()?.all_reduce_into(&own[..], values, SystemOperation::sum());
        Ok(())
    }

    fn is_dropped_in_step(&self) -> bool {
        true
    }
}
