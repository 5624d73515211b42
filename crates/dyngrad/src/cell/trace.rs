//! A cell's function as a small graph that the optimising passes rewrite.

use std::sync::Arc;

use super::replay::Compiled;
use crate::base::shape::{Shape, split_rows};
use crate::graph::{Kind, NodeId, Tape};
use crate::ops::{Formula, Primitive, Role};
use crate::params::Parameter;

/// Stands for the number of rows while tracing. It is a prime that real shapes are unlikely to hold,
/// and its square passes the size limit. A trace that has it anywhere but in first place is not used.
pub(super) const ROWS: usize = 46_349;
/// Larger functions are called as they are, which keeps compiling quick and fused programs in cache.
pub(super) const MOST_NODES: NodeId = 4096;
pub(super) const TOO_LARGE: &str = "it has too many nodes or constants";
pub(super) const MIXES_ROWS: &str = "it mixes rows, or depends on their number";

pub(super) type ItemId = usize;

#[derive(Clone)]
pub(super) enum Action {
    Argument(usize),
    Input(Vec<f32>),
    Parameter {
        parameter: Parameter,
        as_table: bool,
    },
    Reshape,
    Slice {
        axis: usize,
        start: usize,
    },
    Part,
    /// A primitive as it was recorded, with its details.
    Plain(Arc<dyn Primitive>, Vec<u32>),
    /// A fused formula, with an input for each source.
    Map(Formula),
    /// Blocks of columns, side by side.
    Product(Vec<Sum>),
}

/// A sum of products and addends. Its numbers are positions among the item's sources.
#[derive(Clone)]
pub(super) struct Sum {
    pub width: usize,
    /// The input, the weights, and the first row of the weights.
    pub terms: Vec<(usize, usize, u32)>,
    pub addends: Vec<usize>,
}

/// Columns of an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Source {
    pub item: ItemId,
    pub column: u32,
    pub width: u32,
}

#[derive(Clone)]
pub(super) struct Item {
    pub action: Action,
    pub sources: Vec<Source>,
    pub shape: Shape,
    /// If false, it depends only on parameters and constants, and one node serves many calls.
    pub per_call: bool,
    /// Whether it depends on an argument that is state.
    pub on_state: bool,
}

impl Item {
    pub(super) fn width(&self) -> usize {
        split_rows(&self.shape).1
    }

    pub(super) fn role(&self) -> Role<'_> {
        if let Action::Plain(primitive, _) = &self.action { primitive.role() } else { Role::Other }
    }
}

/// Items come after their sources, except in the middle of a pass.
pub(super) struct Trace {
    pub items: Vec<Item>,
    pub results: Vec<ItemId>,
    /// The random operations in one call, including any whose result is unused.
    pub draws: u64,
}

impl Trace {
    /// The whole of a tape that starts with placeholders.
    pub(super) fn of(tape: &Tape, results: &[NodeId], state: &[bool], with_rows: bool) -> Compiled<Self> {
        if tape.len() > MOST_NODES {
            return Err(TOO_LARGE);
        }
        let ids = |nodes: &[NodeId]| nodes.iter().map(|&node| node as ItemId).collect();
        let items =
            (0..tape.len()).map(|node| (action(tape, node), ids(tape.args(node)), tape.shape(node).into()));
        Self::new(items, ids(results), tape.random.next_ordinal, state, with_rows)
    }

    /// From each item's action, sources and shape. The arguments come first.
    pub(super) fn new(
        items: impl IntoIterator<Item = (Action, Vec<ItemId>, Shape)>,
        results: Vec<ItemId>,
        draws: u64,
        state: &[bool],
        with_rows: bool,
    ) -> Compiled<Self> {
        let mut trace = Self { items: Vec::new(), results, draws };
        for (action, sources, shape) in items {
            let sources = sources.into_iter().map(|source| trace.whole(source)).collect();
            let id = trace.add(action, sources, shape);
            let item = &mut trace.items[id];
            item.per_call |=
                matches!(item.action, Action::Argument(_)) || matches!(item.role(), Role::Random);
            item.on_state |= state.get(id) == Some(&true);
        }
        // Unused items count too: with other rows they might fail, and so skip a random draw.
        if with_rows && !trace.items.iter().all(|item| trace.keeps_rows_apart(item)) {
            return Err(MIXES_ROWS);
        }
        trace.compact();
        Ok(trace)
    }

    fn keeps_rows_apart(&self, item: &Item) -> bool {
        let has_rows = |item: &Item| item.shape.first() == Some(&ROWS);
        let sources = || item.sources.iter().map(|source| &self.items[source.item]);
        // To a vector, the number of rows is a width, which belongs to signatures.
        let reads_rows_as_width =
            sources().any(|source| source.shape[..] == [ROWS]) && !matches!(item.action, Action::Reshape);
        let is_matrix_argument = matches!(item.action, Action::Argument(_)) && item.shape.len() > 1;
        let gets_rows = sources().any(has_rows) || is_matrix_argument || matches!(item.role(), Role::Random);
        !item.shape.iter().skip(1).any(|&extent| extent == ROWS)
            && !reads_rows_as_width
            && if has_rows(item) { gets_rows } else { !sources().any(has_rows) }
    }

