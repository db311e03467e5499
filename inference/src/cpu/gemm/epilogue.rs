//! The last step of a GEMM, which both precisions share.

/// What a GEMM does with its result, to which the bias has been added.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Epilogue {
    /// Overwrites the output.
    Store,
    /// Adds to the output, as for a residual connection.
    Add,
}
