//! Interns signatures. Nodes batch together exactly when their keys are equal, word for word.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Needs, Operation, Primitive, Role};

pub(crate) type SignatureId = u32;

/// Signatures outlive their nodes, to serve the next graph or the next branch of a search, up to about this many.
const MOST_UNUSED: usize = 256;

const SHORT_KEY: usize = 6;
const RECENT_BITS: u32 = 8;

/// The first word of a key.
#[derive(Clone, Copy)]
pub(crate) enum Family {
    Unary,
    Binary,
    /// Elementwise nodes that were fused outside a cell.
    Fused,
    Product,
    JoinColumns,
    GatherRows,
    SumRows,
    SumColumns,
    Softmax,
    Lookup,
    Random,
    Transpose,
    Lanes,
    Attention,
    Messages,
    EdgeSoftmax,
    Track,
    Custom,
    /// A primitive in a compiled cell, which is known by its address.
    Compiled,
    /// A product in a compiled cell, which is known by its layout and its parameters.
    CompiledProduct,
}

/// An address as part of a key.
#[inline]
pub(crate) fn address_words(address: usize) -> [u32; 2] {
    [address as u32, (address as u64 >> 32) as u32]
}

#[derive(Default)]
pub(crate) struct Signatures {
    ids: FxHashMap<Box<[u32]>, SignatureId>,
    /// The last short key, padded, with each hash.
    recent: Vec<([u32; SHORT_KEY], SignatureId)>,
    keys: Vec<Box<[u32]>>,
    primitives: Vec<Arc<dyn Primitive>>,
    traits: Vec<Traits>,
    has_custom: bool,
}

/// What planning asks of every node.
struct Traits {
    passes_gradient: bool,
    is_product: bool,
    fusable: Option<Operation>,
    is_fused: bool,
    needs: Needs,
}

impl Signatures {
    pub(crate) fn len(&self) -> usize {
        self.primitives.len()
    }

    pub(crate) fn has_custom(&self) -> bool {
        self.has_custom
    }

    pub(crate) fn key(&self, id: SignatureId) -> &[u32] {
        &self.keys[id as usize]
    }

    #[inline]
    pub(crate) fn passes_gradient(&self, id: SignatureId) -> bool {
        self.traits[id as usize].passes_gradient
    }

    #[inline]
    pub(crate) fn is_product(&self, id: SignatureId) -> bool {
        self.traits[id as usize].is_product
    }

    /// The function of a node's arguments, if it is one elementwise operation that has a gradient.
    #[inline]
    pub(crate) fn fusable(&self, id: SignatureId) -> Option<Operation> {
        self.traits[id as usize].fusable
    }

    #[inline]
    pub(crate) fn is_fused(&self, id: SignatureId) -> bool {
        self.traits[id as usize].is_fused
    }

    #[inline]
    pub(crate) fn needs(&self, id: SignatureId) -> Needs {
        self.traits[id as usize].needs
    }

    pub(crate) fn find(&self, key: &[u32]) -> Option<SignatureId> {
        self.ids.get(key).copied()
    }

    /// The signature for `key`. Only a new key calls `make`.
    #[inline(always)]
    pub(crate) fn intern<P: Primitive + 'static>(
        &mut self,
        key: &[u32],
        make: impl FnOnce() -> P,
    ) -> SignatureId {
        if key.len() > SHORT_KEY {
            return self.find_or_insert(key, make);
        }
        // Most keys are short, and of a length that is known where this is inlined, so this takes a few instructions.
        let mut padded = [u32::MAX; SHORT_KEY];
        padded[..key.len()].copy_from_slice(key);
        let hash = key.iter().fold(0u32, |hash, word| hash.wrapping_mul(31).wrapping_add(*word));
        let place = (hash.wrapping_mul(0x9e37_79b9) >> (u32::BITS - RECENT_BITS)) as usize;
        match self.recent.get(place) {
            Some(&(known, id)) if known == padded => id,
            _ => {
                let id = self.find_or_insert(key, make);
                self.recent.resize(1 << RECENT_BITS, ([u32::MAX; SHORT_KEY], 0));
                self.recent[place] = (padded, id);
                id
            }
        }
    }

    #[inline(never)]
    fn find_or_insert<P: Primitive + 'static>(
        &mut self,
        key: &[u32],
        make: impl FnOnce() -> P,
    ) -> SignatureId {
        self.find(key).unwrap_or_else(|| self.insert(key, Arc::new(make())))
    }

    /// The signature for a compiled primitive. Without a `key` it is known by its address, which the table keeps alive.
    pub(crate) fn adopt(&mut self, primitive: &Arc<dyn Primitive>, key: Option<&[u32]>) -> SignatureId {
        let [low, high] = address_words(Arc::as_ptr(primitive).addr());
        let own = [Family::Compiled as u32, low, high];
        let key = key.unwrap_or(&own);
        self.ids.get(key).copied().unwrap_or_else(|| self.insert(key, Arc::clone(primitive)))
    }

    #[cold]
    fn insert(&mut self, key: &[u32], primitive: Arc<dyn Primitive>) -> SignatureId {
        let id = self.primitives.len() as SignatureId;
        let is = |family: Family| key[0] == family as u32;
        let fusable = match primitive.role() {
            Role::Map(map) if is(Family::Unary) || is(Family::Binary) => map.formula.lines.last().copied(),
            _ => None,
        };
        self.traits.push(Traits {
            passes_gradient: primitive.passes_gradient(),
            is_product: primitive.is_product(),
            fusable: fusable.filter(|operation| operation.has_gradient()),
            is_fused: is(Family::Fused),
            needs: primitive.needs(),
        });
        self.has_custom |= is(Family::Custom);
        self.primitives.push(primitive);
        self.keys.push(key.into());
        self.ids.insert(key.into(), id);
        id
    }

    /// For a tape without nodes. Signatures are kept for the next graph, unless they hold on to a user's operation.
    pub(crate) fn clear(&mut self) {
        if self.has_custom {
            *self = Self::default();
        }
        self.trim(0);
    }

    /// Forgets all but the first `len` signatures if the others have piled up, and says whether it did.
    /// No node may be left that uses them.
    pub(crate) fn trim(&mut self, len: usize) -> bool {
        let piled_up = self.len() > 2 * len + MOST_UNUSED;
        if piled_up {
            self.ids.retain(|_, &mut id| (id as usize) < len);
            self.recent.clear();
            self.keys.truncate(len);
            self.primitives.truncate(len);
            self.traits.truncate(len);
        }
        piled_up
    }
}

impl Index<SignatureId> for Signatures {
    type Output = Arc<dyn Primitive>;

    #[inline]
    fn index(&self, id: SignatureId) -> &Self::Output {
        &self.primitives[id as usize]
    }
}