    /// Whether some result does not depend on an argument or a parameter that another one does.
    pub(super) fn has_independent_results(&self) -> bool {
        let leaves_of = |&result: &ItemId| {
            let mut is_read = vec![false; self.items.len()];
            is_read[result] = true;
            for (id, item) in self.items.iter().enumerate().rev() {
                let passes =
                    !matches!(&item.action, Action::Plain(primitive, _) if !primitive.passes_gradient());
                if is_read[id] && passes {
                    item.sources.iter().for_each(|source| is_read[source.item] = true);
                }
                is_read[id] &= matches!(item.action, Action::Argument(_) | Action::Parameter { .. });
            }
            is_read
        };
        let leaves: Vec<_> = self.results.iter().map(leaves_of).collect();
        leaves.iter().any(|own| *own != leaves[0])
    }

    pub(super) fn whole(&self, item: ItemId) -> Source {
        Source { item, column: 0, width: self.items[item].width() as u32 }
    }

    pub(super) fn make(&self, action: Action, sources: Vec<Source>, shape: Shape) -> Item {
        let any = |flag: fn(&Item) -> bool| sources.iter().any(|source| flag(&self.items[source.item]));
        Item {
            action,
            shape,
            per_call: any(|item| item.per_call),
            on_state: any(|item| item.on_state),
            sources,
        }
    }

    pub(super) fn add(&mut self, action: Action, sources: Vec<Source>, shape: Shape) -> ItemId {
        self.items.push(self.make(action, sources, shape));
        self.items.len() - 1
    }

    /// Makes `members`, whose shapes differ at most in width, the parts of one new item, side by side.
    pub(super) fn combine(&mut self, members: &[ItemId], action: Action, sources: Vec<Source>) {
        let mut shape = self.items[members[0]].shape.clone();
        if let &[only] = members {
            self.items[only] = self.make(action, sources, shape);
            return;
        }
        shape.pop();
        shape.push(members.iter().map(|&member| self.items[member].width()).sum());
        let (item, mut column) = (self.add(action, sources, shape), 0);
        for &member in members {
            let width = self.items[member].width() as u32;
            self.items[member].action = Action::Part;
            self.items[member].sources = vec![Source { item, column, width }];
            column += width;
        }
    }

    /// How often each item is a source or a result.
    pub(super) fn uses(&self) -> Vec<usize> {
        let mut uses = vec![0; self.items.len()];
        let sources = self.items.iter().flat_map(|item| &item.sources).map(|source| source.item);
        sources.chain(self.results.iter().copied()).for_each(|item| uses[item] += 1);
        uses
    }

    /// Drops the items that no result needs, and puts each after its sources again.
    pub(super) fn compact(&mut self) {
        let mut positions: Vec<Option<ItemId>> = vec![None; self.items.len()];
        let mut kept = Vec::new();
        // Results keep their order, since a gradient can be read only at what comes before the loss.
        let mut pending = self.results.clone();
        pending.sort_unstable_by(|a, b| b.cmp(a));
        while let Some(&id) = pending.last() {
            let waiting = pending.len();
            let sources = self.items[id].sources.iter().rev().map(|source| source.item);
            pending.extend(sources.filter(|&source| positions[source].is_none()));
            if pending.len() == waiting && pending.pop().is_some() && positions[id].is_none() {
                positions[id] = Some(kept.len());
                kept.push(self.items[id].clone());
            }
        }
        let sources = kept.iter_mut().flat_map(|item| &mut item.sources).map(|source| &mut source.item);
        for id in sources.chain(&mut self.results) {
            *id = positions[*id].expect("whatever is needed was kept");
        }
        self.items = kept;
    }
}

pub(super) fn action(tape: &Tape, node: NodeId) -> Action {
    let parameter = |slot: u32, as_table| Action::Parameter {
        parameter: tape.parameters[slot as usize].clone(),
        as_table,
    };
    let details = tape.details(node);
    match tape[node].kind {
        Kind::Argument => Action::Argument(node as usize),
        Kind::Input(first) => {
            Action::Input(tape.inputs[first as usize..][..tape[node].len() as usize].to_vec())
        }
        Kind::Parameter(slot) => parameter(slot, false),
        Kind::Table(slot) => parameter(slot, true),
        Kind::Reshape => Action::Reshape,
        Kind::Slice => Action::Slice { axis: details[0] as usize, start: details[1] as usize },
        Kind::Part(_) => unreachable!("cells inside a trace are expanded"),
        Kind::Absorbed(_) => unreachable!("a trace is never computed"),
        Kind::Computed(signature) => Action::Plain(Arc::clone(&tape.signatures[signature]), details.to_vec()),
    }
}

/// The position of `entry` in `list`, to which it is added if need be.
pub(super) fn position_in<T: PartialEq>(list: &mut Vec<T>, entry: T) -> usize {
    list.iter().position(|known| *known == entry).unwrap_or_else(|| {
        list.push(entry);
        list.len() - 1
    })
}
