//! Understands an upload before it is searched: world or object, which way is up, and which side is its front.

pub mod decide;
pub mod decision;
pub mod outside_views;
