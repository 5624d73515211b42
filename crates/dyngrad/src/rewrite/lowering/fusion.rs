//! Finds the nodes that need no value of their own.
//!
//! A node whose only reader is elementwise and of its shape is *absorbed* into that reader, so each *root* computes a
//! tree of operations in one pass. A product absorbs the transpose of its weights, which its kernel can read as they lie.
//! A stack absorbs its parts if they are all one function, so a loop that fills a list costs one node.
//! Readers are counted among the recorded nodes, so that a line of a program fuses alike whether or not it is repeated.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::Entry;
use crate::base::lists::position_in;
use crate::rewrite::formula::FormulaBuilder;
use crate::rewrite::in_place::{columns_under, read_in_place};
use crate::tape::operations::{GatherRows, Product, Stacked};
use crate::tape::{Group, Kind, NodeId, Operation, Signature, SignatureId, Tape};

/// The most nodes in one tree.
const LARGEST_TREE: u8 = 32;
/// In a tree's key: an argument that is a member.
const MEMBER: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Fusion {
    first: NodeId,
    /// By new node.
    uses: Vec<Use>,
    /// By signature, for those that have been met.
    roles: Vec<Option<Role>>,
    /// The last comes first.
    trees: Vec<Tree>,
    /// Those of all trees.
    args: Vec<NodeId>,
    forms: Vec<Form>,
    /// By a tree's key: its place among the forms.
    numbers: FxHashMap<Box<[u32]>, u32>,
    key: Vec<u32>,
    members: Vec<NodeId>,
    inputs: Vec<NodeId>,
    builder: FormulaBuilder,
}

#[derive(Clone, Copy)]
struct Use {
    role: Role,
    readers: Readers,
    /// The nodes in its tree, or more.
    size: u8,
    /// For an original: whether it or a duplicate is lowered even if nothing asks for it.
    is_needed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Elementwise,
    MatrixTranspose,
    Product,
    Stack,
    View,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Readers {
    None,
    /// One, which absorbs the node.
    Absorbing,
    Other,
}

struct Tree {
    root: NodeId,
    form: u32,
    args: Range<usize>,
}

/// What trees that batch together have in common.
struct Form {
    operation: Signature,
    floats: usize,
    /// If fusing them is worth it.
    signature: Option<SignatureId>,
}

/// The role of a signature's nodes, if their shapes allow. What a cell has left unfused stays so.
#[inline(never)]
fn role_of(signature: &Signature) -> Role {
    match signature {
        Signature { operation: Operation::Transpose(_), .. } => Role::MatrixTranspose,
        Signature { operation: Operation::Product(_), group: Group::Any } => Role::Product,
        Signature { operation: Operation::GatherRows(_), .. } => Role::Stack,
        Signature { operation, group: Group::Any } if operation.fusable().is_some() => Role::Elementwise,
        _ => Role::Other,
    }
}

impl Fusion {
    /// Fuses the new `nodes`, where a formula covers at least `least` floats. One that `is_wanted`, given its
    /// reader, keeps its value.
    pub(super) fn fuse(
        &mut self,
        tape: &mut Tape,
        nodes: Range<NodeId>,
        entries: &[Entry],
        is_kept: impl Fn(NodeId) -> bool + Copy,
        least: usize,
        is_wanted: impl Fn(&Tape, NodeId, NodeId) -> bool,
    ) {
        self.first = nodes.start;
        let is_worth_it = self.count_readers(tape, nodes.clone(), is_kept, is_wanted) >= least;
        self.trees.clear();
        self.args.clear();
        self.numbers.clear();
        self.forms.clear();
        for node in nodes.rev().filter(|&node| is_kept(node)) {
            let Use { role, readers, size, .. } = *self.use_of(node);
            let original = entries[node as usize].original;
            // A view that nothing has read yet tells the planner to keep its rows.
            let is_needed =
                if role == Role::View { readers == Readers::None } else { readers != Readers::Absorbing };
            let own = self.use_of(original);
            own.is_needed |= is_needed;
            if size > 1 && original == node && own.is_needed {
                match role {
                    Role::Stack => self.add_stack(tape, node),
                    _ if is_worth_it => self.add_tree(tape, node, role),
                    _ => {}
                }
            }
        }
        for form in self.forms.iter_mut().filter(|form| form.floats >= least) {
            form.signature = Some(tape.signatures.intern_any(form.operation.clone()));
        }
    }

