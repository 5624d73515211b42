//! Attention. The lengths are not in its signature, so sentences of any lengths make one step.

use dyngrad_kernels::Write;

use super::{Family, Needs, Primitive};
use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::graph::{Expr, Kind, NodeId, Tape};
use crate::plan::{Backward, Planner, Region, Rows, Span, Step, Target};

/// A node's arguments are the queries, keys and values.
struct Attention {
    heads: u32,
    causal: bool,
    widths: [u32; 3],
}

impl Attention {
    fn step(
        &self,
        planner: &mut Planner<'_>,
        batch: &[NodeId],
        gradient: Option<Rows>,
        outputs: &[Option<Target>],
    ) -> Step {
        let tape = planner.tape;
        let operands =
            [0, 1, 2].map(|arg| planner.read(&Region::arguments(tape, batch, arg), self.widths[arg]));
        let ends = |arg: usize| {
            let lengths = batch.iter().flat_map(move |&node| {
                let keys = tape.shape(tape.args(node)[1]);
                let segments = keys[..keys.len() - 2].iter().product::<usize>() as u32;
                (0..segments).map(move |_| tape[tape.args(node)[arg]].rows / segments)
            });
            lengths.scan(0, |end, len| {
                *end += len;
                Some(*end)
            })
        };
        Step::Attention {
            heads: self.heads,
            causal: self.causal,
            inputs: Span::of(&mut planner.plan.inputs, operands.into_iter().chain(gradient).map(Some)),
            ends: Span::of(&mut planner.plan.indices, ends(0).chain(ends(1))),
            outputs: Span::of(&mut planner.plan.outputs, outputs.iter().copied()),
        }
    }
}

impl Primitive for Attention {
    fn name(&self, _: &[u32]) -> &'static str {
        if self.causal { "causal_attention" } else { "attention" }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let to = Target { rows: planner.results(batch, self.widths[2]), write: Write::Set };
        let step = self.step(planner, batch, None, &[Some(to)]);
        planner.push(step);
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let gradient = backward.incoming(batch, self.widths[2]);
        let outputs = [0, 1, 2].map(|arg| {
            backward.detour(&Region::arguments(backward.tape, batch, arg), self.widths[arg], self.widths[arg])
        });
        let step = self.step(&mut backward.planner, batch, Some(gradient), &outputs);
        backward.push(step);
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }
}

fn attention(tape: &mut Tape, args: [NodeId; 3], heads: usize, causal: bool) -> Result<NodeId> {
    let [queries, keys, values] = args.map(|arg| tape.shape(arg));
    let (asked, query_outer) = match queries {
        [outer @ .., asked, _] => (*asked, Some(outer)),
        [_] => (1, Some(&[][..])),
        [] => (0, None),
    };
    let widths = args.map(|arg| tape[arg].width);
    let offered = match (keys, values) {
        ([outer @ .., offered, _], [rows @ .., _])
            if query_outer == Some(outer) && keys[..keys.len() - 1] == *rows && widths[0] == widths[1] =>
        {
            *offered
        }
        _ => fail!(
            Shape,
            "the queries are {queries:?}, the keys {keys:?} and the values {values:?}; expected [..., m, d], [..., n, d] and [..., n, e]"
        ),
    };
    let divides = |width: u32| width > 0 && (width as usize).checked_rem(heads) == Some(0);
    if !widths.into_iter().all(divides) {
        fail!(Shape, "keys of {keys:?} and values of {values:?} do not split into {heads} heads");
    }
    if causal && asked > offered {
        fail!(Shape, "there are {asked} queries but only {offered} keys, so the first would see none");
    }
    let shape: Shape = queries[..queries.len() - 1].iter().copied().chain([widths[2] as usize]).collect();
    let (size, heads) = (tape.size(&shape)?, heads as u32);
    let key = [Family::Attention as u32, heads, u32::from(causal), widths[0], widths[2]];
    let signature = tape.signatures.intern(&key, || Attention { heads, causal, widths });
    tape.push(Kind::Computed(signature), size, &args, &[])
}

impl Expr<'_> {
    /// Scaled dot-product attention of these queries: `softmax(q kᵀ / √(d / heads)) v` for each head, side
    /// by side. The heads share out the columns of all three.
    ///
    /// Queries of `[..., m, d]`, keys of `[..., n, d]` and values of `[..., n, e]` give `[..., m, e]`, and
    /// one query of `[d]` gives `[e]`. With no keys the result is zeros. Calls with any `m` and `n` batch
    /// together, so nothing needs padding, and the `m × n` scores are never stored whole.
    #[track_caller]
    pub fn attention(self, keys: Self, values: Self, heads: usize) -> Self {
        self.attend("attention", [keys, values], heads, false)
    }

    /// [`attention`](Self::attention) in which no query sees a later key. The queries stand for the last
    /// `m` of the `n` positions, so a decoder can ask for just its newest.
    #[track_caller]
    pub fn causal_attention(self, keys: Self, values: Self, heads: usize) -> Self {
        self.attend("causal_attention", [keys, values], heads, true)
    }

    #[track_caller]
    fn attend(self, operation: &'static str, [keys, values]: [Self; 2], heads: usize, causal: bool) -> Self {
        self.graph().record(operation, |recorder| {
            let args = [recorder.resolve(self)?, recorder.resolve(keys)?, recorder.resolve(values)?];
            attention(recorder.tape(), args, heads, causal)
        })
    }
}
