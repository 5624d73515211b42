//! The arguments of one call of a model.

use dyngrad::{Dtype, Error, Graph, Result, Topology, fail};

use crate::array::Array;
use crate::edges::{Edges, fitting};
use crate::port::{Port, PortType};
use crate::value::Value;

/// The arguments of one call of a [`Model`](crate::Model), by name.
#[derive(Clone, Debug, Default)]
pub struct Request(Vec<(String, Input)>);

/// One argument. Each kind converts to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Input {
    /// Floats or integers.
    Array(Array),
    /// A graph.
    Topology(Topology),
    /// A graph's parts, which are checked when the request runs.
    Edges(Edges),
}

impl Request {
    /// A request without arguments.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an argument.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, input: impl Into<Input>) -> Self {
        self.0.push((name.into(), input.into()));
        self
    }

    /// A value for each of the `ports`.
    pub(crate) fn record<'g>(&self, graph: &'g Graph, ports: &[Port]) -> Result<Vec<Value<'g>>> {
        for (at, (name, _)) in self.0.iter().enumerate() {
            port_named(ports, name)?;
            if self.0[..at].iter().any(|(earlier, _)| earlier == name) {
                fail!(Usage, "argument {name:?} is given twice");
            }
        }
        let value = |port: &Port| match self.0.iter().find(|(name, _)| name == port.name()) {
            Some((name, input)) => input.record(graph, port).map_err(|error| about(name, &error)),
            None => fail!(Usage, "argument {:?} is missing; expected {}", port.name(), port.describe()),
        };
        ports.iter().map(value).collect()
    }
}

pub(crate) fn port_named<'p>(ports: &'p [Port], name: &str) -> Result<&'p Port> {
    match ports.iter().find(|port| port.name() == name) {
        Some(port) => Ok(port),
        None => {
            let known = Vec::from_iter(ports.iter().map(Port::name));
            fail!(Usage, "the model has no argument {name:?}; it takes {known:?}")
        }
    }
}

pub(crate) fn about(argument: &str, error: &Error) -> Error {
    Error::new(error.kind(), format!("argument {argument:?}: {}", error.message()))
}

impl Input {
    fn record<'g>(&self, graph: &'g Graph, port: &Port) -> Result<Value<'g>> {
        let found = match (self, port.port_type().topology_kind()) {
            (Self::Array(array), None) => return record_array(array, graph, port),
            (Self::Edges(edges), Some(kind)) => return edges.build(kind).map(Value::Topology),
            (Self::Topology(own), kind) if kind == Some(own.kind()) => {
                return fitting(own.clone()).map(Value::Topology);
            }
            (Self::Array(_), _) => "an array".into(),
            (Self::Edges(_), _) => "a topology".into(),
            (Self::Topology(own), _) => format!("a {}", PortType::of_kind(own.kind())),
        };
        fail!(Usage, "it is {found}; expected {}", port.describe())
    }
}

fn record_array<'g>(array: &Array, graph: &'g Graph, port: &Port) -> Result<Value<'g>> {
    let (given, expected, is_empty) = (array.shape(), port.shape(), array.elements().len() == 0);
    // A list without rows cannot show their shape, or the type of their elements.
    let shape = match (given, expected) {
        ([0], [None, ..]) => expected.iter().map(|length| length.unwrap_or(0)).collect(),
        _ => given.to_vec(),
    };
    let fits = |(&length, expected): (&usize, &Option<usize>)| expected.is_none_or(|it| it == length);
    if shape.len() != expected.len() || !shape.iter().zip(expected).all(fits) {
        fail!(Shape, "its shape is {given:?}; expected {}", port.describe());
    }
    let dtype = if port.port_type() == PortType::Int32 { Dtype::Int32 } else { Dtype::Float32 };
    if dtype == Dtype::Int32 && array.floats().is_some() && !is_empty {
        fail!(Usage, "it holds floats; expected {}", port.describe());
    }
    graph.check(array.record(graph, &shape, dtype)).map(Value::Expr)
}

macro_rules! conversions {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Input {
            fn from(own: $kind) -> Self {
                Self::$kind(own)
            }
        }
    )*};
}

conversions!(Array, Topology, Edges);
