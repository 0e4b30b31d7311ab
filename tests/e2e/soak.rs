//! `soak` and `check`.
