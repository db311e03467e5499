//! Ask/tell search strategies over camera poses.
