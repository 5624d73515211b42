//! The ranks of an `mpi4py` communicator.

use dyngrad::host;
use dyngrad::host::devices::Transport;
use dyngrad::{ErrorKind, Ranks, Result};
use numpy::{PyArray1, PyArrayMethods};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

struct Communicator {
    object: Py<PyAny>,
    place: (usize, usize),
}

pub(super) fn ranks_of(object: &Bound<'_, PyAny>) -> PyResult<Ranks> {
    let place = (object.call_method0("Get_rank")?.extract()?, object.call_method0("Get_size")?.extract()?);
    Ok(host::devices::ranks_over(Communicator { object: object.clone().unbind(), place }))
}

impl Communicator {
    fn with<T>(&self, work: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> Result<T> {
        Python::attach(|py| {
            work(self.object.bind(py))
                .map_err(|cause| dyngrad::Error::new(ErrorKind::Ranks, format!("MPI: {cause}")))
        })
    }
}

impl Transport for Communicator {
    fn place(&self) -> (usize, usize) {
        self.place
    }

    fn gather(&self, own: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.with(|object| {
            let all = object.call_method1("allgather", (PyBytes::new(object.py(), own),))?;
            all.try_iter()?.map(|message| Ok(message?.cast::<PyBytes>()?.as_bytes().to_vec())).collect()
        })
    }

    fn sum(&self, values: &mut [f32]) -> Result<()> {
        self.with(|object| {
            let total = PyArray1::<f32>::zeros(object.py(), values.len(), false);
            object.call_method1("Allreduce", (PyArray1::from_slice(object.py(), values), &total))?;
            values.copy_from_slice(total.try_readonly()?.as_slice()?);
            Ok(())
        })
    }

    /// The garbage collector decides when. An uncaught exception ends the job instead.
    fn is_dropped_in_step(&self) -> bool {
        false
    }
}
