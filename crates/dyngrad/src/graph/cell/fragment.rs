//! The nodes that one call of a function has recorded, described so that other calls can be compared with it.

use rustc_hash::FxHashMap;

use crate::base::error::Result;
use crate::base::shape::{ROWS, Shape};
use crate::rewrite::Trace;
use crate::tape::{Kind, NodeId, Nodes, Operation, Tape, shift_ordinal};

/// In a node's number: its first axis counts the call's rows.
const HAS_ROWS: u32 = 1 << 31;
/// In place of a number. The parameter's id follows.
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
    /// In a portable key: the operation of each computed node.
    pub operations: Vec<Operation>,
}

impl Fragment<'_> {
    /// Appends the key. It holds within one graph, unless it is `PORTABLE`.
    #[inline]
    pub(super) fn describe<const PORTABLE: bool>(&self, description: &mut Description) {
        // Taken, so that their lengths can stay in registers.
        let (mut key, mut numbers) =
            (std::mem::take(&mut description.key), std::mem::take(&mut description.numbers));
        let (tape, mut next) = (self.tape, self.args.len() as u32);
        numbers.clear();
        for &arg in self.args {
            let node = &tape[arg];
            key.extend_from_slice(&[node.rank() | (node.dtype() as u32) << 8, node.width]);
            if node.rank() > 2 {
                push_shape(&mut key, tape.shape(arg), true);
            }
        }
        for (id, (node, args, attributes)) in (self.first..).zip(tape.since(self.first)) {
            let (tag, setting) = match node.kind {
                Kind::Parameter(_) | Kind::Table(_) => {
                    numbers.push(PARAMETER);
                    continue;
                }
                Kind::Computed(_) if PORTABLE => (0, 0),
                Kind::Computed(signature) => (0, signature),
                Kind::Reshape => (1, 0),
                Kind::Slice => (2, 0),
                _ => (3, 0),
            };
            let (start, mut rows) = (key.len(), 0);
            key.extend_from_slice(&[
                tag | node.rank() << 2 | (node.dtype() as u32) << 7 | (args.len() as u32) << 8,
                setting,
                attributes.len() as u32,
                node.width,
            ]);
            for &arg in args {
                rows |= self.push_reference(&mut key, &numbers, arg) & HAS_ROWS;
            }
            attributes.iter().for_each(|&word| key.push(word));
            if args.is_empty() {
                rows = self.push_source(&mut key, id);
            }
            if PORTABLE {
                description.operations.extend(self.portable_operation(&mut key, id));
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
        (description.key, description.numbers) = (key, numbers);
    }

    /// For data or a draw, whose attributes end the key so far. Returns whether it may have rows.
    #[inline]
    fn push_source(&self, key: &mut Vec<u32>, node: NodeId) -> u32 {
        let tape = self.tape;
        key.extend(tape.data(node).iter().map(|value| value.to_bits()));
        if !tape.is_random(node) {
            return 0;
        }
        let start = key.len() - tape.attributes(node).len();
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

    /// A user's operation is known by its address, since its number holds only on this tape.
    fn portable_operation(&self, key: &mut Vec<u32>, node: NodeId) -> Option<Operation> {
        let mut operation = self.tape.operation(node)?.clone();
        if let Operation::Custom(custom) = &mut operation {
            let own = self.tape.signatures.custom(std::mem::take(&mut custom.number));
            key.extend(address_words(own.address()));
        }
        Some(operation)
    }

    /// The fragment for any number of rows. `is_state` says which arguments are results of earlier calls.
    pub(super) fn trace(&self, description: &Description, is_state: &[bool]) -> Result<Trace> {
        let (from, mut tape, mut copies) = (self.tape, Tape::trace(), FxHashMap::default());
        let shape = |node: NodeId, has_rows: bool| {
            let mut shape = Shape::from_slice(from.shape(node));
            shape.iter_mut().take(has_rows.into()).for_each(|rows| *rows = ROWS);
            shape
        };
        for &arg in self.args {
            copies.insert(arg, tape.push_argument(&shape(arg, from[arg].rank() > 1), from[arg].dtype())?);
        }
        let read = (self.first..from.len()).flat_map(|node| from.args(node)).chain(self.results);
        for &parameter in read.filter(|&&node| node < self.first && !self.args.contains(&node)) {
            copies.insert(parameter, tape.trace_node(from, parameter, &[], from.shape(parameter), 0)?);
        }
        for (node, number) in (self.first..).zip(&description.numbers) {
            let args: Nodes = from.args(node).iter().map(|arg| copies[arg]).collect();
            let shape = shape(node, number & HAS_ROWS != 0);
            copies.insert(node, tape.trace_node(from, node, &args, &shape, self.ordinal.wrapping_neg())?);
        }
        tape.random.next_ordinal = from.random.next_ordinal - self.ordinal;
        let results = self.results.iter().map(|result| copies[result]).collect();
        Ok(Trace { tape, results, is_state: is_state.into() })
    }
}

#[inline(always)]
fn push_shape(key: &mut Vec<u32>, shape: &[usize], has_rows: bool) {
    key.push(shape.len() as u32 | if has_rows { HAS_ROWS } else { 0 });
    shape[has_rows.into()..].iter().for_each(|&extent| key.push(extent as u32));
}

/// An address as part of a key.
#[inline]
pub(super) fn address_words(address: usize) -> [u32; 2] {
    [address as u32, (address as u64 >> 32) as u32]
}
