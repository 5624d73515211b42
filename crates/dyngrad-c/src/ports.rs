//! A model's arguments and outputs, as C reads them.

use std::ffi::{CString, c_char, c_int};

use dyngrad_runtime::{Port, PortType};

use crate::errors::c_text;

/// `dyngrad_port`
#[repr(C)]
pub(crate) struct CPort {
    name: *const c_char,
    description: *const c_char,
    port_type: c_int,
    ndim: i32,
    shape: *const i64,
}

pub(crate) struct Ports {
    pub list: Vec<CPort>,
    /// What the list points to.
    _parts: Vec<(CString, CString, Vec<i64>)>,
}

// SAFETY: The pointers are to memory that it owns, and that nothing writes.
unsafe impl Send for Ports {}
// SAFETY: As for `Send`.
unsafe impl Sync for Ports {}

impl Ports {
    pub(crate) fn new(ports: &[Port]) -> Self {
        let length = |length: &Option<usize>| length.map_or(-1, |it| it.try_into().unwrap_or(i64::MAX));
        let parts = Vec::from_iter(ports.iter().map(|port| {
            (c_text(port.name()), c_text(&port.describe()), Vec::from_iter(port.shape().iter().map(length)))
        }));
        let list = ports.iter().zip(&parts).map(|(port, (name, description, shape))| CPort {
            name: name.as_ptr(),
            description: description.as_ptr(),
            port_type: number(port.port_type()),
            ndim: shape.len() as i32,
            shape: shape.as_ptr(),
        });
        Self { list: list.collect(), _parts: parts }
    }
}

/// `dyngrad_type`
fn number(port_type: PortType) -> c_int {
    match port_type {
        PortType::Float32 => 0,
        PortType::Int32 => 1,
        PortType::Topology => 2,
        PortType::Bipartite => 3,
        PortType::Block => 4,
        other => unreachable!("the header has no number for {other}"),
    }
}
