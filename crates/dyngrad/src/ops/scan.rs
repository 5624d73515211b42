//! Scans: a cell that is repeated along sequences.

use std::ops::Range;

use smallvec::SmallVec;

use crate::base::error::{Result, fail};
use crate::graph::cell::{Cell, VariadicCell};
use crate::graph::{Expr, Exprs, Graph};
use crate::primitives::scan::{FirstStep, scan};
use crate::tape::operations::ScanOutput;
use crate::tape::{NodeId, Nodes};

/// The order in which a scan goes through its sequences. Its results are in their order either way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the first row to the last.
    Forward,
    /// From the last row to the first.
    Backward,
}

/// After which steps [`VariadicCell::scan_from_zeros`] gives the state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outputs {
    /// After each, stacked.
    Each,
    /// After the last that it takes.
    Last,
}

impl<const I: usize, const O: usize> Cell<I, O> {
    /// Calls the cell for each row of some sequences, and gives each part of the state after every call, stacked.
    ///
    /// The last `O` arguments are the first state, which each call's results replace. Those before them are the sequences.
    /// With a [`pure`](Self::pure) cell over vectors the whole scan is one node for each result, so its cost in recording
    /// and planning does not grow with its length. Scans of any lengths batch together.
    ///
    /// ```
    /// use dyngrad::{Cell, Device, Direction, Graph};
    ///
    /// let decay = Cell::pure(|[x, h]| [x + h * 0.5]);
    /// let graph = Graph::inference(&Device::cpu()?);
    /// let [all] = decay.scan([graph.input(&[4.0, 0.0, 1.0], &[3, 1]), graph.zeros(&[1])], Direction::Forward);
    /// assert_eq!(all.to_vec()?, [4.0, 2.0, 2.0]);
    /// # Ok::<(), dyngrad::Error>(())
    /// ```
    #[track_caller]
    pub fn scan<'g>(&self, args: [Expr<'g>; I], direction: Direction) -> [Expr<'g>; O] {
        const { assert!(0 < O && O < I, "a scan needs a sequence and a state") };
        let (graph, (sequences, state)) = (args[0].graph(), args.split_at(I - O));
        let mut step =
            |args: &[Expr<'g>]| Ok(Exprs::from_slice(&self.call(std::array::from_fn(|at| args[at]))));
        match graph.try_compose("scan", || {
            graph.scan(sequences, state, (direction, ScanOutput::All), true, &mut step)
        }) {
            Ok(results) => std::array::from_fn(|at| results[at]),
            Err(failed) => [failed; O],
        }
    }
}

impl VariadicCell {
    /// [`Cell::scan`]. The cell's arguments are a row of each of the `sequences`, then the `fixed` ones, and then the state,
    /// whose absent parts come last. It gives a result for each part that is present.
    #[track_caller]
    pub fn scan<'g>(
        &self,
        graph: &'g Graph,
        sequences: &[Expr<'g>],
        fixed: &[Option<Expr<'g>>],
        state: &[Option<Expr<'g>>],
        direction: Direction,
    ) -> Exprs<'g> {
        self.scan_for(graph, sequences, fixed, state, (direction, ScanOutput::All))
    }

    /// A [`scan`](Self::scan) of one `sequence` that starts from zeros of these `widths`, and gives only the first part of the
    /// state. With no `fixed` argument present it is the quickest to record, and sequences that begin alike share those steps.
    #[track_caller]
    pub fn scan_from_zeros<'g>(
        &self,
        sequence: Expr<'g>,
        fixed: &[Option<Expr<'g>>],
        widths: &[Option<usize>],
        direction: Direction,
        outputs: Outputs,
    ) -> Expr<'g> {
        let (graph, is_alone) = (sequence.graph(), fixed.iter().all(Option::is_none));
        let output = if outputs == Outputs::Last { ScanOutput::LastOfFirst } else { ScanOutput::First };
        let kind = (fixed.len() as u64) << 32
            | (widths.len() as u64) << 2
            | (outputs as u64) << 1
            | direction as u64;
        if let Some(result) = is_alone.then(|| self.repeat_scan(sequence, widths, kind)).flatten() {
            return result;
        }
        graph.compose("scan", || {
            let state: SmallVec<[_; 4]> =
                widths.iter().map(|width| width.map(|width| graph.zeros(&[width]))).collect();
            let Some(&result) = self.scan_for(graph, &[sequence], fixed, &state, (direction, output)).first()
            else {
                fail!(Usage, "the state has no parts; expected at least one");
            };
            if is_alone {
                self.note_scan(result, kind);
            }
            Ok(result)
        })
    }

