//! Either kind of softmax builder.

use dynet_compat::{
    Expression as Node, FactoredSoftmaxBuilder, Graph, Result, SoftmaxBuilder, Value, fail, ops,
};

pub(super) enum Distribution {
    Standard(SoftmaxBuilder),
    Factored(FactoredSoftmaxBuilder),
}

impl Distribution {
    pub(super) fn bind(&mut self, graph: &Graph, update: bool) -> Result<()> {
        match self {
            Self::Standard(own) => own.bind(graph, update),
            Self::Factored(own) => own.bind(graph, update),
        }
    }

    pub(super) fn logits<'g>(&self, graph: &'g Graph, x: Value<'g>) -> Result<Value<'g>> {
        match self {
            Self::Standard(own) => own.logits(graph, x),
            Self::Factored(own) => own.logits(graph, x),
        }
    }

    pub(super) fn loss<'g>(&self, graph: &'g Graph, x: Value<'g>, classes: &[u32]) -> Result<Value<'g>> {
        match self {
            Self::Standard(own) => ops::pick_neg_log_softmax(own.logits(graph, x)?, classes),
            Self::Factored(own) => own.loss(graph, x, classes),
        }
    }

    pub(super) fn sample(&self, graph: &Graph, x: Node) -> Result<u32> {
        match self {
            Self::Standard(own) => own.sample(graph, x),
            Self::Factored(own) => own.sample(graph, x),
        }
    }

    pub(super) fn factored(&self) -> Result<&FactoredSoftmaxBuilder> {
        match self {
            Self::Standard(_) => fail!(Usage, "the builder has no clusters"),
            Self::Factored(own) => Ok(own),
        }
    }
}
