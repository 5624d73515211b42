//! The stream that samplers and walks take their seeds from, since DGL gives them none.

use std::hash::{BuildHasher, RandomState};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use dyngrad_kernels::RandomKey;

use crate::abi::at_fork;

static SEED: AtomicU64 = AtomicU64::new(0);
/// The numbers of seeds drawn and of children forked, since the stream began.
static DRAWS: AtomicU64 = AtomicU64::new(0);
static FORKS: AtomicU64 = AtomicU64::new(0);

/// Begins the stream of `seed`.
pub(crate) fn set(seed: i64) {
    prepare();
    begin(seed.cast_unsigned());
}

pub(crate) fn next() -> u64 {
    prepare();
    derived(0, DRAWS.fetch_add(1, Relaxed))
}

fn prepare() {
    static PREPARED: Once = Once::new();
    PREPARED.call_once(|| {
        // A forked child may have its parent's `RandomState`.
        begin(RandomState::new().hash_one((std::process::id(), SystemTime::now())));
        at_fork(count_fork, None, branch_off);
    });
}

fn begin(seed: u64) {
    SEED.store(seed, Relaxed);
    DRAWS.store(0, Relaxed);
    FORKS.store(0, Relaxed);
}

fn derived(stream: u64, ordinal: u64) -> u64 {
    let key = RandomKey::new(SEED.load(Relaxed), stream, ordinal);
    u64::from(key.bits(0)) << 32 | u64::from(key.bits(1))
}

extern "C" fn count_fork() {
    FORKS.fetch_add(1, Relaxed);
}

/// A child's stream follows from its parent's and from its place among the children, so a seeded program repeats.
extern "C" fn branch_off() {
    begin(derived(FORKS.load(Relaxed), DRAWS.load(Relaxed)));
}
