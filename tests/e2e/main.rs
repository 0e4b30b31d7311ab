//! Drives the real binary, on virtual boards and on a machine with no GPU.

mod analysis;
mod boards;
mod compat;
mod counters;
mod docs;
mod doctor;
mod exec;
mod exports;
mod kernel;
mod opencl;
mod pins;
mod release;
mod require;
mod saved_files;
mod sensors;
mod service;
mod soak;
mod suite;
mod support;
mod switch;
mod trace;
mod virtual_board;
mod virtual_gpu;
