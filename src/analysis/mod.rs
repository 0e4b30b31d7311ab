//! Turns records into answers. It reads records only, and knows no board or device.

pub mod figures;
