//! Appends one tape to another, as if its nodes had been recorded there.

use super::append::NODES_AHEAD;
use super::node::ShapeRef;
use super::{Group, Kind, Node, NodeId, Operation, Signature, SignatureId, Tape, View, shift_ordinal};
use crate::base::error::Result;
use crate::base::memory::reserve;

/// What a signature's attributes refer to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reference {
    Nothing,
    Ordinal,
    Topology,
    Entries,
}

/// One tape that is being appended.
struct Splice<'a> {
    from: &'a Tape,
    /// By its signature, for those that have been met.
    signatures: Vec<Option<(SignatureId, Reference)>>,
    /// The number that each of its cells has on the other tape.
    cells: &'a [u32],
}

impl Tape {
    /// Appends all nodes of `from`, and sets `places` to where each went.
    /// If this fails, some may have been added.
    pub(crate) fn splice(&mut self, from: &Self, cells: &[u32], places: &mut Vec<NodeId>) -> Result<()> {
        let mut splice = Splice { from, signatures: vec![None; from.signatures.len()], cells };
        self.make_room_for(from)?;
        places.clear();
        reserve(places, from.nodes.len())?;
        let (extents, topologies) = (self.extents.len() as u32, self.topologies.len() as u32);
        self.extents.extend_from_slice(&from.extents);
        self.topologies.extend_from_slice(&from.topologies);
        // A table is told of a run of entries at once, since that takes a lock.
        let (mut table, mut entries) = (None, Vec::new());
        for (node, (old, args, attributes)) in (0..).zip(from.since(0)) {
            let (kind, reference) = match old.kind {
                Kind::Computed(own) => {
                    let (signature, reference) = splice.signature(self, own);
                    (Kind::Computed(signature), reference)
                }
                Kind::Reshape | Kind::Slice | Kind::Part(_) => (old.kind, Reference::Nothing),
                Kind::Parameter(number) | Kind::Table(number) => {
                    places.push(self.copy_parameter(from, node, number)?);
                    continue;
                }
                Kind::Input(_) | Kind::Argument => {
                    places.push(self.trace_node(from, node, &[], from.shape(node), 0)?);
                    continue;
                }
            };
            let first_word = self.words.len();
            self.prefetch(self.len() + 2 * NODES_AHEAD);
            self.words.extend(args.iter().map(|&arg| places[arg as usize]));
            self.words.extend(attributes.iter().copied());
            let (args, attributes) = self.words[first_word..].split_at_mut(args.len());
            match reference {
                Reference::Nothing => {}
                Reference::Ordinal => shift_ordinal(attributes, self.random.next_ordinal),
                Reference::Topology => attributes[0] += topologies,
                Reference::Entries if args.len() > 1 => self.want_all_entries(self.words[first_word]),
                Reference::Entries => {
                    if let Some(last) = table.replace(args[0]).filter(|&last| last != args[0]) {
                        self.want_entries(last, &entries)?;
                        entries.clear();
                    }
                    reserve(&mut entries, old.attributes as usize)?;
                    entries.extend(self.words[first_word + 1..].iter().copied());
                }
            }
            places.push(self.len());
            self.nodes.push(Node {
                kind,
                view: View { base: places[old.view.base as usize], ..old.view },
                shape: ShapeRef { first: old.shape.first + extents, ..old.shape },
                generation: self.generation(),
                first_word: first_word as u32,
                ..*old
            });
        }
        self.random.next_ordinal += from.random.next_ordinal;
        self.has_levels |= from.has_levels;
        self.has_independent_parts |= from.has_independent_parts;
        table.map_or(Ok(()), |last| self.want_entries(last, &entries))
    }
}

impl Splice<'_> {
    #[inline(always)]
    fn signature(&mut self, to: &mut Tape, own: SignatureId) -> (SignatureId, Reference) {
        self.signatures[own as usize].unwrap_or_else(|| self.add_signature(to, own))
    }

    #[cold]
    fn add_signature(&mut self, to: &mut Tape, own: SignatureId) -> (SignatureId, Reference) {
        let Signature { mut operation, group } = self.from.signatures[own].clone();
        let mut reference = Reference::Nothing;
        match &mut operation {
            Operation::Random(_) => reference = Reference::Ordinal,
            Operation::Messages(_) | Operation::EdgeSoftmax(_) => reference = Reference::Topology,
            Operation::Lookup(_) => reference = Reference::Entries,
            Operation::Custom(custom) => {
                custom.number = to.signatures.custom_number(self.from.signatures.custom(custom.number));
            }
            Operation::Scan(scan) => {
                let kinds = scan.step.iter_mut().map(|node| &mut node.kind);
                let steps =
                    kinds.filter_map(|kind| if let Kind::Computed(own) = kind { Some(own) } else { None });
                steps.chain(&mut scan.gathers).for_each(|own| *own = self.signature(to, *own).0);
            }
            _ => {}
        }
        let group = match group {
            Group::Any => Group::Any,
            Group::Parameter(number) => Group::Parameter(to.number_from(self.from, number)),
            Group::Cell { cell, site } => Group::Cell { cell: self.cells[cell as usize], site },
        };
        *self.signatures[own as usize]
            .insert((to.signatures.intern_any(Signature { operation, group }), reference))
    }
}
