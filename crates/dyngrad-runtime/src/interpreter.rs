//! Makes a program's calls on a graph, for one request.

use std::cell::RefCell;
use std::rc::Rc;

use dyngrad::host::graphs::IndexList;
use dyngrad::{Error, ErrorKind, Expr, Graph, Parameter, Result, Topology, fail, nn};

use crate::program::{Arg, Block, Instruction, Tagged};
use crate::value::{FromValue, Layer, Value};

pub(crate) type Function = for<'a, 'g> fn(&Call<'a, 'g>) -> Result<Value<'g>>;

/// What a program refers to by number.
#[derive(Default)]
pub(crate) struct Tables {
    pub weights: Vec<Parameter>,
    pub integers: Vec<Vec<i32>>,
    pub topologies: Vec<Topology>,
    pub layers: Vec<Layer>,
    pub functions: Vec<Function>,
}

pub(crate) fn entry<'t, T>(table: &'t [T], kind: &str, number: usize) -> Result<&'t T> {
    table.get(number).ok_or_else(|| Error::new(ErrorKind::File, format!("there is no {kind} {number}")))
}

impl Tables {
    pub(crate) fn value<'g>(&'g self, arg: &'g Arg, values: &[Value<'g>]) -> Result<Value<'g>> {
        let value = |arg| self.value(arg, values);
        Ok(match arg {
            Arg::None => Value::None,
            &Arg::Flag(flag) => Value::Flag(flag),
            &Arg::Integer(integer) => Value::Integer(integer),
            &Arg::Real(real) => Value::Real(real),
            Arg::Text(text) => Value::Text(text),
            Arg::List(items) => Value::List(items.iter().map(value).collect::<Result<_>>()?),
            Arg::Tagged(tagged) => match *tagged {
                Tagged::Value(number) => entry(values, "value", number)?.clone(),
                Tagged::Weight(number) => Value::Weight(entry(&self.weights, "weight", number)?),
                Tagged::Floats(number) => Value::Floats(entry(&self.weights, "weight", number)?),
                Tagged::Integers(number, ref shape) => {
                    Value::Integers(entry(&self.integers, "array", number)?, shape)
                }
                Tagged::Topology(number) => entry(&self.topologies, "topology", number)?.clone().into(),
                Tagged::Layer(number) => Value::Layer(entry(&self.layers, "layer", number)?),
                Tagged::Real(ref text) => {
                    Value::Real(text.parse().or_else(|_| fail!(File, "{text:?} is no number"))?)
                }
                Tagged::Slice(ref parts) => {
                    Value::Slice(Rc::new([value(&parts[0])?, value(&parts[1])?, value(&parts[2])?]))
                }
                Tagged::Ellipsis => Value::Ellipsis,
            },
        })
    }
}

pub(crate) struct Interpreter<'g> {
    pub graph: &'g Graph,
    pub tables: &'g Tables,
    /// Those in scope. After a failure, the next would have been that of the body's call that failed.
    pub values: RefCell<Vec<Value<'g>>>,
}

impl<'g> Interpreter<'g> {
    /// Makes a block's calls, whose inputs are in scope, and gives its result.
    pub(crate) fn finish(&self, block: &'g Block) -> Result<Value<'g>> {
        for instruction in &block.calls {
            let call = Call { graph: self.graph, interpreter: self, instruction };
            let value = self.tables.functions[instruction.function](&call)?;
            value.check()?;
            self.values.borrow_mut().push(value);
        }
        self.tables.value(&block.result, &self.values.borrow())
    }

    pub(crate) fn run(
        &self,
        block: &'g Block,
        inputs: impl ExactSizeIterator<Item = Value<'g>>,
    ) -> Result<Value<'g>> {
        if inputs.len() != block.inputs {
            fail!(Usage, "a step takes {} inputs, but there are {}", block.inputs, inputs.len());
        }
        let first = self.values.borrow().len();
        self.values.borrow_mut().extend(inputs);
        let result = self.finish(block);
        self.values.borrow_mut().truncate(first);
        result
    }
}

/// One call, whose arguments are read by name.
pub(crate) struct Call<'a, 'g> {
    pub graph: &'g Graph,
    pub interpreter: &'a Interpreter<'g>,
    pub instruction: &'g Instruction,
}