    #[inline(always)]
    fn use_of(&mut self, node: NodeId) -> &mut Use {
        &mut self.uses[(node - self.first) as usize]
    }

    #[inline(always)]
    pub(super) fn is_needed(&self, node: NodeId) -> bool {
        self.uses[(node - self.first) as usize].is_needed
    }

    /// The signature and arguments of `node`, if it is a root. Needed nodes must ask in order.
    #[inline(always)]
    pub(super) fn next_root(&mut self, node: NodeId) -> Option<(SignatureId, &[NodeId])> {
        let Tree { form, args, .. } = self.trees.pop_if(|tree| tree.root == node)?;
        Some((self.forms[form as usize].signature?, &self.args[args]))
    }

    /// Returns the floats of the nodes that could take part.
    #[inline(never)]
    fn count_readers(
        &mut self,
        tape: &Tape,
        nodes: Range<NodeId>,
        is_kept: impl Fn(NodeId) -> bool,
        is_wanted: impl Fn(&Tape, NodeId, NodeId) -> bool,
    ) -> usize {
        // Taken, so that their lengths can stay in registers.
        let (mut floats, mut uses, mut roles) =
            (0, std::mem::take(&mut self.uses), std::mem::take(&mut self.roles));
        roles.clear();
        roles.resize(tape.signatures.len(), None);
        uses.clear();
        uses.reserve(nodes.len());
        for (node, (record, args, attributes)) in nodes.clone().zip(tape.since(nodes.start)) {
            let role = match record.kind {
                Kind::Computed(own) => {
                    match *roles[own as usize].get_or_insert_with(|| role_of(&tape.signatures[own])) {
                        Role::MatrixTranspose if record.rank() != 2 => Role::Other,
                        Role::Stack if attributes != [GatherRows::INTERLEAVE, 0] => Role::Other,
                        role => role,
                    }
                }
                Kind::Reshape | Kind::Slice | Kind::Part(_) => Role::View,
                _ => Role::Other,
            };
            let (mut size, args) = (1, if is_kept(node) { args } else { &[] });
            for (position, &arg) in args.iter().enumerate() {
                let Some(source) = uses.get_mut(arg.wrapping_sub(nodes.start) as usize) else { continue };
                let joins = source.readers == Readers::None
                    && match (role, source.role) {
                        (Role::Elementwise, Role::Elementwise) => {
                            size + source.size <= LARGEST_TREE && tape.same_shape(arg, node)
                        }
                        (Role::Stack, Role::Elementwise) => true,
                        (Role::Product, Role::MatrixTranspose) => position == 1,
                        _ => false,
                    }
                    && !is_wanted(tape, arg, node);
                source.readers = if joins { Readers::Absorbing } else { Readers::Other };
                size = size.saturating_add(if joins { source.size } else { 0 });
            }
            let may_go = matches!(role, Role::Elementwise | Role::MatrixTranspose);
            floats += if may_go { record.len() as usize } else { 0 };
            uses.push(Use { role, readers: Readers::None, size, is_needed: false });
        }
        (self.uses, self.roles) = (uses, roles);
        floats
    }

    #[inline(always)]
    fn is_absorbed(&self, node: NodeId) -> bool {
        self.uses
            .get(node.wrapping_sub(self.first) as usize)
            .is_some_and(|own| own.readers == Readers::Absorbing)
    }

