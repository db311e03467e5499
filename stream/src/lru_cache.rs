//! A least-recently-used cache with a bound on its memory.

use std::hash::Hash;

use lru::LruCache;

/// What even an empty entry is taken to cost, which also bounds their number.
const ENTRY_OVERHEAD_BYTES: usize = 8 << 10;

struct Entry<V> {
    value: V,
    bytes: usize,
}

/// Evicts the entries that have gone unused longest.
pub struct SizedLruCache<K, V> {
    entries: LruCache<K, Entry<V>>,
    bytes: usize,
    max_bytes: usize,
}

impl<K: Hash + Eq, V> SizedLruCache<K, V> {
    pub fn new(max_bytes: usize) -> Self {
        Self { entries: LruCache::unbounded(), bytes: 0, max_bytes }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Counts as a use.
    pub fn get(&mut self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.value)
    }

    pub fn peek(&self, key: &K) -> Option<&V> {
        self.entries.peek(key).map(|entry| &entry.value)
    }

    /// Adds a `value` that holds `bytes`, and returns the keys that made room for it.
    pub fn put(&mut self, key: K, value: V, bytes: usize) -> Vec<K> {
        let bytes = bytes + ENTRY_OVERHEAD_BYTES;
        self.bytes += bytes;
        self.bytes -= self.entries.put(key, Entry { value, bytes }).map_or(0, |replaced| replaced.bytes);

        let mut evicted = Vec::new();
        while self.bytes > self.max_bytes
            && let Some((key, entry)) = self.entries.pop_lru()
        {
            self.bytes -= entry.bytes;
            evicted.push(key);
        }
        evicted
    }
}
