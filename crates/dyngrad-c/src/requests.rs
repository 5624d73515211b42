//! Requests, as C gives them.

use std::ffi::c_char;

use dlpark::ffi::DLTensor;
use dyngrad::{Result, fail};
use dyngrad_runtime::{Edges, Input, Port, PortType, Request};

use crate::errors::about;
use crate::pointers;
use crate::tensors::Tensor;

/// `dyngrad_request`
#[repr(C)]
pub(crate) struct CRequest {
    inputs: *const CInput,
    input_count: usize,
}

/// `dyngrad_input`
#[repr(C)]
struct CInput {
    name: *const c_char,
    array: *const DLTensor,
    topology: *const CTopology,
}

/// `dyngrad_topology`
#[repr(C)]
struct CTopology {
    sources: *const DLTensor,
    targets: *const DLTensor,
    node_count: i64,
    target_count: i64,
    node_counts: *const DLTensor,
}

impl CRequest {
    /// A copy, in the types of `ports`. Whether it suits them is for the model to say.
    ///
    /// # Safety
    /// Every pointer in it, at any depth, is NULL or leads to what the header says.
    pub(crate) unsafe fn read(&self, ports: &[Port]) -> Result<Request> {
        let mut request = Request::new();
        // SAFETY: The caller's.
        let inputs = unsafe { pointers::list("inputs", self.inputs, self.input_count) }?;
        for (at, input) in inputs.iter().enumerate() {
            // SAFETY: The caller's.
            let name = unsafe { pointers::text(&format!("inputs[{at}].name"), input.name) }?;
            let expected = ports.iter().find(|port| port.name() == name).map(Port::port_type);
            // SAFETY: The caller's.
            let value = unsafe { input.read(expected) };
            request =
                request.with(name, value.map_err(|error| about(&format!("argument {name:?}"), &error))?);
        }
        Ok(request)
    }
}

impl CInput {
    /// # Safety
    /// As for [`CRequest::read`].
    unsafe fn read(&self, expected: Option<PortType>) -> Result<Input> {
        match (self.array.is_null(), self.topology.is_null()) {
            (true, true) => fail!(Usage, "its array and its topology are both NULL"),
            (false, false) => fail!(Usage, "it has both an array and a topology"),
            (true, false) => {
                let is_bipartite = matches!(expected, Some(PortType::Bipartite | PortType::Block));
                // SAFETY: The caller's.
                unsafe { pointers::one("its topology", self.topology)?.read(is_bipartite) }.map(Input::from)
            }
            (false, true) => {
                // SAFETY: The caller's.
                let tensor = unsafe { Tensor::new(pointers::one("its array", self.array)?) }?;
                let as_integers = expected == Some(PortType::Int32) && !tensor.holds_floats();
                if as_integers { tensor.integers() } else { tensor.floats() }.map(Input::from)
            }
        }
    }
}

impl CTopology {
    /// # Safety
    /// As for [`CRequest::read`].
    unsafe fn read(&self, is_bipartite: bool) -> Result<Edges> {
        let ids = |name: &str, tensor: *const DLTensor| {
            // SAFETY: The caller's.
            let tensor = unsafe { Tensor::new(pointers::one(name, tensor)?) };
            tensor.and_then(|tensor| tensor.ids()).map_err(|error| about(name, &error))
        };
        // A 0 stands for a count that is left out, unless it is needed.
        let count = |name: &str, count: i64, is_needed: bool| -> Result<Option<usize>> {
            let Ok(count) = usize::try_from(count) else {
                fail!(Usage, "{name} is {count}; expected a count")
            };
            Ok((is_needed || count > 0).then_some(count))
        };
        let is_batch = !self.node_counts.is_null();
        Ok(Edges {
            sources: ids("sources", self.sources)?,
            targets: ids("targets", self.targets)?,
            node_count: count("node_count", self.node_count, !is_batch)?,
            target_count: count("target_count", self.target_count, is_bipartite)?,
            node_counts: is_batch.then(|| ids("node_counts", self.node_counts)).transpose()?,
        })
    }
}
