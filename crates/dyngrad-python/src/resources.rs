//! What large work must see to first: the memory that it needs, and the interpreter lock.

pub(crate) use dynet_python::detached as released;
use dyngrad::host;
use pyo3::exceptions::PyMemoryError;
use pyo3::prelude::*;

use crate::ids::MOST;

/// Taking the lock back can mean a wait of milliseconds, so work on fewer things than this keeps it.
const LONG_WORK: usize = 1 << 13;

/// The indexes, a query's working space and its result.
const BYTES_PER_NODE: usize = 32;
const BYTES_PER_EDGE: usize = 16;

const BYTES_PER_ARRAY: usize = 256;
const BYTES_PER_ID: usize = size_of::<i64>() + size_of::<u32>();

/// Does `work` on about `size` things, and lets other threads run if that takes long.
pub(crate) fn released_if_long<T: Send>(py: Python<'_>, size: usize, work: impl FnOnce() -> T + Send) -> T {
    if size < LONG_WORK { work() } else { released(py, work) }
}

/// Raises `MemoryError` unless the system would grant `bytes`. None of them is touched.
pub(crate) fn check_fits(bytes: usize, what: impl FnOnce() -> String) -> PyResult<()> {
    crate::allocator::check()?;
    host::checks::check_fits(bytes, 1)
        .map_err(|_| PyMemoryError::new_err(format!("there is not enough memory for {}", what())))
}

/// Counts above the limit pass, because the library has a better message for them.
pub(crate) fn check_graph_fits(node_count: usize, edge_count: usize) -> PyResult<()> {
    if node_count.max(edge_count) > MOST {
        return Ok(());
    }
    let bytes =
        node_count.saturating_mul(BYTES_PER_NODE).saturating_add(edge_count.saturating_mul(BYTES_PER_EDGE));
    check_fits(bytes, || {
        let advice = if node_count / 100 > edge_count { "; number the nodes without large gaps" } else { "" };
        format!("a graph of {node_count} nodes and {edge_count} edges{advice}")
    })
}

/// For `array_count` NumPy arrays with `id_count` ids in all, and the library's own copy of those.
pub(crate) fn check_arrays_fit(array_count: usize, id_count: usize) -> PyResult<()> {
    let bytes =
        array_count.saturating_mul(BYTES_PER_ARRAY).saturating_add(id_count.saturating_mul(BYTES_PER_ID));
    check_fits(bytes, || format!("a result of {id_count} ids"))
}
