//! Not built yet.

pub mod header;
pub mod sensors;
