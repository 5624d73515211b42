//! Requests and outputs as JSON.

use std::cell::Cell;
use std::{fmt, io};

use dyngrad::{Error, ErrorKind, Result, fail};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use crate::array::{Array, Elements};
use crate::edges::Edges;
use crate::model::Model;
use crate::port::{Port, PortType};
use crate::program::Layout;
use crate::request::{Input, Request, about, port_named};

/// The library's limit.
const MOST_AXES: usize = 8;
/// JSON has no numbers for these, so they are texts, as in Protocol Buffers.
const NOT_FINITE: [(&str, f32); 3] =
    [("NaN", f32::NAN), ("Infinity", f32::INFINITY), ("-Infinity", f32::NEG_INFINITY)];

impl Model {
    /// Reads a JSON object of arguments by name. An array is nested lists, and a topology has the fields of [`Edges`].
    pub fn request_from_json(&self, json: &[u8]) -> Result<Request> {
        let (mut reader, current) = (serde_json::Deserializer::from_slice(json), Cell::new(None));
        let request = reader.deserialize_map(Arguments { ports: self.arguments(), current: &current });
        request.and_then(|request| reader.end().map(|()| request)).map_err(|cause| {
            let error =
                Error::new(ErrorKind::Usage, cause.to_string().replace(" at line 1 column", " at column"));
            current.get().map_or(error.clone(), |name| about(name, &error))
        })
    }

    /// The `outputs` of a request as JSON, nested as the Python function's results were. A number that is not finite is
    /// the text `NaN`, `Infinity` or `-Infinity`.
    pub fn outputs_to_json(&self, outputs: &[Array]) -> Result<String> {
        if outputs.len() != self.outputs().len() {
            fail!(
                Usage,
                "there are {} arrays, but the model has {} outputs",
                outputs.len(),
                self.outputs().len()
            );
        }
        let mut text = Text(Vec::new());
        match serde_json::to_writer(&mut text, &Nested(&self.program.layout, outputs)) {
            Ok(()) => Ok(String::from_utf8(text.0).expect("JSON is UTF-8")),
            Err(_) => fail!(Memory, "there is no memory for the outputs as JSON"),
        }
    }
}

/// Fails where a `Vec` would end the process, as text takes several times the memory of its arrays.
struct Text(Vec<u8>);

impl io::Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.try_reserve(bytes.len())?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Arguments<'a> {
    ports: &'a [Port],
    /// The argument that is being read.
    current: &'a Cell<Option<&'a str>>,
}

impl<'de> Visitor<'de> for Arguments<'_> {
    type Value = Request;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object with the arguments {:?}", Vec::from_iter(self.ports.iter().map(Port::name)))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Request, A::Error> {
        let (mut request, mut seen) = (Request::new(), Vec::new());
        while let Some(name) = entries.next_key::<String>()? {
            let port = port_named(self.ports, &name).map_err(de::Error::custom)?;
            self.current.set(Some(port.name()));
            if seen.contains(&port) {
                return Err(de::Error::custom("it is given twice"));
            }
            seen.push(port);
            let input: Input = match port.port_type() {
                PortType::Float32 => read_array(&mut entries, Elements::Floats(Vec::new()))?.into(),
                PortType::Int32 => read_array(&mut entries, Elements::Integers(Vec::new()))?.into(),
                _ => entries.next_value::<Edges>()?.into(),
            };
            request = request.with(name, input);
            self.current.set(None);
        }
        Ok(request)
    }
}

fn read_array<'de, A: MapAccess<'de>>(entries: &mut A, elements: Elements) -> Result<Array, A::Error> {
    let mut reading = Reading { elements, shape: Vec::new(), rank: None };
    entries.next_value_seed(Axis(&mut reading, 0))?;
    let shape = Vec::from_iter(reading.shape.into_iter().flatten());
    Array::from(reading.elements).reshape(&shape).map_err(de::Error::custom)
}

struct Reading {
    elements: Elements,
    /// An axis has its length once its first list has ended.
    shape: Vec<Option<usize>>,
    /// The depth of the first number.
    rank: Option<usize>,
}

/// A list or a number, at a depth.
struct Axis<'r>(&'r mut Reading, usize);

const UNEVEN: &str = "its lists differ in length or depth";

impl Axis<'_> {
    fn push<E: de::Error>(self, number: f64) -> Result<(), E> {
        let Self(reading, depth) = self;
        if *reading.rank.get_or_insert(depth) != depth || reading.shape.len() != depth {
            return Err(E::custom(UNEVEN));
        }
        match &mut reading.elements {
            Elements::Floats(_) if number.is_finite() && (number as f32).is_infinite() => {
                Err(E::custom(format!("{number:e} is too large for float32")))
            }
            Elements::Floats(values) => pushed(values, number as f32),
            Elements::Integers(values) if f64::from(number as i32) == number => pushed(values, number as i32),
            Elements::Integers(_) => Err(E::custom(format!("{number} is not an integer of 32 bits"))),
        }
    }
}

fn pushed<T, E: de::Error>(values: &mut Vec<T>, value: T) -> Result<(), E> {
    values.try_reserve(1).map_err(E::custom).map(|()| values.push(value))
}

impl<'de> DeserializeSeed<'de> for Axis<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Axis<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a number, or lists of numbers")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<(), E> {
        self.push(flag.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.push(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.push(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.push(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        match NOT_FINITE.iter().find(|(name, _)| *name == text) {
            Some(&(_, number)) => self.push(number.into()),
            None => Err(E::invalid_type(de::Unexpected::Other("text"), &self)),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let Self(reading, depth) = self;
        if depth == MOST_AXES {
            return Err(de::Error::custom(format!("its lists nest deeper than the limit of {MOST_AXES}")));
        }
        if reading.rank.is_some_and(|rank| rank <= depth) {
            return Err(de::Error::custom(UNEVEN));
        }
        if reading.shape.len() == depth {
            reading.shape.push(None);
        }
        let mut length = 0;
        while items.next_element_seed(Axis(reading, depth + 1))?.is_some() {
            length += 1;
        }
        match *reading.shape[depth].get_or_insert(length) == length {
            true => Ok(()),
            false => Err(de::Error::custom(UNEVEN)),
        }
    }
}

/// A layout with just its own arrays.
struct Nested<'a>(&'a Layout, &'a [Array]);

impl Serialize for Nested<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rest = self.1;
        let mut next = |part| {
            let own = rest.split_off(..Layout::array_count(part));
            Nested(part, own.expect("there is an array for each output"))
        };
        match self.0 {
            Layout::Array => Rows(self.1[0].elements(), self.1[0].shape(), 0).serialize(serializer),
            Layout::List(parts) => serializer.collect_seq(parts.iter().map(next)),
            Layout::Dict(parts) => serializer.collect_map(parts.iter().map(|(key, part)| (key, next(part)))),
        }
    }
}

/// The part of an array that has these last axes, and this place among its like.
struct Rows<'a>(&'a Elements, &'a [usize], usize);

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self(elements, &[length, ref rest @ ..], place) => {
                serializer.collect_seq((0..length).map(|at| Self(elements, rest, place * length + at)))
            }
            Self(Elements::Integers(values), [], place) => serializer.serialize_i32(values[place]),
            Self(Elements::Floats(values), [], place) => match values[place] {
                value if value.is_finite() => serializer.serialize_f32(value),
                value => {
                    let named = NOT_FINITE.iter().find(|(_, own)| *own == value);
                    serializer.serialize_str(named.unwrap_or(&NOT_FINITE[0]).0)
                }
            },
        }
    }
}
