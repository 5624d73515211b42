//! Computes repeated rows once. A fold makes a matrix of each level, so its repeated subtrees are equal rows, and not
//! equal nodes.
//!
//! A lookup with repeated entries becomes a *compact* one, of the distinct entries, and a *class* for each row: its place
//! in that. What works on each row by itself keeps this form. Any other reader gets all the rows.

use std::hash::Hash;
use std::rc::Rc;

use dyngrad_kernels::{Domain, Operator, Reducer};
use dyngrad_topology::Topology;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::replacements::{Fate, Rewriter};
use crate::base::error::Result;
use crate::base::memory::check_fits;
use crate::tape::operations::{GatherRows, Messages};
use crate::tape::{Group, Kind, NodeId, Nodes, Operation, Reading, Tape};

/// About what a row takes while the classes are found.
const ROW_BYTES: usize = 64;
/// A shorter lookup is not worth the nodes that this adds.
const FEWEST_ENTRIES: usize = 8;

#[derive(Clone)]
struct Compact {
    node: NodeId,
    classes: Rc<[u32]>,
}

/// What stands for a node.
#[derive(Clone, Default)]
struct Value {
    /// With all its rows, once that has been needed.
    full: Option<NodeId>,
    compact: Option<Compact>,
}

struct Sharing<'a, 'r> {
    rewriter: &'a mut Rewriter<'r>,
    first: NodeId,
    /// By node, from the first. Those that stay as they are have neither form.
    values: Vec<Value>,
}

/// Rewrites the nodes from `first` on.
pub(super) fn share(rewriter: &mut Rewriter<'_>, first: NodeId) -> Result<()> {
    let end = rewriter.tape.len();
    let mut sharing = Sharing { rewriter, first, values: vec![Value::default(); (end - first) as usize] };
    (first..end).try_for_each(|node| sharing.rewrite(node))?;
    for node in first..end {
        if sharing.values[(node - first) as usize].compact.is_some()
            && sharing.rewriter.tape[node].is_computed()
        {
            sharing.keep_within_reach(node)?;
        }
    }
    Ok(())
}

/// The class of each key, and the first position with each class.
fn classify<K: Hash + Eq>(keys: impl ExactSizeIterator<Item = K>) -> Result<(Rc<[u32]>, Vec<u32>)> {
    check_fits(keys.len(), ROW_BYTES)?;
    let (mut known, mut firsts) =
        (FxHashMap::with_capacity_and_hasher(keys.len(), <_>::default()), Vec::new());
    let class = |(position, key)| {
        *known.entry(key).or_insert_with(|| {
            firsts.push(position as u32);
            firsts.len() as u32 - 1
        })
    };
    Ok((keys.enumerate().map(class).collect(), firsts))
}

/// A matrix of single rows. Each place is a position among the `sources`, and a row.
fn pick(tape: &mut Tape, sources: &[NodeId], places: impl Iterator<Item = [u32; 2]>) -> Result<NodeId> {
    let attributes = Vec::from_iter([GatherRows::PICK].into_iter().chain(places.flatten()));
    let size = tape.size(&[attributes.len() / 2, tape[sources[0]].width as usize])?;
    tape.gather_rows(size, sources, &attributes)
}

fn take(tape: &mut Tape, source: NodeId, rows: impl Iterator<Item = u32>) -> Result<NodeId> {
    pick(tape, &[source], rows.map(|row| [0, row]))
}

impl Sharing<'_, '_> {
    fn tape(&mut self) -> &mut Tape {
        self.rewriter.tape
    }

    fn value(&self, node: NodeId) -> Option<&Value> {
        self.values.get(node.checked_sub(self.first)? as usize)
    }

    fn compact(&self, node: NodeId) -> Option<Compact> {
        self.value(node)?.compact.clone()
    }

    fn rewrite(&mut self, node: NodeId) -> Result<()> {
        let tape = &*self.rewriter.tape;
        let args = Nodes::from_slice(tape.args(node));
        let is_replaced =
            |&arg: &NodeId| self.value(arg).is_some_and(|own| own.full.is_some() || own.compact.is_some());
        let (reads_replaced, is_view) = (args.iter().any(is_replaced), tape[node].is_view());
        let compact = match tape.operation(node) {
            _ if tape[node].rank() != 2 || tape[node].len() == 0 => None,
            Some(Operation::Lookup(_)) if args.len() == 1 => self.lookup(node)?,
            Some(Operation::Messages(key)) => self.messages(node, key.clone())?,
            _ if args.iter().all(|&arg| self.compact(arg).is_none()) => None,
            None => self.columns(node)?,
            Some(Operation::GatherRows(_)) => self.gather(node, &args)?,
            Some(_) => self.each_row(node, &args)?,
        };
        let rows = self.tape()[node].rows;
        let value = match compact {
            // Where no row repeats after all, the compact node is the whole.
            Some(compact)
                if !is_view
                    && self.tape()[compact.node].is_computed()
                    && self.tape()[compact.node].rows == rows
                    && (0..rows).eq(compact.classes.iter().copied()) =>
            {
                Value { full: Some(compact.node), compact: None }
            }
            None if !reads_replaced => return Ok(()),
            None => {
                let args = args.iter().map(|&arg| self.full(arg)).collect::<Result<_>>()?;
                Value { full: Some(self.rewriter.copy(node, &args)?), compact: None }
            }
            compact => Value { full: None, compact },
        };
        self.rewriter.settle(node, value.full.map_or(Fate::Dormant, Fate::Equal));
        self.values[(node - self.first) as usize] = value;
        Ok(())
    }

