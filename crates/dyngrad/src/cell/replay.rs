//! Records an optimised trace on a graph, once for each call.

use std::any::Any;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::checked::Checks;
use super::trace::{Action, Item, ItemId, ROWS, Source, Sum, Trace, position_in};
use super::{fusion, products};
use crate::base::error::Result;
use crate::base::shape::Shape;
use crate::graph::{Kind, NodeId, Nodes, Tape};
use crate::ops::{
    self, Columns, Map, MapOperand, Primitive, Product, ProductBlock, ProductTerm, Role, SignatureId,
};
use crate::params::Parameter;

/// The result of compiling, or why the function has to be called as it is.
pub(super) type Compiled<T> = Result<T, &'static str>;

/// The nodes that one call records.
pub(super) struct Template {
    /// No item is a `Map` or `Product` any more, and a `Plain` one has a source for each argument.
    items: Vec<Item>,
    /// By item. Equal products in different templates, such as those of a first and a later step, batch together.
    keys: Vec<Option<Vec<u32>>>,
    per_call: Vec<ItemId>,
    /// The per-call items again, if a call can record them all by copying the last call's nodes.
    copies: Option<Vec<(ItemId, Copied)>>,
    results: Vec<ItemId>,
    draws: u64,
    parameters: Vec<Parameter>,
    has_independent_results: bool,
}

enum Copied {
    Argument(usize),
    /// A node with these items as its arguments.
    Node(Box<[ItemId]>),
}

impl Copied {
    fn of(item: &Item, items: &[Item]) -> Option<Self> {
        let sources = || Self::Node(item.sources.iter().map(|source| source.item).collect());
        match &item.action {
            &Action::Argument(position) => Some(Self::Argument(position)),
            Action::Part if matches!(items[item.sources[0].item].action, Action::Plain(..)) => {
                Some(sources())
            }
            Action::Plain(primitive, _) if !matches!(primitive.role(), Role::Random) => Some(sources()),
            _ => None,
        }
    }
}

impl Template {
    pub(super) fn optimize(mut trace: Trace) -> Arc<Self> {
        let has_independent_results = trace.has_independent_results();
        products::merge(&mut trace);
        fusion::fuse(&mut trace);
        Arc::new(Self::new(trace, has_independent_results))
    }

    /// Changes whenever the nodes that calls share have to be recorded again.
    #[inline]
    fn moment(&self, tape: &Tape) -> (u64, u64) {
        (tape.stretch, self.parameters.iter().map(|parameter| parameter.storage().revision()).sum())
    }

    fn new(Trace { mut items, results, draws }: Trace, has_independent_results: bool) -> Self {
        let id = |item: &Item| {
            if let Action::Parameter { parameter, .. } = &item.action { Some(parameter.id()) } else { None }
        };
        let parameters: Vec<_> = items.iter().map(id).collect();
        let keys = items.iter_mut().map(|item| make_primitive(item, &parameters)).collect();
        // Each call gets results of its own, and so gradients of its own.
        for (id, item) in items.iter_mut().enumerate() {
            item.per_call |= results.contains(&id);
        }
        for id in 0..items.len() {
            items[id].per_call |= items[id].sources.iter().any(|source| items[source.item].per_call);
        }
        let per_call: Vec<_> = (0..items.len()).filter(|&id| items[id].per_call).collect();
        let copies = per_call.iter().map(|&id| Some((id, Copied::of(&items[id], &items)?))).collect();
        let parameters = items.iter().filter_map(|item| match &item.action {
            Action::Parameter { parameter, .. } => Some(parameter.clone()),
            _ => None,
        });
        Self {
            parameters: parameters.collect(),
            items,
            keys,
            per_call,
            copies,
            results,
            draws,
            has_independent_results,
        }
    }
}

/// Returns the key of a product of parameters. `parameters` has the id of each item that is one.
fn make_primitive(item: &mut Item, parameters: &[Option<usize>]) -> Option<Vec<u32>> {
    let (mut args, mut key) = (Vec::new(), None);
    let column = |source: &Source| Columns { arg: position_in(&mut args, source.item), first: source.column };
    let columns: Vec<_> = item.sources.iter().map(column).collect();
    let primitive: Arc<dyn Primitive> = match &item.action {
        Action::Map(formula) => {
            let width = (item.width() / formula.results.len()) as u32;
            let operand =
                |(&source, read): (&Columns, &Source)| MapOperand { source, repeated: read.width != width };
            Arc::new(Map::new(
                "fused",
                width,
                columns.iter().zip(&item.sources).map(operand).collect(),
                formula.clone(),
            ))
        }
        Action::Product(sums) => {
            let product = product(sums, &columns, &item.sources);
            key = product.key(|arg| parameters[args[arg]]);
            Arc::new(product)
        }
        _ => return None,
    };
    item.action = Action::Plain(primitive, Vec::new());
    item.sources = args.into_iter().map(|item| Source { item, column: 0, width: 0 }).collect();
    key
}

