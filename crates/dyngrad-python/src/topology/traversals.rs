//! Orders in which to visit a graph, as a list for each step.

use dyngrad::topology::{DepthFirstEvent, Frontiers};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyString;

use super::class::Topology;
use crate::hints::IdArray;
use crate::ids::{Ids, id_array};
use crate::resources::{check_arrays_fit, check_fits};

/// A tuple, an integer and their place in a list.
const BYTES_PER_EVENT: usize = 128;

type Event<'py> = (Bound<'py, PyString>, u32);

#[pymethods]
impl Topology {
    /// The nodes in levels: first those that no edge enters, then each one level after its last predecessor.
    ///
    /// A cycle raises `ValueError`, which names its nodes.
    fn topological_levels<'py>(&self, py: Python<'py>) -> PyResult<Vec<IdArray<'py>>> {
        arrays(py, self.ask(py, |own| own.topological_levels())?)
    }

    /// The nodes that can be reached from `starts`, with an array for each distance from the nearest.
    fn breadth_first_nodes<'py>(&self, py: Python<'py>, starts: Ids) -> PyResult<Vec<IdArray<'py>>> {
        arrays(py, self.ask(py, |own| own.breadth_first_nodes(&starts))?)
    }

    /// The edge that found each node of `breadth_first_nodes`. There is no array for the starts.
    fn breadth_first_edges<'py>(&self, py: Python<'py>, starts: Ids) -> PyResult<Vec<IdArray<'py>>> {
        arrays(py, self.ask(py, |own| own.breadth_first_edges(&starts))?)
    }

    /// The edges that lead a depth-first search to new nodes.
    ///
    /// Each of the `starts` has a search of its own. Array `i` holds edge `i` of every search that has so many.
    fn depth_first_edges<'py>(&self, py: Python<'py>, starts: Ids) -> PyResult<Vec<IdArray<'py>>> {
        arrays(py, self.ask_for_each(py, starts.len(), |own| own.depth_first_edges(&starts))?)
    }

    /// As `depth_first_edges`, with a step for every event, which is a pair of a word and an edge.
    ///
    /// `"enter"` follows the edge to a new node, `"return"` comes back over it, and `"non_tree"` passes it by.
    #[pyo3(signature = (starts) -> "list[list[tuple[Literal['enter', 'return', 'non_tree'], int]]]")]
    fn depth_first_events<'py>(&self, py: Python<'py>, starts: Ids) -> PyResult<Vec<Vec<Event<'py>>>> {
        let events = self.ask_for_each(py, starts.len(), |own| own.depth_first_events(&starts))?;
        let count = events.ids().len();
        check_fits(count.saturating_mul(BYTES_PER_EVENT), || format!("{count} events"))?;
        let pair = |event: &DepthFirstEvent| match *event {
            DepthFirstEvent::Enter(edge) => (intern!(py, "enter").clone(), edge),
            DepthFirstEvent::Return(edge) => (intern!(py, "return").clone(), edge),
            DepthFirstEvent::NonTree(edge) => (intern!(py, "non_tree").clone(), edge),
        };
        Ok(events.iter().map(|step| step.iter().map(pair).collect()).collect())
    }
}

fn arrays(py: Python<'_>, frontiers: Frontiers) -> PyResult<Vec<IdArray<'_>>> {
    check_arrays_fit(frontiers.iter().len(), frontiers.ids().len())?;
    Ok(frontiers.iter().map(|ids| id_array(py, ids)).collect())
}
