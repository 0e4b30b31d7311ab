//! `--kernel`: a user's own kernel, which the virtual GPU interprets from its PTX.

mod checks;
mod input;
mod source;
mod variants;

use std::fs;

use crate::support::Machine;

pub const PTX: &str = include_str!("scale.ptx");
pub const FILE: &str = include_str!("scale.toml");
pub const RUN: &str = "run --kernel scale.toml --repeat 3";
const CHECK: &str = "against = \"reference\"\nentry = \"plain\"";

/// Writes `scale.toml`, which is [`FILE`] with these replacements, and its PTX.
pub fn write(machine: &Machine, changes: &[(&str, &str)]) {
    let changed = |text: String, (old, new): &(&str, &str)| {
        assert!(text.contains(old), "no {old:?} in the file");
        text.replacen(old, new, 1)
    };
    fs::write(machine.path("scale.toml"), changes.iter().fold(FILE.into(), changed)).unwrap();
    fs::write(machine.path("scale.ptx"), PTX).unwrap();
}

fn board(changes: &[(&str, &str)]) -> Machine {
    let board = Machine::board("nano-2gb");
    write(&board, changes);
    board
}

fn floats(values: impl Iterator<Item = f32>) -> Vec<u8> {
    values.flat_map(f32::to_le_bytes).collect()
}

/// A version 1.0 file, by NumPy's description of its format.
fn npy(kind: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': {fortran_order}, 'shape': ({shape}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}
