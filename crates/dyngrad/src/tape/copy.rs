//! Copies nodes from one tape to another. Tracing, rewriting and replaying a cell all come down to this.

use smallvec::SmallVec;

use super::{Group, Kind, NodeId, Operation, Signature, SignatureId, Tape, shift_ordinal};
use crate::base::error::Result;

/// How a copy differs from its original.
pub(crate) struct Replica<'a> {
    pub args: &'a [NodeId],
    pub shape: &'a [usize],
    /// For a computed node, from [`Tape::copy_signature`].
    pub signature: Option<SignatureId>,
    /// Added to a random node's ordinal.
    pub ordinal_shift: u64,
}

impl Tape {
    /// This tape's number for the operation of a `node` of `from`, if that is computed.
    pub(crate) fn copy_signature(&mut self, from: &Self, node: NodeId, group: Group) -> Option<SignatureId> {
        let mut operation = from.operation(node)?.clone();
        if let Operation::Custom(custom) = &mut operation {
            custom.number = self.signatures.custom_number(from.signatures.custom(custom.number));
        }
        Some(self.signatures.intern_any(Signature { operation, group }))
    }

    /// Records a `node` of `from`, which must not work along edges.
    #[inline]
    pub(crate) fn copy_node(&mut self, from: &Self, node: NodeId, replica: Replica<'_>) -> Result<NodeId> {
        let (Replica { args, shape, signature, ordinal_shift }, attributes) =
            (replica, from.attributes(node));
        let dtype = from[node].dtype();
        match from[node].kind {
            Kind::Argument => self.push_argument(shape, dtype),
            Kind::Input(_) => {
                self.push_words(shape, dtype, |inputs, _| inputs.extend_from_slice(from.data(node)))
            }
            Kind::Parameter(number) => self.parameter(&from.parameters[number as usize], false),
            Kind::Table(number) => self.parameter(&from.parameters[number as usize], true),
            Kind::Reshape => self.reshape(args[0], shape),
            Kind::Slice => {
                let [axis, start] = [0, 1].map(|at| attributes[at] as usize);
                self.slice(args[0], axis, start, shape[axis])
            }
            Kind::Part(column) => self.part(args[0], column, shape),
            Kind::Computed(original) => {
                let kind = Kind::Computed(signature.expect("a computed node comes with its signature"));
                let size = self.size(shape)?.of_type(dtype);
                match from.signatures[original].operation {
                    Operation::Random(_) => {
                        let mut attributes = SmallVec::<[u32; 4]>::from_slice(attributes);
                        shift_ordinal(&mut attributes, ordinal_shift);
                        return self.push(kind, size, args, &attributes);
                    }
                    Operation::Lookup(_) if args.len() > 1 => self.want_all_entries(args[0]),
                    Operation::Lookup(_) => self.want_entries(args[0], attributes)?,
                    _ => {}
                }
                self.push(kind, size, args, attributes)
            }
        }
    }

    /// A copy of a `node` of `from` in a trace, with the same grouping by parameter.
    pub(crate) fn trace_node(
        &mut self,
        from: &Self,
        node: NodeId,
        args: &[NodeId],
        shape: &[usize],
        ordinal_shift: u64,
    ) -> Result<NodeId> {
        let group = match from.signature(node).map(|signature| from.signatures[signature].group) {
            Some(Group::Parameter(number)) => {
                Group::Parameter(self.number_of(&from.parameters[number as usize]))
            }
            other => other.unwrap_or(Group::Any),
        };
        let signature = self.copy_signature(from, node, group);
        self.copy_node(from, node, Replica { args, shape, signature, ordinal_shift })
    }
}