fn product(sums: &[Sum], columns: &[Columns], sources: &[Source]) -> Product {
    let mut inputs = Vec::new();
    let mut term = |&(input, weights, first_row): &(usize, usize, u32)| {
        let input = position_in(&mut inputs, (columns[input], sources[input].width));
        ProductTerm { input, weights: columns[weights].arg, first_row }
    };
    let block = |sum: &Sum| ProductBlock {
        width: sum.width as u32,
        terms: sum.terms.iter().map(&mut term).collect(),
        addends: sum.addends.iter().map(|&addend| columns[addend]).collect(),
    };
    let blocks = sums.iter().map(block).collect();
    Product { inputs, blocks }
}

/// The templates that one graph has used.
#[derive(Default)]
pub(crate) struct Instances {
    by_key: FxHashMap<Box<[u32]>, Compiled<usize>>,
    instances: Vec<Instance>,
    /// Keeps alive the addresses that the keys start with.
    cells: Vec<Arc<dyn Any + Send + Sync>>,
    /// The instance that each kind of call used last.
    latest: FxHashMap<Caller, usize>,
    pub(super) checks: Checks,
    /// Whether any template of the graph has had them, even one that a revert has since forgotten.
    has_independent_results: bool,
}

/// A cell's address, and bits for the graph's mode and for the arguments that are present.
pub(super) type Caller = (usize, u64);

impl Instances {
    /// The instance for a key that has been added, if it has one.
    #[inline]
    pub(super) fn find(&self, key: &[u32]) -> Option<Compiled<usize>> {
        self.by_key.get(key).copied()
    }

    /// The instance whose last call had the same caller and shapes, and is still there to be copied.
    #[inline]
    pub(super) fn repeatable(&self, tape: &Tape, caller: Caller, args: &[NodeId]) -> Option<usize> {
        let index = *self.latest.get(&caller)?;
        self.instances[index].can_repeat(tape, args).then_some(index)
    }

    #[inline]
    pub(crate) fn is_recording(&self) -> bool {
        self.checks.is_recording
    }

    pub(crate) fn has_independent_results(&self) -> bool {
        self.has_independent_results
    }

    /// Keeps a cell's address from being used again while the graph knows it.
    pub(super) fn keep(&mut self, cell: Arc<dyn Any + Send + Sync>) {
        self.cells.push(cell);
    }

    /// Takes note of a call that has just been recorded.
    pub(super) fn note(&mut self, caller: Caller, instance: usize) {
        self.latest.insert(caller, instance);
    }

    /// The number of an instance's results.
    pub(super) fn results(&self, instance: usize) -> usize {
        self.instances[instance].template.results.len()
    }

    /// For a tape without nodes.
    pub(crate) fn clear(&mut self) {
        self.forget();
        self.has_independent_results = false;
    }

    pub(crate) fn forget(&mut self) {
        self.by_key.clear();
        self.instances.clear();
        self.cells.clear();
        self.latest.clear();
        self.checks.clear();
    }
}

pub(super) struct Instance {
    template: Arc<Template>,
    signatures: Vec<Option<SignatureId>>,
    /// By item. The shared ones hold for `moment`; the others are the last call's.
    nodes: Vec<NodeId>,
    moment: Option<(u64, u64)>,
    last_args: Nodes,
}

impl Instance {
    pub(super) fn add(
        tape: &mut Tape,
        key: &[u32],
        template: Compiled<Arc<Template>>,
        cell: Arc<dyn Any + Send + Sync>,
    ) -> Compiled<usize> {
        let index = template.map(|template| {
            let signature = |(item, key): (&Item, &Option<Vec<u32>>)| match &item.action {
                Action::Plain(primitive, _) => Some(tape.signatures.adopt(primitive, key.as_deref())),
                _ => None,
            };
            tape.cells.has_independent_results |= template.has_independent_results;
            let signatures = template.items.iter().zip(&template.keys).map(signature).collect();
            tape.cells.instances.push(Self {
                signatures,
                nodes: vec![0; template.items.len()],
                moment: None,
                last_args: Nodes::new(),
                template,
            });
            tape.cells.instances.len() - 1
        });
        tape.cells.by_key.insert(key.into(), index);
        tape.cells.keep(cell);
        index
    }

    /// Whether the last call had the same shapes, and is still there to be copied.
    #[inline]
    fn can_repeat(&self, tape: &Tape, args: &[NodeId]) -> bool {
        self.template.copies.is_some()
            && self.moment == Some(self.template.moment(tape))
            && args.iter().zip(&self.last_args).all(|(&arg, &last)| tape.same_shape(arg, last))
    }

