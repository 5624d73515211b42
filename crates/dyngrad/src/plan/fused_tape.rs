//! A tape as the planner sees it: with its fused formulas laid over it, and a primitive for each signature.

use std::ops::{Deref, DerefMut, Range};

use super::{Needs, Primitive};
use crate::base::error::Result;
use crate::base::memory::reserve;
use crate::tape::{NodeId, Operation, SignatureId, Tape};

const AS_RECORDED: u32 = u32::MAX;
const ABSORBED: u32 = u32::MAX - 1;

/// Fusion leaves the tape as it is. Here a *root* gets another signature and other arguments, with which it does the
/// work of the nodes that it has *absorbed*. Those keep their meaning, and are computed only if something asks.
///
/// [`args`](Self::args) and [`signature`](Self::signature) tell of the overlay, and those of `recorded` do not.
#[derive(Default)]
pub(crate) struct FusedTape {
    pub recorded: Tape,
    /// By node, as far as the last root: one of the two marks above, or where a root starts in `roots`.
    roles: Vec<u32>,
    /// For each root: its signature, the number of its arguments, and those.
    roots: Vec<u32>,
    /// By signature.
    primitives: Vec<Built>,
}

/// With the answers that planning wants for every node.
struct Built {
    primitive: Box<dyn Primitive>,
    needs: Needs,
    passes_gradient: bool,
    is_product: bool,
}

impl Deref for FusedTape {
    type Target = Tape;

    #[inline(always)]
    fn deref(&self) -> &Tape {
        &self.recorded
    }
}

impl DerefMut for FusedTape {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Tape {
        &mut self.recorded
    }
}

impl FusedTape {
    #[inline(always)]
    fn root(&self, node: NodeId) -> Option<&[u32]> {
        self.roles.get(node as usize).filter(|&&role| role < ABSORBED).map(|&at| &self.roots[at as usize..])
    }

    #[inline(always)]
    pub(crate) fn args(&self, node: NodeId) -> &[NodeId] {
        match self.root(node) {
            Some(root) => &root[2..][..root[1] as usize],
            None => self.recorded.args(node),
        }
    }

    #[inline(always)]
    pub(crate) fn signature(&self, node: NodeId) -> Option<SignatureId> {
        self.root(node).map_or_else(|| self.recorded.signature(node), |root| Some(root[0]))
    }

    #[inline(always)]
    pub(crate) fn is_absorbed(&self, node: NodeId) -> bool {
        self.roles.get(node as usize) == Some(&ABSORBED)
    }

    pub(crate) fn is_fused(&self) -> bool {
        !self.roots.is_empty()
    }

    /// A node's signature, if it is computed whether or not anything asks for it.
    #[inline(always)]
    pub(super) fn scheduled_signature(&self, node: NodeId) -> Option<SignatureId> {
        match self.roles.get(node as usize) {
            None | Some(&AS_RECORDED) => self.recorded.signature(node),
            Some(&ABSORBED) => None,
            Some(&at) => Some(self.roots[at as usize]),
        }
    }

    /// Such nodes in `range`, with their signatures.
    #[inline]
    pub(super) fn scheduled(&self, range: Range<NodeId>) -> impl Iterator<Item = (NodeId, SignatureId)> {
        range.filter_map(|node| Some((node, self.scheduled_signature(node)?)))
    }

    /// Has `root`, which comes after all other roots, do the work of the `absorbed` nodes too.
    pub(crate) fn fuse(
        &mut self,
        root: NodeId,
        signature: SignatureId,
        args: &[NodeId],
        absorbed: &[NodeId],
    ) -> Result<()> {
        let (at, new) = (self.roots.len(), root as usize + 1 - self.roles.len());
        if at + args.len() + 2 >= ABSORBED as usize {
            return Ok(());
        }
        reserve(&mut self.roles, new)?;
        reserve(&mut self.roots, args.len() + 2)?;
        self.roles.resize(root as usize, AS_RECORDED);
        self.roles.push(at as u32);
        self.roots.extend([signature, args.len() as u32]);
        self.roots.extend_from_slice(args);
        absorbed.iter().for_each(|&node| self.roles[node as usize] = ABSORBED);
        Ok(())
    }

    /// Takes the overlay off the nodes from `first` on.
    #[inline]
    pub(crate) fn unfuse_from(&mut self, first: NodeId) {
        if let Some(dropped) = self.roles.get(first as usize..) {
            dropped
                .iter()
                .find(|&&role| role < ABSORBED)
                .into_iter()
                .for_each(|&at| self.roots.truncate(at as usize));
            self.roles.truncate(first as usize);
        }
    }

    /// Appends the nodes that `node` has absorbed, each after its arguments.
    pub(super) fn list_absorbed(&self, node: NodeId, listed: &mut Vec<NodeId>) {
        if self.root(node).is_some() {
            self.list_between(node, self.args(node), listed);
        }
    }

    /// An input may have been absorbed too, by an earlier root.
    fn list_between(&self, node: NodeId, inputs: &[NodeId], listed: &mut Vec<NodeId>) {
        for &arg in
            self.recorded.args(node).iter().filter(|&arg| self.is_absorbed(*arg) && !inputs.contains(arg))
        {
            self.list_between(arg, inputs, listed);
            listed.push(arg);
        }
    }

    /// Gives a primitive to each signature that has none yet. Planning needs them all.
    #[inline]
    pub(crate) fn build_primitives(&mut self, build: fn(&Operation) -> Box<dyn Primitive>) {
        for signature in self.primitives.len()..self.recorded.signatures.len() {
            let primitive = build(&self.recorded.signatures[signature as SignatureId].operation);
            let (needs, passes_gradient, is_product) =
                (primitive.needs(), primitive.passes_gradient(), primitive.is_product());
            self.primitives.push(Built { primitive, needs, passes_gradient, is_product });
        }
    }

    #[inline]
    pub(crate) fn primitive(&self, signature: SignatureId) -> &dyn Primitive {
        &*self.primitives[signature as usize].primitive
    }

    /// The primitive of a batch.
    #[inline]
    pub(super) fn primitive_of(&self, batch: &[NodeId]) -> &dyn Primitive {
        self.primitive(self.signature(batch[0]).expect("batches hold computed nodes"))
    }

    #[inline]
    pub(super) fn needs(&self, signature: SignatureId) -> Needs {
        self.primitives[signature as usize].needs
    }

    #[inline]
    pub(super) fn is_product(&self, signature: SignatureId) -> bool {
        self.primitives[signature as usize].is_product
    }

    /// The arguments that a node's gradient flows to.
    #[inline]
    pub(crate) fn differentiable_args(&self, node: NodeId) -> &[NodeId] {
        let passes = |signature: SignatureId| self.primitives[signature as usize].passes_gradient;
        if self.recorded.signature(node).is_none_or(passes) { self.args(node) } else { &[] }
    }

    /// [`Signatures::trim`](crate::tape::Signatures::trim), with their primitives.
    pub(crate) fn trim_signatures(&mut self, len: usize) -> bool {
        let trimmed = self.recorded.signatures.trim(len);
        self.primitives.truncate(self.recorded.signatures.len());
        trimmed
    }

    pub(crate) fn clear(&mut self) {
        self.unfuse_from(0);
        self.recorded.clear();
        self.primitives.truncate(self.recorded.signatures.len());
    }
}
