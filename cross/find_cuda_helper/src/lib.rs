//! Replaces the crate that cust's build scripts use to find and link a CUDA toolkit.

/// Links nothing: jetbench defines the `cu*` functions itself and opens `libcuda.so.1` at run time.
pub fn include_cuda() {}