    /// The node with all its rows.
    fn full(&mut self, node: NodeId) -> Result<NodeId> {
        let (is_view, Compact { node: compact, classes }) = match self.value(node).cloned() {
            Some(Value { full: None, compact: Some(compact) }) => {
                (self.rewriter.tape[node].is_view(), compact)
            }
            other => return Ok(other.and_then(|value| value.full).unwrap_or(node)),
        };
        let full = if is_view {
            let source = self.rewriter.tape.args(node)[0];
            let source = self.full(source)?;
            self.rewriter.copy(node, &Nodes::from_slice(&[source]))?
        } else {
            take(self.tape(), compact, classes.iter().copied())?
        };
        self.values[(node - self.first) as usize].full = Some(full);
        self.rewriter.settle(node, Fate::Equal(full));
        Ok(full)
    }

    /// Gives a node its rows, for a later read. A lookup cannot be repeated then, so it gets them now.
    fn keep_within_reach(&mut self, node: NodeId) -> Result<()> {
        let is_new = self.value(node).is_some_and(|value| value.full.is_none());
        let full = self.full(node)?;
        if is_new && !matches!(self.tape().operation(node), Some(Operation::Lookup(_))) {
            self.rewriter.settle(full, Fate::Dormant);
        }
        Ok(())
    }

    fn lookup(&mut self, node: NodeId) -> Result<Option<Compact>> {
        let tape = self.tape();
        let (own, table, entries) = (tape[node], tape.args(node)[0], tape.attributes(node));
        if entries.len() < FEWEST_ENTRIES || entries.len() != own.rows as usize {
            return Ok(None);
        }
        let (classes, firsts) = classify(entries.iter())?;
        if firsts.len() == entries.len() {
            return Ok(None);
        }
        let distinct = Vec::from_iter(firsts.iter().map(|&row| entries[row as usize]));
        let size = tape.size(&[distinct.len(), own.width as usize])?;
        Ok(Some(Compact { node: tape.push(own.kind, size, &[table], &distinct)?, classes }))
    }

    fn columns(&mut self, node: NodeId) -> Result<Option<Compact>> {
        let tape = &*self.rewriter.tape;
        // A bound on the views of views keeps `full` from nesting deeply.
        let is_near =
            |&(source, _): &(NodeId, u32)| !tape[source].is_view() || !tape[tape.args(source)[0]].is_view();
        let Some((source, column)) = tape.columns_behind(node).filter(is_near) else { return Ok(None) };
        let (Some(Compact { node: compact, classes }), own) = (self.compact(source), tape[node]) else {
            return Ok(None);
        };
        let (tape, width) = (self.tape(), own.width as usize);
        let node = match own.kind {
            Kind::Part(_) => tape.part(compact, column, &[tape[compact].rows as usize, width])?,
            _ => tape.slice(compact, 1, column as usize, width)?,
        };
        Ok(Some(Compact { node, classes }))
    }

    fn gather(&mut self, node: NodeId, args: &Nodes) -> Result<Option<Compact>> {
        let compacts: SmallVec<[_; 8]> = args.iter().map(|&arg| self.compact(arg)).collect();
        let place = |arg: u32, row: u32| {
            [arg, compacts[arg as usize].as_ref().map_or(row, |own| own.classes[row as usize])]
        };
        let places: Vec<_> = match self.rewriter.tape.attributes(node) {
            [GatherRows::TAKE, 0, rows @ ..] if args.len() == 1 => {
                rows.iter().map(|&row| place(0, row)).collect()
            }
            [GatherRows::PICK, places @ ..] => {
                places.as_chunks().0.iter().map(|&[arg, row]| place(arg, row)).collect()
            }
            _ => return Ok(None),
        };
        let (classes, firsts) = classify(places.iter())?;
        let source = |(&arg, compact): (_, &Option<Compact>)| {
            compact.as_ref().map_or_else(|| self.full(arg), |own| Ok(own.node))
        };
        let sources: Nodes = args.iter().zip(&compacts).map(source).collect::<Result<_>>()?;
        Ok(Some(Compact {
            node: pick(self.tape(), &sources, firsts.iter().map(|&row| places[row as usize]))?,
            classes,
        }))
    }