    #[inline]
    fn call(&mut self, tape: &mut Tape, args: &[NodeId], rows: Option<usize>) -> Result<Nodes> {
        let template = &*self.template;
        let rows = rows.unwrap_or(ROWS);
        let mut replay = |id: ItemId, tape: &mut Tape| -> Result<()> {
            self.nodes[id] = record(tape, &template.items[id], self.signatures[id], &self.nodes, args, rows)?;
            Ok(())
        };
        let moment = Some(template.moment(tape));
        if self.moment != moment {
            (0..template.items.len())
                .filter(|&id| !template.items[id].per_call)
                .try_for_each(|id| replay(id, tape))?;
            self.moment = moment;
        }
        template.per_call.iter().try_for_each(|&id| replay(id, tape))?;
        self.last_args = Nodes::from_slice(args);
        Ok(self.finish(tape))
    }

    #[inline(always)]
    fn repeat(&mut self, tape: &mut Tape, args: &[NodeId]) -> Result<Nodes> {
        let nodes = &mut self.nodes[..];
        for (id, copied) in self.template.copies.iter().flatten() {
            nodes[*id] = match copied {
                &Copied::Argument(position) => args[position],
                Copied::Node(sources) => {
                    tape.push_like(nodes[*id], sources.iter().map(|&source| nodes[source]))?
                }
            };
        }
        Ok(self.finish(tape))
    }

    #[inline(always)]
    fn finish(&self, tape: &mut Tape) -> Nodes {
        tape.random.next_ordinal += self.template.draws;
        let mut results = Nodes::new();
        self.template.results.iter().for_each(|&result| results.push(self.nodes[result]));
        results
    }
}

/// Records one more call of an instance that is [`repeatable`](Instances::repeatable).
#[inline(always)]
pub(super) fn repeat(tape: &mut Tape, instance: usize, args: &[NodeId]) -> Result<Nodes> {
    let mut instances = std::mem::take(&mut tape.cells.instances);
    let results = instances[instance].repeat(tape, args);
    tape.cells.instances = instances;
    results
}

/// [`repeat`] where it can, and else [`call`].
#[inline]
pub(super) fn call_again(
    tape: &mut Tape,
    instance: usize,
    args: &[NodeId],
    rows: Option<usize>,
) -> Result<Nodes> {
    match tape.cells.instances[instance].can_repeat(tape, args) {
        true => repeat(tape, instance, args),
        false => call(tape, instance, args, rows),
    }
}

/// Records one call of an instance, and returns its results.
#[inline]
pub(super) fn call(tape: &mut Tape, instance: usize, args: &[NodeId], rows: Option<usize>) -> Result<Nodes> {
    let mut instances = std::mem::take(&mut tape.cells.instances);
    let results = instances[instance].call(tape, args, rows);
    tape.cells.instances = instances;
    results
}

#[inline]
fn record(
    tape: &mut Tape,
    item: &Item,
    signature: Option<SignatureId>,
    nodes: &[NodeId],
    args: &[NodeId],
    rows: usize,
) -> Result<NodeId> {
    let with_real_rows;
    let shape = match item.shape.first() {
        Some(&ROWS) => {
            with_real_rows = [rows].into_iter().chain(item.shape[1..].iter().copied()).collect::<Shape>();
            &with_real_rows
        }
        _ => &item.shape,
    };
    let source = || nodes[item.sources[0].item];
    match (&item.action, signature) {
        (&Action::Argument(position), _) => Ok(args[position]),
        (Action::Input(data), _) => tape.push_input(shape, |inputs, _| inputs.extend_from_slice(data)),
        (Action::Parameter { parameter, as_table }, _) => tape.parameter(parameter, *as_table),
        (Action::Reshape, _) => ops::reshape(tape, source(), shape),
        (&Action::Slice { axis, start }, _) => ops::slice(tape, source(), axis, start, shape[axis]),
        (Action::Part, _) => ops::part(tape, source(), item.sources[0].column, shape),
        (Action::Plain(primitive, details), Some(signature)) => {
            let size = tape.size(shape)?;
            let mut args = Nodes::new();
            item.sources.iter().for_each(|source| args.push(nodes[source.item]));
            if !details.is_empty() && matches!(primitive.role(), Role::Random) {
                let mut details = SmallVec::<[u32; 4]>::from_slice(details);
                ops::shift_ordinal(&mut details, tape.random.next_ordinal);
                return tape.push(Kind::Computed(signature), size, &args, &details);
            }
            args.first().map_or(Ok(()), |&source| tape.want_entries(source, details))?;
            tape.push(Kind::Computed(signature), size, &args, details)
        }
        (Action::Plain(..) | Action::Map(_) | Action::Product(_), _) => {
            unreachable!("templates hold interned primitives")
        }
    }
}
