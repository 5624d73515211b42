//! Numbers for signatures. Nodes batch together exactly when their signatures are equal.

use std::hash::BuildHasher;
use std::ops::Index;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::operations::Key;
use super::{Callbacks, Operation};

pub(crate) type SignatureId = u32;

/// Signatures outlive their nodes, to serve the next graph or the next branch of a search, up to about this many.
const MOST_UNUSED: usize = 256;
const RECENT: usize = 256;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    pub operation: Operation,
    pub group: Group,
}

/// Keeps nodes of one operation in separate batches. It changes the schedule, and never a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Group {
    Any,
    /// The nodes that read the parameter with this number.
    Parameter(u32),
    /// The nodes from one site in one compiled cell. Two layers with the same equations would otherwise look like
    /// one recurrence.
    Cell {
        cell: u32,
        site: u32,
    },
}

#[derive(Default)]
pub(crate) struct Signatures {
    list: Vec<Signature>,
    ids: FxHashMap<Signature, SignatureId>,
    /// By hash: the last signature that had it. It may have been dropped since.
    recent: Vec<SignatureId>,
    /// Users' operations, in the order of their first signatures, and their numbers by address.
    customs: Vec<Arc<dyn Callbacks>>,
    custom_numbers: FxHashMap<usize, u32>,
}

impl Signatures {
    pub(crate) fn len(&self) -> usize {
        self.list.len()
    }

    /// Where this is inlined the kind of key is known, so a repeated one takes a few instructions.
    #[inline(always)]
    pub(crate) fn intern<K: Key>(&mut self, key: K, group: Group) -> SignatureId {
        let place = FxBuildHasher.hash_one((K::TAG, &key, group)) as usize % RECENT;
        if let Some(&id) = self.recent.get(place)
            && let Some(known) = self.list.get(id as usize)
            && key.is(&known.operation)
            && known.group == group
        {
            return id;
        }
        let id = self.intern_any(Signature { operation: key.into(), group });
        self.recent.resize(RECENT, 0);
        self.recent[place] = id;
        id
    }

    #[inline(never)]
    pub(crate) fn intern_any(&mut self, signature: Signature) -> SignatureId {
        *self.ids.entry(signature).or_insert_with_key(|signature| {
            self.list.push(signature.clone());
            self.list.len() as SignatureId - 1
        })
    }

    pub(crate) fn has_custom(&self) -> bool {
        !self.customs.is_empty()
    }

    pub(crate) fn custom(&self, number: u32) -> &Arc<dyn Callbacks> {
        &self.customs[number as usize]
    }

    /// The number for a user's operation. A signature that uses it must be interned next.
    pub(crate) fn custom_number(&mut self, operation: &Arc<dyn Callbacks>) -> u32 {
        *self.custom_numbers.entry(operation.address()).or_insert_with(|| {
            self.customs.push(Arc::clone(operation));
            self.customs.len() as u32 - 1
        })
    }

    /// For a tape without nodes. Signatures are kept for the next graph, unless they hold on to a user's operation.
    pub(super) fn clear(&mut self) {
        if self.has_custom() {
            *self = Self::default();
        }
        self.trim(0);
    }

    /// Forgets all but the first `len` signatures if the others have piled up, and says whether it did.
    /// No node may be left that uses them.
    pub(crate) fn trim(&mut self, len: usize) -> bool {
        if self.len() <= 2 * len + MOST_UNUSED {
            return false;
        }
        self.ids.retain(|_, &mut id| (id as usize) < len);
        self.list.truncate(len);
        let numbers = self.list.iter().filter_map(|signature| match &signature.operation {
            Operation::Custom(custom) => Some(custom.number + 1),
            _ => None,
        });
        let count = numbers.max().unwrap_or(0);
        self.customs.truncate(count as usize);
        self.custom_numbers.retain(|_, &mut number| number < count);
        true
    }
}

impl Index<SignatureId> for Signatures {
    type Output = Signature;

    #[inline]
    fn index(&self, id: SignatureId) -> &Signature {
        &self.list[id as usize]
    }
}