    /// What a level does: a reduction of each node's edges, and the reverse.
    fn messages(&mut self, node: NodeId, key: Messages) -> Result<Option<Compact>> {
        let arg = self.tape().args(node)[0];
        let source = match self.compact(arg) {
            _ if key.operator != Operator::First => return Ok(None),
            Some(source) => source,
            // Leaves have no edges, and so are all alike.
            None if self.tape()[arg].rows == 0 => Compact { node: self.full(arg)?, classes: Rc::default() },
            None => return Ok(None),
        };
        let tape = &*self.rewriter.tape;
        let topology = tape.topologies[tape.attributes(node)[0] as usize].clone();
        let (incoming, width) = (topology.incoming(), tape[node].width as usize);
        let edges_of =
            |target: usize| incoming.offsets()[target] as usize..incoming.offsets()[target + 1] as usize;
        match (key.domains[0], key.reducer) {
            (Domain::Target, Reducer::None) => {
                let mut classes = vec![0; topology.edge_count()];
                for (target, &class) in source.classes.iter().enumerate() {
                    incoming.edges()[edges_of(target)]
                        .iter()
                        .for_each(|&edge| classes[edge as usize] = class);
                }
                Ok(Some(Compact { classes: classes.into(), ..source }))
            }
            (Domain::Edge, reducer) if reducer != Reducer::None => {
                let listed =
                    Vec::from_iter(incoming.edges().iter().map(|&edge| source.classes[edge as usize]));
                let (classes, firsts) =
                    classify((0..topology.target_count()).map(|target| &listed[edges_of(target)]))?;
                let edges = (0..).zip(&firsts).flat_map(|(class, &target): (u32, _)| {
                    listed[edges_of(target as usize)].iter().map(move |&row| (row, class))
                });
                let ((sources, targets), tape): ((Vec<_>, Vec<_>), _) = (edges.unzip(), self.tape());
                let distinct =
                    Topology::bipartite(tape[source.node].rows as usize, firsts.len(), &sources, &targets)?;
                let (size, reference) = (tape.size(&[firsts.len(), width])?, tape.push_topology(&distinct));
                let key = Messages { domains: [Domain::Source; 2], ..key };
                Ok(Some(Compact {
                    node: tape.record(key, Group::Any, size, &[source.node], &[reference])?,
                    classes,
                }))
            }
            _ => Ok(None),
        }
    }

    fn each_row(&mut self, node: NodeId, args: &Nodes) -> Result<Option<Compact>> {
        let tape = &*self.rewriter.tape;
        let (own, mut by_row) = (tape[node], SmallVec::<[_; 8]>::new());
        for (position, &arg) in args.iter().enumerate() {
            match tape.reading(node, position) {
                Some(Reading::Whole) => {}
                Some(Reading::Broadcast) if tape[arg].rows == 1 && own.rows > 1 => {}
                Some(_)
                    if tape[arg].rank() == 2
                        && (self.compact(arg).is_some() || !tape.data(arg).is_empty()) =>
                {
                    by_row.push(position)
                }
                _ => return Ok(None),
            }
        }
        let compacts: SmallVec<[_; 8]> =
            by_row.iter().map(|&at| self.compact_or_data(args[at])).collect::<Result<_>>()?;
        let Some(first) = compacts.first() else { return Ok(None) };
        let (mut classes, mut firsts) = classify(first.classes.iter())?;
        for other in compacts.iter().filter(|other| other.classes != first.classes) {
            (classes, firsts) = classify(classes.iter().zip(other.classes.iter()))?;
        }
        let mut new_args = Nodes::new();
        for (position, &arg) in args.iter().enumerate() {
            let Some(Compact { node, classes }) =
                by_row.iter().position(|&at| at == position).map(|at| &compacts[at])
            else {
                new_args.push(self.full(arg)?);
                continue;
            };
            let rows = firsts.iter().map(|&row| classes[row as usize]);
            new_args.push(if rows.clone().eq(0..self.tape()[*node].rows) {
                *node
            } else {
                take(self.tape(), *node, rows)?
            });
        }
        let attributes = Nodes::from_slice(self.tape().attributes(node));
        let size = self.tape().size(&[firsts.len(), own.width as usize])?.of_type(own.dtype());
        Ok(Some(Compact { node: self.tape().push(own.kind, size, &new_args, &attributes)?, classes }))
    }

    /// The rows of an input, such as zeros for leaves, are compared by their bits.
    fn compact_or_data(&self, node: NodeId) -> Result<Compact> {
        if let Some(compact) = self.compact(node) {
            return Ok(compact);
        }
        let tape = &*self.rewriter.tape;
        check_fits(tape.data(node).len(), size_of::<u32>())?;
        let bits = Vec::from_iter(tape.data(node).iter().map(|value| value.to_bits()));
        let (classes, firsts) = classify(bits.chunks(tape[node].width as usize))?;
        Ok(Compact { node, classes: classes.iter().map(|&class| firsts[class as usize]).collect() })
    }
}