impl<'g> Call<'_, 'g> {
    pub(crate) fn value(&self, name: &str) -> Result<Value<'g>> {
        let Interpreter { tables, values, .. } = self.interpreter;
        self.instruction.args.get(name).map_or(Ok(Value::None), |arg| tables.value(arg, &values.borrow()))
    }

    pub(crate) fn is_given(&self, name: &str) -> bool {
        !matches!(self.instruction.args.get(name), None | Some(Arg::None))
    }

    /// The name of an argument, or if that is not given, of the one that stands in for it.
    pub(crate) fn or<'n>(&self, name: &'n str, other: &'n str) -> &'n str {
        if self.is_given(name) { name } else { other }
    }

    pub(crate) fn get<T: FromValue<'g>>(&self, name: &str) -> Result<T> {
        self.value(name)?
            .get()
            .map_err(|error| self.blame(&format!("{name}: {}", error.message()), error.kind()))
    }

    /// An error that names the call.
    pub(crate) fn blame(&self, cause: &str, kind: ErrorKind) -> Error {
        Error::new(kind, format!("{}: {cause}", self.instruction.name))
    }

    /// For what fails without a name.
    pub(crate) fn named<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| match error.location() {
            Some(_) => error,
            None => self.blame(error.message(), error.kind()),
        })
    }

    pub(crate) fn expr(&self, name: &str) -> Result<Expr<'g>> {
        self.value(name)?.to_expr(self.graph)
    }

    pub(crate) fn beside(&self, first: Expr<'g>, name: &str) -> Result<Expr<'g>> {
        self.value(name)?.beside(first)
    }

    pub(crate) fn exactly(&self, name: &str) -> Result<Expr<'g>> {
        self.value(name)?.exactly(self.graph)
    }

    pub(crate) fn optional(&self, name: &str) -> Result<Option<Expr<'g>>> {
        self.is_given(name).then(|| self.expr(name)).transpose()
    }

    pub(crate) fn exprs(&self, name: &str) -> Result<Vec<Expr<'g>>> {
        self.value(name)?.to_exprs(self.graph)
    }

    /// Labels or ids, for which a negative number is a mistake.
    pub(crate) fn indices(&self, name: &str) -> Result<IndexList> {
        self.named(IndexList::of(self.exactly(name)?, false))
    }

    /// Ids that are needed now, and so are read.
    pub(crate) fn ids(&self, name: &str) -> Result<Vec<usize>> {
        let ids = self.exactly(name)?;
        match ids.shape()? {
            shape if shape.len() == 1 => ids.to_indices(),
            shape => Err(self.blame(&format!("{name} is {shape:?}; expected one axis"), ErrorKind::Shape)),
        }
    }

    /// A list of two matrices is for the sources and the targets of a bipartite graph.
    pub(crate) fn features(&self, name: &str) -> Result<nn::Features<'g>> {
        let value = self.value(name)?;
        if let Value::List(items) = &value
            && let [sources, targets] = &items[..]
            && let sources = sources.to_expr(self.graph)?
            && sources.symbolic_shape()?.len() >= 2
        {
            return Ok((nn::Features::from(sources), nn::Features::from(targets.to_expr(self.graph)?)).into());
        }
        value.to_expr(self.graph).map(Into::into)
    }

    /// The layer whose method this is.
    pub(crate) fn layer<L: 'static>(&self) -> Result<&'g L> {
        let layer = self.get::<&Layer>("self")?.downcast_ref();
        layer.ok_or_else(|| self.blame("the layer is of another class", ErrorKind::Usage))
    }

    /// Ids or counts, as an expression.
    pub(crate) fn integers(&self, values: impl IntoIterator<Item = i32>) -> Expr<'g> {
        let values = Vec::from_iter(values);
        self.graph.integers(&values, &[values.len()])
    }

    /// The result of a method that reads `x`, and gives an index for each of its rows.
    pub(crate) fn chosen(&self, indices: Vec<usize>) -> Expr<'g> {
        self.integers(indices.into_iter().map(|index| index as i32))
    }
}
