//! Attention. The lengths are not in its signature, so sentences of any lengths make one step.

use crate::base::error::{Result, fail};
use crate::base::shape::Shape;
use crate::plan::{AttentionInputs, Backward, Needs, Planner, Primitive, Region, Span, Step};
use crate::tape::operations::Attention;
use crate::tape::{Group, NodeId, Tape};

impl Attention {
    fn inputs(&self, planner: &mut Planner<'_>, batch: &[NodeId]) -> Box<AttentionInputs> {
        let tape = planner.tape;
        let [queries, keys, values] =
            [0, 1, 2].map(|arg| planner.read_arguments(batch, arg, self.widths[arg]));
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
        let [query_ends, key_ends] = [0, 1].map(|arg| Span::of(&mut planner.plan.indices, ends(arg)));
        Box::new(AttentionInputs {
            heads: self.heads,
            causal: self.causal,
            queries,
            keys,
            values,
            query_ends,
            key_ends,
        })
    }
}

impl Primitive for Attention {
    fn name(&self, _: &Tape, _: NodeId) -> &'static str {
        if self.causal { "causal_attention" } else { "attention" }
    }

    fn forward(&self, planner: &mut Planner<'_>, batch: &[NodeId]) {
        let (inputs, to) = (self.inputs(planner, batch), planner.results(batch, self.widths[2]));
        planner.push(Step::Attention { inputs, to });
    }

    fn backward(&self, backward: &mut Backward<'_>, batch: &[NodeId]) {
        let gradient = backward.incoming(batch, self.widths[2]);
        let outputs = [0, 1, 2].map(|arg| {
            backward.detour(&Region::arguments(backward.tape, batch, arg), self.widths[arg], self.widths[arg])
        });
        let inputs = self.inputs(&mut backward.planner, batch);
        let outputs = Span::of(&mut backward.planner.plan.outputs, outputs);
        backward.push(Step::AttentionGradient { inputs, gradient, outputs });
    }

    fn needs(&self) -> Needs {
        Needs::ARGS
    }
}

pub(crate) fn attention(tape: &mut Tape, args: [NodeId; 3], heads: usize, causal: bool) -> Result<NodeId> {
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
    let size = tape.size(&shape)?;
    tape.record(Attention { heads: heads as u32, causal, widths }, Group::Any, size, &args, &[])
}
