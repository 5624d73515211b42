//! The nodes that one call of a function has recorded, described so that other calls can be compared with it.

use rustc_hash::FxHashMap;

use super::trace::{Action, ItemId, ROWS, Trace, action};
use crate::base::shape::Shape;
use crate::graph::{Kind, NodeId, Tape};
use crate::ops::{Role, address_words, shift_ordinal};

/// In a node's number: its first axis counts the call's rows.
const HAS_ROWS: u32 = 1 << 31;
/// In place of a number. The parameter's address follows.
const PARAMETER: u32 = HAS_ROWS - 1;
const TABLE: u32 = HAS_ROWS - 2;

/// The nodes from `first` on. Besides one another, they read only the arguments and parameters.
pub(super) struct Fragment<'a> {
    pub tape: &'a Tape,
    pub first: NodeId,
    pub args: &'a [NodeId],
    pub results: &'a [NodeId],
    pub rows: Option<usize>,
    /// The random operations that were recorded before it.
    pub ordinal: u64,
}

/// Equal keys mean the same nodes, but for the arguments, the number of rows and the random draws.
#[derive(Default)]
pub(super) struct Description {
    pub key: Vec<u32>,
    /// By node of the fragment.
    numbers: Vec<u32>,
    /// Whether it has nodes of parameters, or lookups, which the tape remembers.
    pub has_parameters: bool,
}

impl Fragment<'_> {
    /// Appends the key. It holds within one graph, unless it is `PORTABLE`.
    #[inline]
    pub(super) fn describe<const PORTABLE: bool>(&self, description: &mut Description) {
        // Taken, so that their lengths can stay in registers.
        let (mut key, mut numbers) =
            (std::mem::take(&mut description.key), std::mem::take(&mut description.numbers));
        let (tape, mut has_parameters, mut next) = (self.tape, false, self.args.len() as u32);
        numbers.clear();
        for &arg in self.args {
            let node = &tape[arg];
            key.extend_from_slice(&[node.rank(), node.width]);
            if node.rank() > 2 {
                push_shape(&mut key, tape.shape(arg), true);
            }
        }
        for (id, (node, args, details)) in (self.first..).zip(tape.since(self.first)) {
            let (tag, setting) = match node.kind {
                Kind::Parameter(_) | Kind::Table(_) => {
                    has_parameters = true;
                    numbers.push(PARAMETER);
                    continue;
                }
                Kind::Computed(signature) if PORTABLE => (0, tape.signatures.key(signature).len() as u32),
                Kind::Computed(signature) => (0, signature),
                Kind::Reshape => (1, 0),
                Kind::Slice => (2, 0),
                _ => (3, 0),
            };
            let (start, mut rows) = (key.len(), 0);
            key.extend_from_slice(&[
                tag | node.rank() << 2 | (args.len() as u32) << 8,
                setting,
                details.len() as u32,
                node.width,
            ]);
            for &arg in args {
                let number = self.push_reference(&mut key, &numbers, arg);
                (rows, has_parameters) = (rows | number & HAS_ROWS, has_parameters | (number == TABLE));
            }
            details.iter().for_each(|&word| key.push(word));
            if args.is_empty() {
                rows = self.push_source(&mut key, id);
            }
            if let (true, Kind::Computed(signature)) = (PORTABLE, node.kind) {
                key.extend_from_slice(tape.signatures.key(signature));
            }
            let has_rows = rows != 0 && self.rows.is_some() && tape.shape(id).first() == self.rows.as_ref();
            if has_rows || node.rank() > 1 {
                key[start + 3] = u32::MAX;
                push_shape(&mut key, tape.shape(id), has_rows);
            }
            numbers.push(if has_rows { next | HAS_ROWS } else { next });
            next += 1;
        }
        self.results.iter().for_each(|&result| _ = self.push_reference(&mut key, &numbers, result));
        *description = Description { key, numbers, has_parameters };
    }

    /// For data or a draw, whose details end the key so far. Returns whether it may have rows.
    #[inline]
    fn push_source(&self, key: &mut Vec<u32>, node: NodeId) -> u32 {
        let tape = self.tape;
        if let Kind::Input(first) = tape[node].kind {
            let data = &tape.inputs[first as usize..][..tape[node].len() as usize];
            key.extend(data.iter().map(|value| value.to_bits()));
        }
        if !tape.primitive(node).is_some_and(|primitive| matches!(primitive.role(), Role::Random)) {
            return 0;
        }
        let start = key.len() - tape.details(node).len();
        shift_ordinal(&mut key[start..], self.ordinal.wrapping_neg());
        HAS_ROWS
    }

    /// Returns the node's number.
    #[inline(always)]
    fn push_reference(&self, key: &mut Vec<u32>, numbers: &[u32], node: NodeId) -> u32 {
        let number = match numbers.get(node.wrapping_sub(self.first) as usize) {
            Some(&number) => number,
            None => self.args.iter().position(|&arg| arg == node).map_or(PARAMETER, |position| {
                position as u32 | if self.tape[node].rank() > 1 { HAS_ROWS } else { 0 }
            }),
        };
        if number != PARAMETER {
            key.push(number);
            return number;
        }
        let (Kind::Parameter(slot) | Kind::Table(slot)) = self.tape[node].kind else {
            unreachable!("a cell's function can reach no other node")
        };
        let number = if self.tape[node].kind == Kind::Table(slot) { TABLE } else { PARAMETER };
        let [low, high] = address_words(self.tape.parameters[slot as usize].id());
        key.extend_from_slice(&[number, low, high]);
        number
    }

    /// The fragment for any number of rows. `state` says which arguments are results of earlier calls.
    pub(super) fn trace(&self, description: &Description, state: &[bool]) -> Result<Trace, &'static str> {
        let (tape, mut items, mut item_of) = (self.tape, Vec::new(), FxHashMap::default());
        let shape = |node: NodeId, has_rows: bool| {
            let mut shape = Shape::from_slice(tape.shape(node));
            shape.iter_mut().take(has_rows.into()).for_each(|rows| *rows = ROWS);
            shape
        };
        for (position, &arg) in self.args.iter().enumerate() {
            item_of.insert(arg, position);
            items.push((Action::Argument(position), Vec::new(), shape(arg, tape.shape(arg).len() > 1)));
        }
        let read = (self.first..tape.len()).flat_map(|node| tape.args(node)).chain(self.results);
        for &parameter in read.filter(|&&node| node < self.first) {
            item_of.entry(parameter).or_insert_with(|| {
                items.push((action(tape, parameter), Vec::new(), shape(parameter, false)));
                items.len() - 1
            });
        }
        for (node, number) in (self.first..).zip(&description.numbers) {
            let sources: Vec<ItemId> = tape.args(node).iter().map(|arg| item_of[arg]).collect();
            let mut action = action(tape, node);
            if let Action::Plain(primitive, details) = &mut action
                && matches!(primitive.role(), Role::Random)
            {
                shift_ordinal(details, self.ordinal.wrapping_neg());
            }
            item_of.insert(node, items.len());
            items.push((action, sources, shape(node, number & HAS_ROWS != 0)));
        }
        let results = self.results.iter().map(|result| item_of[result]).collect();
        Trace::new(items, results, tape.random.next_ordinal - self.ordinal, state, self.rows.is_some())
    }
}

#[inline(always)]
fn push_shape(key: &mut Vec<u32>, shape: &[usize], has_rows: bool) {
    key.push(shape.len() as u32 | if has_rows { HAS_ROWS } else { 0 });
    shape[has_rows.into()..].iter().for_each(|&extent| key.push(extent as u32));
}
