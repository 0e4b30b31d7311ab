//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

/// Property tests draw the same cases on every run, so a failure in CI is a failure everywhere.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0x6a65_7462), failure_persistence: None, ..Config::default() }
}
