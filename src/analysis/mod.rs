//! Turns records into answers. It reads records only, and knows no board or device.

pub mod compare;
pub mod figures;
pub mod report;
pub mod runs;
pub mod sweep;
