//! A cache with a bound on its memory.

use std::hash::Hash;

use lru::LruCache;

/// What even an empty entry is taken to cost, which also bounds their number.
const OVERHEAD: usize = 8 << 10;

/// Forgets the entries that have gone unused longest.
pub struct Bounded<K, V> {
    entries: LruCache<K, (V, usize)>,
    bytes: usize,
    limit: usize,
}

impl<K: Hash + Eq, V> Bounded<K, V> {
    pub fn new(limit: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, limit }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts as a use.
    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.0)
    }

    pub fn peek(&self, key: &K) -> Option<&V> {
        self.entries.peek(key).map(|entry| &entry.0)
    }

    /// Adds a `value` that holds `bytes`, and returns the keys that made room for it.
    pub fn put(&mut self, key: K, value: V, bytes: usize) -> Vec<K> {
        self.bytes += bytes + OVERHEAD;
        self.bytes -= self.entries.put(key, (value, bytes + OVERHEAD)).map_or(0, |replaced| replaced.1);
        let evict = || {
            let (key, (_, bytes)) = (self.bytes > self.limit).then(|| self.entries.pop_lru())??;
            self.bytes -= bytes;
            Some(key)
        };
        std::iter::from_fn(evict).collect()
    }
}
