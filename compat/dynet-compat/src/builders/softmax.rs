use dyngrad::Result;

use super::protocol::Binding;
use crate::{Collection, Dim, Expression, Graph, Parameter, Value, fail, ops};

/// DyNet's `StandardSoftmaxBuilder`: a distribution with the logits `W r + b`.
#[derive(Debug)]
pub struct SoftmaxBuilder {
    weight: Parameter,
    bias: Option<Parameter>,
    collection: Collection,
    binding: Binding,
}

impl SoftmaxBuilder {
    /// Adds the builder's parameters to a new sub-collection of `parent`.
    pub fn new(parent: &Collection, inputs: u32, classes: u32, bias: bool) -> Result<Self> {
        if classes == 0 {
            fail!(Shape, "there are no classes; expected at least one");
        }
        let collection = parent.add_softmax(inputs as usize, classes as usize, bias)?.collection;
        let members = collection.members();
        Ok(Self::over(members[0].clone(), members.get(1).cloned(), collection))
    }

    fn over(weight: Parameter, bias: Option<Parameter>, collection: Collection) -> Self {
        let binding =
            Binding::new([&weight].into_iter().chain(&bias).map(|parameter| parameter.native().clone()));
        Self { weight, bias, collection, binding }
    }

    /// A builder over parameters that exist. Its collection is the root that owns the weight.
    pub fn from_parameters(weight: Parameter, bias: Option<Parameter>) -> Result<Self> {
        let dim = weight.dim();
        if !dim.fits_rank(2) {
            fail!(Shape, "the weight is {dim}; expected a matrix");
        }
        if let Some(bias) = bias.as_ref().filter(|bias| !bias.dim().is_like(&Dim::vector(dim.get(0)))) {
            fail!(Shape, "the bias is {}, but the weight is {dim}; expected a vector as high", bias.dim());
        }
        let root = weight.owner.root().clone();
        Ok(Self::over(weight, bias, root))
    }

    /// The builder's collection.
    pub fn collection(&self) -> &Collection {
        &self.collection
    }

    /// Binds the builder to `graph`. Unless `update`, its parameters are constants there.
    pub fn reset(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.binding.reset(graph, update)
    }

    /// [`reset`](Self::reset), unless the last one was the same.
    pub fn bind(&mut self, graph: &Graph, update: bool) -> Result<()> {
        self.binding.ensure(graph, update)
    }

    /// `W r + b`, within [`Graph::record`].
    pub fn logits<'g>(&self, graph: &'g Graph, input: Value<'g>) -> Result<Value<'g>> {
        self.binding.check(graph)?;
        self.binding.with_weights(graph, || {
            let value = |parameter: &Parameter| {
                Value::new(graph.native.parameter(parameter.native()), parameter.dim())
            };
            match &self.bias {
                Some(bias) => ops::affine_transform(&[value(bias), value(&self.weight), input]),
                None => ops::multiply(value(&self.weight), input),
            }
        })
    }

    /// Evaluates the graph, and draws a class for one input.
    pub fn sample(&self, graph: &Graph, input: Expression) -> Result<u32> {
        let class = graph.record("sample", || {
            let input = graph.operand(input)?.unbatched("the input")?.of_rank(1, "the input")?;
            Ok(Value::new(self.logits(graph, input)?.expr.sample(), Dim::SCALAR))
        })?;
        Ok(graph.value(class)?.to_scalar()? as u32)
    }
}
