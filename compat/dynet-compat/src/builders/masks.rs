//! The dropout masks that the steps of a sequence builder share.

use dyngrad::Result;
use smallvec::SmallVec;

use super::protocol::Sizes;
use crate::{Dim, Expression, Graph, Value};

/// For each layer: the masks of its input, its `h` and its `c`.
pub(super) type Masks<T> = SmallVec<[[Option<T>; 3]; 2]>;

/// Masks for a batch of one size.
#[derive(Clone, Debug)]
pub(super) struct Drawn {
    batch: u32,
    pub layers: Masks<Expression>,
}

impl Drawn {
    pub(super) fn new(graph: &Graph, sizes: Sizes, rates: [f32; 3], batch: u32) -> Result<Self> {
        let Sizes { layers, inputs, units } = sizes;
        let mask = |rows, rate: f32| {
            let dim = Dim::vector(rows).batched(batch);
            (rate > 0.0)
                .then(|| graph.keep(Value::new(graph.native.dropout_mask(&dim.shape(), rate), dim)))
                .transpose()
        };
        let [input, hidden, cell] = rates;
        let of_layer = |layer| {
            Ok([
                mask(if layer == 0 { inputs } else { units }, input)?,
                mask(units, hidden)?,
                mask(units, cell)?,
            ])
        };
        Ok(Self { batch, layers: (0..layers).map(of_layer).collect::<Result<_>>()? })
    }

    /// Whether there is a mask for each rate in use, which no revert has removed.
    fn is_usable(&self, graph: &Graph, rates: [f32; 3]) -> bool {
        let serves = |(mask, rate): (&Option<Expression>, f32)| {
            rate == 0.0 || mask.is_some_and(|mask| graph.dim(mask).is_ok())
        };
        self.layers.last().is_some_and(|top| top.iter().zip(rates).all(serves))
    }
}

/// The masks since a start, each for a batch of another size.
#[derive(Clone, Debug, Default)]
pub(super) struct SharedMasks {
    drawn: Vec<Drawn>,
    /// Whether the program asked for the masks' size, which every step then takes.
    pub is_batch_fixed: bool,
}

impl SharedMasks {
    pub(super) fn fixed(drawn: Drawn) -> Self {
        Self { drawn: vec![drawn], is_batch_fixed: true }
    }

    /// The masks that serve a step, or else the size of batch to draw for. The step's batch is the larger of its
    /// input's and its state's.
    pub(super) fn find(
        &self,
        graph: &Graph,
        rates: [f32; 3],
        [of_input, of_step]: [u32; 2],
    ) -> Result<&Drawn, u32> {
        let mut usable = self.drawn.iter().filter(|drawn| drawn.is_usable(graph, rates));
        let first = usable.next().ok_or(of_input)?;
        // As in DyNet, masks for one member serve any batch. Others would change its size, or not fit it.
        if self.is_batch_fixed || [1, of_step].contains(&first.batch) {
            return Ok(first);
        }
        usable.find(|drawn| drawn.batch == of_step).ok_or(of_step)
    }

    /// Remembers the masks of a step that succeeded.
    pub(super) fn keep(&mut self, graph: &Graph, rates: [f32; 3], used: Drawn) {
        self.drawn.retain(|drawn| drawn.is_usable(graph, rates));
        self.is_batch_fixed &= !self.drawn.is_empty();
        if self.drawn.iter().all(|drawn| drawn.batch != used.batch) {
            self.drawn.push(used);
        }
    }
}
