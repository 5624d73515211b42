//! The nodes that one call of a function has recorded, described so that other calls can be compared with it.

use rustc_hash::FxHashMap;

use super::trace::{Action, ItemId, ROWS, Trace, action};
use crate::graph::{Kind, NodeId, Tape};
use crate::ops::{Role, address_words, shift_ordinal};
use crate::shape::Shape;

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
        let (tape, Description { key, numbers, has_parameters }) = (self.tape, description);
        numbers.clear();
        *has_parameters = false;
        self.args.iter().for_each(|&arg| push_shape(key, tape.shape(arg), tape.shape(arg).len() > 1));
        let mut next = self.args.len() as u32;
        for node in self.first..tape.len() {
            let (args, details, mut rows) = (tape.args(node), tape.details(node), 0);
            let (tag, setting) = match tape[node].kind {
                Kind::Parameter(_) | Kind::Table(_) => {
                    *has_parameters = true;
                    numbers.push(PARAMETER);
                    continue;
                }
                Kind::Computed(signature) if PORTABLE => (0, tape.signatures.key(signature).len() as u32),
                Kind::Computed(signature) => (0, signature),
                Kind::Reshape => (1, 0),
                Kind::Slice => (2, 0),
                _ => (3, 0),
            };
            key.extend([tag | (args.len() as u32) << 2, setting, details.len() as u32]);
            for &arg in args {
                let number = self.push_reference(key, numbers, arg);
                (rows, *has_parameters) = (rows | number & HAS_ROWS, *has_parameters || number == TABLE);
            }
            details.iter().for_each(|&word| key.push(word));
            match tape[node].kind {
                Kind::Input(first) => {
                    let data = &tape.inputs[first as usize..][..tape[node].len() as usize];
                    key.extend(data.iter().map(|value| value.to_bits()));
                }
                Kind::Computed(signature) => {
                    if args.is_empty() && matches!(tape.signatures[signature].role(), Role::Random) {
                        let start = key.len() - details.len();
                        shift_ordinal(&mut key[start..], self.ordinal.wrapping_neg());
                        rows = HAS_ROWS;
                    }
                    if PORTABLE {
                        key.extend_from_slice(tape.signatures.key(signature));
                    }
                }
                _ => {}
            }
            let shape = tape.shape(node);
            let has_rows = rows != 0 && self.rows.is_some() && shape.first() == self.rows.as_ref();
            push_shape(key, shape, has_rows);
            numbers.push(if has_rows { next | HAS_ROWS } else { next });
            next += 1;
        }
        self.results.iter().for_each(|&result| _ = self.push_reference(key, numbers, result));
    }

    /// Returns the node's number.
    #[inline(always)]
    fn push_reference(&self, key: &mut Vec<u32>, numbers: &[u32], node: NodeId) -> u32 {
        let number = match node.checked_sub(self.first) {
            Some(position) => numbers[position as usize],
            None => self.args.iter().position(|&arg| arg == node).map_or(PARAMETER, |position| {
                position as u32 | if self.tape.shape(node).len() > 1 { HAS_ROWS } else { 0 }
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
        key.extend([number, low, high]);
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
