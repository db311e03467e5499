//! The C ABI, as an engine meets it: installed outside the checkout, and called from C and C++.

mod header;
mod installed;
mod programs;
mod same_shots;
