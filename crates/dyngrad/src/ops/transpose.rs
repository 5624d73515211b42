//! Swaps the last two axes.

use dyngrad_kernels::Write;

use super::{Family, Primitive};
use crate::base::error::fail;
use crate::base::shape::Shape;
use crate::graph::{Expr, Kind, NodeId};
use crate::plan::{Backward, Planner, Region, Step, Target};

/// Transposes matrices of `height` by `width`.
struct Transpose {
    height: u32,
    width: u32,
}

impl Primitive for Transpose {
    fn name(&self, _: &[u32]) -> &'static str {
        "transpose"
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let from = planner.read_arguments(batch, 0, self.width);
        let to = Target { rows: planner.results(batch, self.height), write: Write::Set };
        planner.push(Step::Transpose { from, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let Some(to) = backward.target(&Region::arguments(backward.tape, batch, 0), self.width) else {
            return;
        };
        let from = backward.incoming(batch, self.height);
        backward.push(Step::Transpose { from, to });
    }
}

impl Expr<'_> {
    /// Swaps the last two axes: `[..., m, n]` gives `[..., n, m]`.
    #[track_caller]
    pub fn matrix_transpose(self) -> Self {
        self.graph().record("matrix_transpose", |recorder| {
            let node = recorder.resolve(self)?;
            let tape = recorder.tape();
            let mut shape = Shape::from_slice(tape.shape(node));
            let [.., rows, columns] = &mut shape[..] else {
                fail!(Shape, "the expression is {shape:?}; expected at least two axes");
            };
            let (height, width) = (*rows as u32, *columns as u32);
            std::mem::swap(rows, columns);
            let size = tape.size(&shape)?;
            let signature = tape
                .signatures
                .intern(&[Family::Transpose as u32, height, width], || Transpose { height, width });
            tape.push(Kind::Computed(signature), size, &[node], &[])
        })
    }
}
