//! The tape that is planned, and a primitive for each signature.

use std::ops::{Deref, DerefMut};

use super::{Needs, Primitive};
use crate::tape::{NodeId, Operation, SignatureId, Signatures, Tape};

/// The recorded nodes without their duplicates, fused, and batch after batch. So planning goes through memory in
/// order, however the program has mixed its examples.
///
/// Shapes, signatures and parameters are the recorded tape's, and are here only [`with_tables`](Self::with_tables).
#[derive(Default)]
pub(crate) struct LoweredTape {
    tape: Tape,
    pub primitives: Primitives,
}

/// By signature.
#[derive(Default)]
pub(crate) struct Primitives(Vec<Built>);

/// With the answers that planning wants for every node.
struct Built {
    primitive: Box<dyn Primitive>,
    needs: Needs,
    passes_gradient: bool,
    is_product: bool,
}

impl Deref for LoweredTape {
    type Target = Tape;

    #[inline(always)]
    fn deref(&self) -> &Tape {
        &self.tape
    }
}

impl DerefMut for LoweredTape {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Tape {
        &mut self.tape
    }
}

impl LoweredTape {
    /// Borrows the tables of the `recorded` tape while `work` runs.
    pub(crate) fn with_tables<T>(&mut self, recorded: &mut Tape, work: impl FnOnce(&mut Self) -> T) -> T {
        struct Borrowed<'a>(&'a mut LoweredTape, &'a mut Tape);
        impl Drop for Borrowed<'_> {
            fn drop(&mut self) {
                self.0.tape.swap_tables(self.1);
            }
        }
        self.tape.swap_tables(recorded);
        work(Borrowed(self, recorded).0)
    }

    /// The primitive of a batch.
    #[inline]
    pub(super) fn primitive_of(&self, batch: &[NodeId]) -> &dyn Primitive {
        self.primitives.get(self.signature(batch[0]).expect("batches hold computed nodes"))
    }

    /// The arguments that a node's gradient flows to.
    #[inline]
    pub(super) fn differentiable_args(&self, node: NodeId) -> &[NodeId] {
        self.primitives.differentiable_args(self, node)
    }
}

impl Primitives {
    /// Gives a primitive to each signature that has none yet.
    #[inline]
    pub(crate) fn build(&mut self, signatures: &Signatures, build: fn(&Operation) -> Box<dyn Primitive>) {
        for signature in self.0.len()..signatures.len() {
            let operation = &signatures[signature as SignatureId].operation;
            let primitive = build(operation);
            let (needs, passes_gradient, is_product) =
                (primitive.needs(), operation.passes_gradient(), primitive.is_product());
            self.0.push(Built { primitive, needs, passes_gradient, is_product });
        }
    }

    /// Drops those of signatures that are gone.
    pub(crate) fn trim(&mut self, signatures: &Signatures) {
        self.0.truncate(signatures.len());
    }

    #[inline]
    pub(crate) fn get(&self, signature: SignatureId) -> &dyn Primitive {
        &*self.0[signature as usize].primitive
    }

    #[inline]
    pub(crate) fn needs(&self, signature: SignatureId) -> Needs {
        self.0[signature as usize].needs
    }

    #[inline]
    pub(crate) fn is_product(&self, signature: SignatureId) -> bool {
        self.0[signature as usize].is_product
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The arguments that the gradient of a node on `tape` flows to.
    #[inline]
    pub(crate) fn differentiable_args<'a>(&self, tape: &'a Tape, node: NodeId) -> &'a [NodeId] {
        let passes = |signature: SignatureId| self.0[signature as usize].passes_gradient;
        if tape.signature(node).is_none_or(passes) { tape.args(node) } else { &[] }
    }
}
