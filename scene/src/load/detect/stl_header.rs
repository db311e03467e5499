//! A binary STL has no signature, so it is known by its length, which its header's count of triangles gives.

pub const HEADER_BYTES: usize = 84;
pub const RECORD_BYTES: usize = 50;

/// How long a binary file with this header should be.
pub fn declared_length(head: &[u8]) -> Option<u64> {
    let count = u32::from_le_bytes(*head.get(80..)?.first_chunk()?);
    Some(HEADER_BYTES as u64 + RECORD_BYTES as u64 * u64::from(count))
}

/// Whether a file of this `length` is a binary header and whole records, whatever its count says.
pub fn has_whole_records(head: &[u8], length: u64) -> bool {
    let is_binary = head.get(80..HEADER_BYTES).is_some_and(|count| count.contains(&0));
    is_binary && (length - HEADER_BYTES as u64).is_multiple_of(RECORD_BYTES as u64)
}
