//! The parts of a NodeFlow, and the lists in which flows reach the front end.

use std::sync::OnceLock;

use anyhow::Result;

use crate::abi::handles::{self, Object};
use crate::abi::{Handle, IntoValue, Pointer, Registry, Value};
use crate::arrays::Array;
use crate::flow::Flow;
use crate::graph::Graph;

pub(super) fn register(registry: &mut Registry) {
    let list = |of: fn(&Flow) -> &[i64]| move |flow: Handle<Flow>| Array::of(of(&flow).iter().copied());
    registry
        .under("nodeflow.")
        .add("_CAPI_NodeFlowGetGraph", |flow: Handle<Flow>| Graph::read_only(flow.topology.clone(), None))
        .add("_CAPI_NodeFlowGetNodeMapping", list(|flow| &flow.parent_nodes))
        .add("_CAPI_NodeFlowGetEdgeMapping", list(|flow| &flow.parent_edges))
        .add("_CAPI_NodeFlowGetLayerOffsets", list(|flow| &flow.layer_offsets))
        .add("_CAPI_NodeFlowGetBlockOffsets", list(|flow| &flow.block_offsets))
        .add("_CAPI_NodeFlowFree", |Pointer(flow)| handles::free::<Flow>(flow).map(drop));
    registry
        .under("")
        .add("_GetVectorWrapperSize", |wrapper: Handle<Wrapper>| wrapper.0.len())
        .add("_GetVectorWrapperData", |wrapper: Handle<Wrapper>| {
            Value::Pointer(wrapper.0.as_ptr().expose_provenance())
        })
        .add("_FreeVectorWrapper", free_wrapper);
}

/// The handles of flows, which are freed one by one.
struct Wrapper(Vec<usize>);

impl Object for Wrapper {
    const NOUN: &'static str = "a vector wrapper";
}

/// The front end never frees an empty wrapper, so there is only this one.
fn empty_wrapper() -> usize {
    static HANDLE: OnceLock<usize> = OnceLock::new();
    *HANDLE.get_or_init(|| handles::give(Wrapper(Vec::new())))
}

fn free_wrapper(Pointer(wrapper): Pointer) -> Result<()> {
    if wrapper == empty_wrapper() { Ok(()) } else { handles::free::<Wrapper>(wrapper).map(drop) }
}

impl IntoValue for Vec<Flow> {
    fn into_value(self) -> Result<Value> {
        let flows: Vec<usize> = self.into_iter().map(handles::give).collect();
        Ok(Value::Pointer(if flows.is_empty() { empty_wrapper() } else { handles::give(Wrapper(flows)) }))
    }
}
