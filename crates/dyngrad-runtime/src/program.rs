//! A program as the file has it, in JSON: a list of calls of the library, under their names in Python.
//! `docs/files.md` describes it.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::OnceLock;

use dyngrad::host::cells::Compiler;
use dyngrad::{Error, ErrorKind, Result, fail};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::port::{Port, PortType};

const VERSION: u64 = 1;

#[derive(Deserialize)]
pub(crate) struct Program {
    pub arguments: Vec<Port>,
    pub outputs: Vec<Port>,
    pub layout: Layout,
    pub topologies: Vec<StoredTopology>,
    pub layers: Vec<StoredLayer>,
    /// Its inputs are the arguments, and its result is a list of the outputs.
    pub body: Block,
}

/// How the outputs, in their order, were nested in Python.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Layout {
    Array,
    #[serde(alias = "tuple")]
    List(Vec<Layout>),
    Dict(Vec<(String, Layout)>),
}

/// Its lists are arrays of integers, by number.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredTopology {
    #[serde(rename = "type")]
    pub port_type: PortType,
    pub sources: usize,
    pub targets: usize,
    pub node_count: usize,
    pub target_count: Option<usize>,
    pub node_counts: Option<usize>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredLayer {
    pub class: String,
    pub settings: Args,
    pub weights: BTreeMap<String, usize>,
}

/// A function. Its inputs, and then the result of each call, get the next numbers after the values around it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Block {
    pub inputs: usize,
    /// In a fold: the levels that it is for.
    #[serde(default)]
    pub when: Condition,
    pub calls: Vec<Instruction>,
    pub result: Arg,
    /// Whether it uses no value from around it, and so can be compiled as a cell.
    #[serde(skip)]
    pub is_closed: bool,
    #[serde(skip)]
    pub compiler: OnceLock<Compiler>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Condition {
    pub node_type: Option<usize>,
    pub has_children: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Instruction {
    pub name: String,
    pub args: Args,
    #[serde(default)]
    pub blocks: Vec<Block>,
    /// Its place in the model's table of functions.
    #[serde(skip)]
    pub function: usize,
}

/// One that is missing is `None`.
pub(crate) type Args = BTreeMap<String, Arg>;

pub(crate) enum Arg {
    None,
    Flag(bool),
    Integer(i64),
    Real(f64),
    Text(Box<str>),
    List(Vec<Arg>),
    Tagged(Tagged),
}

/// What JSON has no literal for. Numbers are places in the model's tables.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Tagged {
    Value(usize),
    Weight(usize),
    /// An array of floats, which is stored as a weight is.
    Floats(usize),
    /// With their shape.
    Integers(usize, Box<[usize]>),
    Topology(usize),
    Layer(usize),
    /// `inf`, `-inf` or `nan`.
    Real(Box<str>),
    Slice(Box<[Arg; 3]>),
    Ellipsis,
}

impl Program {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let damaged = |cause| Error::new(ErrorKind::File, format!("the program is damaged: {cause}"));
        match serde_json::from_str(text).map_err(damaged)? {
            Versioned { version: VERSION } => serde_json::from_str(text).map_err(damaged),
            Versioned { version } => {
                fail!(File, "the program has format {version}, but this release reads up to {VERSION}")
            }
        }
    }
}

impl Layout {
    pub(crate) fn array_count(&self) -> usize {
        match self {
            Self::Array => 1,
            Self::List(parts) => parts.iter().map(Self::array_count).sum(),
            Self::Dict(parts) => parts.iter().map(|(_, part)| part.array_count()).sum(),
        }
    }
}

// A derived form without tags would copy each list once for every level around it.
impl<'de> Deserialize<'de> for Arg {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ArgVisitor)
    }
}

struct ArgVisitor;

impl<'de> Visitor<'de> for ArgVisitor {
    type Value = Arg;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an argument")
    }

    fn visit_unit<E>(self) -> Result<Arg, E> {
        Ok(Arg::None)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Arg, E> {
        Ok(Arg::Flag(flag))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Arg, E> {
        Ok(Arg::Integer(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Arg, E> {
        Ok(integer.try_into().map_or(Arg::Real(integer as f64), Arg::Integer))
    }

    fn visit_f64<E>(self, real: f64) -> Result<Arg, E> {
        Ok(Arg::Real(real))
    }

    fn visit_str<E>(self, text: &str) -> Result<Arg, E> {
        Ok(Arg::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Arg, A::Error> {
        let mut items = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        items.shrink_to_fit();
        Ok(Arg::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, entry: A) -> Result<Arg, A::Error> {
        Tagged::deserialize(MapAccessDeserializer::new(entry)).map(Arg::Tagged)
    }
}