    #[track_caller]
    fn scan_for<'g>(
        &self,
        graph: &'g Graph,
        sequences: &[Expr<'g>],
        fixed: &[Option<Expr<'g>>],
        state: &[Option<Expr<'g>>],
        way: (Direction, ScanOutput),
    ) -> Exprs<'g> {
        let present: Exprs<'g> = state.iter().map_while(|&part| part).collect();
        let mut step = |args: &[Expr<'g>]| {
            let (rows, parts) = args.split_at(sequences.len());
            let parts = (0..state.len()).map(|at| parts.get(at).copied());
            let args = rows.iter().copied().map(Some).chain(fixed.iter().copied()).chain(parts);
            Ok(self.call(graph, &args.collect::<SmallVec<[_; 8]>>()))
        };
        let results = graph.try_compose("scan", || graph.scan(sequences, &present, way, true, &mut step));
        results.unwrap_or_else(|failed| Exprs::from_elem(failed, present.len()))
    }
}

impl Graph {
    /// For use within a composed operation. If `step` does nothing but call a cell, which turns out to be compiled, its
    /// first call stands for all.
    pub(crate) fn scan<'g>(
        &'g self,
        sequences: &[Expr<'g>],
        state: &[Expr<'g>],
        way @ (direction, output): (Direction, ScanOutput),
        is_cell: bool,
        step: &mut dyn FnMut(&[Expr<'g>]) -> Result<Exprs<'g>>,
    ) -> Result<Exprs<'g>> {
        let len = self.common_length(sequences)?;
        if state.is_empty() {
            fail!(Usage, "the state has no parts; expected at least one");
        }
        // The step may read a part of the first state in its own right too.
        let own =
            |&part: &Expr<'g>| {
                self.check(self.record("scan", |recorder| {
                    recorder.node(part).and_then(|node| recorder.tape().alias(node))
                }))
            };
        let mut state: Exprs<'g> = state.iter().map(own).collect::<Result<_>>()?;
        let mut history = vec![Vec::new(); state.len()];
        for time in 0..len {
            let row = if direction == Direction::Forward { time } else { len - 1 - time };
            let args: Exprs<'g> =
                sequences.iter().map(|sequence| sequence.select(0, row)).chain(state.clone()).collect();
            let (next, nodes) = self.compiled_call(|| step(&args));
            let next = next?;
            self.check_state(&state, &next)?;
            if let Some(nodes) = nodes.clone().filter(|_| is_cell && time == 0)
                && let Some(all) = self.repeat_step(nodes, [sequences, &args, &next], way)?
            {
                return Ok(all);
            }
            if time == 0 {
                let reason = match nodes.filter(|_| is_cell) {
                    Some(_) => "its step has matrices, indices or random draws",
                    None => "its step is not a compiled cell",
                };
                self.note_plain_cell(|| format!("scan: {reason}, so each step has its own nodes"));
            }
            history.iter_mut().zip(&next).for_each(|(all, &part)| all.push(part));
            state = next;
        }
        if output == ScanOutput::LastOfFirst {
            return Ok(state);
        }
        history.truncate(if output == ScanOutput::All { state.len() } else { 1 });
        let stacked = |(mut all, last): (Vec<_>, Expr<'g>)| {
            if direction == Direction::Backward {
                all.reverse();
            }
            self.check(if all.is_empty() { last.expand_dims(0).slice(0, ..0) } else { self.stack(all, 0) })
        };
        history.into_iter().zip(state).map(stacked).collect()
    }

    fn common_length(&self, sequences: &[Expr<'_>]) -> Result<usize> {
        let Some(first) = sequences.first() else {
            fail!(Usage, "there is no sequence; expected at least one")
        };
        let expected = self.check(*first)?.shape()?;
        for (position, sequence) in sequences.iter().enumerate() {
            match self.check(*sequence)?.shape()? {
                shape if shape.is_empty() => {
                    fail!(Shape, "sequence {position} is a scalar; expected a row for each step")
                }
                shape if shape[0] != expected[0] => {
                    fail!(
                        Shape,
                        "sequence {position} is {shape:?} but sequence 0 is {expected:?}; expected one length"
                    )
                }
                _ => {}
            }
        }
        Ok(expected[0])
    }

    fn check_state(&self, old: &[Expr<'_>], new: &[Expr<'_>]) -> Result<()> {
        let new = new.iter().map(|&part| self.check(part)).collect::<Result<Exprs<'_>>>()?;
        if new.len() != old.len() {
            fail!(Shape, "the step's results number {}, but the state's parts {}", new.len(), old.len());
        }
        for (position, (old, new)) in old.iter().zip(new).enumerate() {
            let [old, new] = [old.symbolic_shape()?, new.symbolic_shape()?];
            if old != new {
                fail!(Shape, "the step makes part {position} of the state {new:?}, but it was {old:?}");
            }
        }
        Ok(())
    }

    /// Puts a scan in place of the `nodes` of its first step, if one can repeat them.
    fn repeat_step<'g>(
        &'g self,
        nodes: Range<NodeId>,
        [sequences, args, results]: [&[Expr<'g>]; 3],
        (direction, output): (Direction, ScanOutput),
    ) -> Result<Option<Exprs<'g>>> {
        let made: Option<Nodes> = self.with_recorder(|recorder| {
            let (sequences, args, results) =
                (recorder.nodes(sequences)?, recorder.nodes(args)?, recorder.nodes(results)?);
            let ((rows, state), first, tape) = (args.split_at(sequences.len()), nodes.start, recorder.tape());
            let keeps_types =
                state.iter().zip(&results).all(|(&old, &new)| tape[old].dtype() == tape[new].dtype());
            let step = FirstStep { nodes, state, rows, results: &results };
            let pattern = step
                .repeated(tape, &sequences, direction == Direction::Backward, output)
                .filter(|_| keeps_types);
            let replace = |pattern| {
                recorder.drop_from(first);
                scan(recorder.tape(), pattern)
            };
            pattern.map(replace).transpose()
        })?;
        Ok(made
            .map(|nodes| nodes.iter().map(|&node| self.workspace().tape.handle(node).within(self)).collect()))
    }
}
