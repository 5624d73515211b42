//! A loaded model, and its batches of requests.

use std::fmt;
use std::path::Path;

use dyngrad::host::files::Exported;
use dyngrad::{Device, Error, ErrorKind, Expr, Graph, Parameter, Result, fail};

use crate::array::Array;
use crate::calls;
use crate::edges::Edges;
use crate::interpreter::{Interpreter, Tables, entry};
use crate::port::Port;
use crate::program::{Program, StoredTopology};
use crate::request::Request;
use crate::validation::{Sources, Validated, validate};

/// More gain no speed, and would only hold more memory at once.
const MOST_TOGETHER: usize = 256;

/// An exported function with its weights. Any number of threads can share one.
pub struct Model {
    device: Device,
    pub(crate) program: Program,
    tables: Tables,
    sources: Vec<Sources>,
    output_sources: Vec<Sources>,
}

impl Model {
    /// Reads a file that `dyngrad.export` wrote. The file is data, and nothing of it runs until a request does.
    pub fn load(device: &Device, path: impl AsRef<Path>) -> Result<Self> {
        Exported::load(device, path.as_ref(), |exported| Self::new(device, exported))
    }

    /// [`load`](Self::load), for the bytes of such a file.
    pub fn from_bytes(device: &Device, bytes: &[u8]) -> Result<Self> {
        Exported::from_bytes(device, bytes, |exported| Self::new(device, exported))
    }

    #[doc(hidden)]
    pub fn new(device: &Device, exported: Exported) -> Result<Self> {
        let mut program = Program::parse(&exported.program)?;
        let topologies = topologies(&program.topologies, &exported.integers)?;
        let signed = |bits: Vec<u32>| bits.into_iter().map(u32::cast_signed).collect();
        let integers = exported.integers.into_iter().map(signed).collect();
        let mut tables = Tables { weights: exported.weights, integers, topologies, ..Tables::default() };
        let layers = std::mem::take(&mut program.layers);
        tables.layers = layers.iter().map(|own| calls::layer(device, own, &tables)).collect::<Result<_>>()?;
        let Validated { functions, sources, output_sources } = validate(&mut program, &tables)?;
        tables.functions = functions;
        Ok(Self { device: device.clone(), program, tables, sources, output_sources })
    }

    /// Whether a program may make the call with this name.
    #[doc(hidden)]
    pub fn can_call(name: &str) -> bool {
        calls::find(name).is_some()
    }

    /// What a request must give.
    pub fn arguments(&self) -> &[Port] {
        &self.program.arguments
    }

    /// What it gets, in this order.
    pub fn outputs(&self) -> &[Port] {
        &self.program.outputs
    }

    /// The weights, and any other constant arrays of floats.
    pub fn weights(&self) -> &[Parameter] {
        &self.tables.weights
    }

    /// An array for each of the [`outputs`](Self::outputs). An error names the arguments that it comes from.
    pub fn run(&self, request: &Request) -> Result<Vec<Array>> {
        let graph = Graph::inference(&self.device);
        self.read(&self.record(&graph, request)?)
    }

    /// [`run`](Self::run) for each request, in batches. One that fails does not harm the others.
    pub fn run_batch(&self, requests: &[Request]) -> Vec<Result<Vec<Array>>> {
        requests.chunks(MOST_TOGETHER).flat_map(|together| self.run_together(together)).collect()
    }

    fn run_together(&self, requests: &[Request]) -> Vec<Result<Vec<Array>>> {
        if let [only] = requests {
            return vec![self.run(only)];
        }
        let outcomes: Vec<_> = {
            let graph = Graph::inference(&self.device);
            match graph.map(requests, |request| Ok(self.record(&graph, request))) {
                Ok(recorded) => recorded.into_iter().map(|outputs| self.read(&outputs?)).collect(),
                Err(error) => vec![Err(error); requests.len()],
            }
        };
        // A plan that fails takes all its requests with it, whichever was the cause.
        let settled = |(outcome, request): (Result<_>, _)| match outcome {
            Err(_) => self.run(request),
            outputs => outputs,
        };
        outcomes.into_iter().zip(requests).map(settled).collect()
    }

    fn record<'g>(&'g self, graph: &'g Graph, request: &Request) -> Result<Vec<Expr<'g>>> {
        let values = request.record(graph, self.arguments())?.into();
        let interpreter = Interpreter { graph, tables: &self.tables, values };
        let results = interpreter.finish(&self.program.body).map_err(|error| {
            self.blame(self.sources.get(interpreter.values.borrow().len()).copied().unwrap_or(0), &error)
        })?;
        results.get::<std::rc::Rc<[_]>>()?.iter().map(|result| result.exactly(graph)).collect()
    }

    fn read(&self, outputs: &[Expr<'_>]) -> Result<Vec<Array>> {
        let read = |(&output, &sources)| Array::read(output).map_err(|error| self.blame(sources, &error));
        outputs.iter().zip(&self.output_sources).map(read).collect()
    }

    fn blame(&self, sources: Sources, error: &Error) -> Error {
        let ports = self.arguments().iter().enumerate().filter(|(at, _)| sources >> at & 1 == 1);
        let names = Vec::from_iter(ports.map(|(_, port)| format!("{:?}", port.name())));
        let message = match &names[..] {
            [] => error.message().into(),
            [only] => format!("argument {only}: {}", error.message()),
            _ => format!("arguments {}: {}", names.join(", "), error.message()),
        };
        Error::new(error.kind(), message)
    }
}

/// Each list serves one topology, so that their memory is bounded by the size of the file.
fn topologies(stored: &[StoredTopology], integers: &[Vec<u32>]) -> Result<Vec<dyngrad::Topology>> {
    let mut is_used = vec![false; integers.len()];
    let mut list = |number| {
        let list = entry(integers, "array", number)?;
        match std::mem::replace(&mut is_used[number], true) {
            false => Ok(list.clone()),
            true => Err(Error::new(ErrorKind::File, format!("array {number} is in two topologies"))),
        }
    };
    let mut nodes_in_batches = 0_usize;
    let build = |own: &StoredTopology| {
        let Some(kind) = own.port_type.topology_kind() else {
            fail!(File, "a topology is of {}", own.port_type)
        };
        nodes_in_batches = nodes_in_batches.saturating_add(own.node_counts.map_or(0, |_| own.node_count));
        if nodes_in_batches > MOST_NODES_IN_BATCHES {
            fail!(File, "the constant batches of graphs have more than {MOST_NODES_IN_BATCHES} nodes");
        }
        let (sources, targets) = (list(own.sources)?, list(own.targets)?);
        let (node_count, node_counts) = (Some(own.node_count), own.node_counts.map(&mut list).transpose()?);
        Edges { sources, targets, node_count, target_count: own.target_count, node_counts }.build(kind)
    };
    stored.iter().map(build).collect()
}

/// Unlike a single graph, a batch takes memory for each node as soon as it is made.
const MOST_NODES_IN_BATCHES: usize = 1 << 22;

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |ports: &[Port]| Vec::from_iter(ports.iter().map(Port::to_string)).join(", ");
        write!(f, "Model({}) -> ({})", list(self.arguments()), list(self.outputs()))
    }
}