    /// Lists `node` after all that it absorbs, and describes them in the key.
    fn list(&mut self, tape: &Tape, node: NodeId) {
        let args = tape.args(node);
        for &arg in args {
            if self.is_absorbed(arg) {
                self.list(tape, arg);
            }
        }
        for &arg in args {
            if self.is_absorbed(arg) {
                self.key.push(MEMBER);
            } else {
                let (source, column) = columns_under(tape, arg, |_| true);
                self.key.extend([position_in(&mut self.inputs, source) as u32, column]);
            }
        }
        self.key.extend(tape.signature(node));
        self.members.push(node);
    }

    #[inline(never)]
    fn add_tree(&mut self, tape: &Tape, root: NodeId, role: Role) {
        self.key.clear();
        self.members.clear();
        self.inputs.clear();
        if role == Role::Elementwise {
            self.list(tape, root);
        } else if let weights = tape.args(root)[1]
            && self.is_absorbed(weights)
        {
            self.members.extend([weights, root]);
            self.inputs.extend_from_slice(tape.args(root));
            self.inputs[1] = tape.args(weights)[0];
            let number =
                if let Group::Parameter(number) = tape.group_of(self.inputs[1]) { number } else { MEMBER };
            self.key.extend([number].into_iter().chain(tape.signature(root)));
        }
        if self.members.len() < 2 {
            return;
        }
        self.push_tree(tape, root, tape[self.members[0]].len());
    }

    #[inline(never)]
    fn add_stack(&mut self, tape: &Tape, root: NodeId) {
        let (parts, first) = (tape.args(root), &tape[tape.args(root)[0]]);
        self.inputs.clear();
        for &part in parts {
            let (own, args) = (&tape[part], tape.args(part));
            let is_alone = |size| size == 1 || !args.iter().any(|&arg| self.is_absorbed(arg));
            if !(self.is_absorbed(part)
                && (own.kind, own.rows) == (first.kind, 1)
                && is_alone(self.uses[(part - self.first) as usize].size))
            {
                // They keep their values, and whatever they have absorbed.
                let first = self.first;
                return parts
                    .iter()
                    .filter(|&&part| part >= first)
                    .for_each(|&part| self.use_of(part).readers = Readers::Other);
            }
            self.inputs.extend(args.iter().copied());
        }
        self.key.clear();
        self.key.extend(tape.signature(parts[0]));
        self.push_tree(tape, root, tape[root].len());
    }

    /// Its form is in `key`, and its arguments are the `inputs`.
    fn push_tree(&mut self, tape: &Tape, root: NodeId, floats: u32) {
        let form = self.numbers.get(&self.key[..]).copied().unwrap_or_else(|| self.add_form(tape, root));
        self.forms[form as usize].floats += floats as usize;
        self.trees.push(Tree { root, form, args: self.args.len()..self.args.len() + self.inputs.len() });
        self.args.extend_from_slice(&self.inputs);
    }

    #[cold]
    fn add_form(&mut self, tape: &Tape, root: NodeId) -> u32 {
        let operation = if let Some(&Operation::Product(product)) = tape.operation(root) {
            Signature {
                operation: Product { transposed: !product.transposed, ..product }.into(),
                group: tape.group_of(self.inputs[1]),
            }
        } else if let Some(Operation::GatherRows(_)) = tape.operation(root) {
            let parts = tape.operation(tape.args(root)[0]).expect("the parts are computed").clone();
            Signature { operation: Stacked(Box::new(parts)).into(), group: Group::Any }
        } else {
            // Constants stay nodes, so that trees which differ only in them batch together.
            self.builder.build(tape, &self.members, &[root], |_| None);
            let FormulaBuilder { fused, args, .. } = &mut self.builder;
            let sources = fused.inputs.iter_mut().map(|input| &mut input.source);
            read_in_place(tape, sources, args, &mut self.inputs, |_| true);
            Signature { operation: fused.clone().into(), group: Group::Any }
        };
        self.forms.push(Form { operation, floats: 0, signature: None });
        self.numbers.insert(self.key[..].into(), self.forms.len() as u32 - 1);
        self.forms.len() as u32 - 1
    }
}
