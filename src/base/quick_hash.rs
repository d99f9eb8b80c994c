//! A hash for telling whether something changed; never stored beyond a cache.

use std::hash::{DefaultHasher, Hasher as _};

pub fn quick_hash(value: impl std::hash::Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
