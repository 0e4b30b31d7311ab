#!/usr/bin/env python3
"""Checks a jetbench binary on a real GPU, alone and beside its peers. It changes no clock."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import energy
import kernel
import limits
import opencl
import peers
import soundness
import watts
from harness import Sitting

CHECKS: dict[str, Callable[[Sitting], None]] = {
    "suite": soundness.suite,
    "timing": soundness.timing,
    "bandwidth": limits.bandwidth,
    "memtest": limits.memtest,
    "fma": limits.fma,
    "curves": limits.curves,
    "counters": soundness.counters,
    "kernel": kernel.examples,
    "kernel-mistakes": kernel.mistakes,
    "soak": soundness.soak,
    "energy": energy.energy,
    "repeatability": soundness.repeatability,
    "sanitizer": soundness.sanitizer,
    "wmma": soundness.wmma,
}
PEERS: dict[str, Callable[[Sitting, Path], None]] = {
    "babelstream": peers.babelstream,
    "babelstream-opencl": opencl.babelstream_opencl,
    "babelstream-openmp": peers.babelstream_openmp,
    "clpeak": peers.clpeak,
    "gpu-burn": watts.gpu_burn,
    "mixbench": peers.mixbench,
}


def beside(compare: Callable[[Sitting, Path], None], program: Path, sitting: Sitting) -> None:
    compare(sitting, program.resolve())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--only", nargs="*", choices=CHECKS, default=list(CHECKS), help="default: all")
    parser.add_argument("--logs", type=Path, help="keep the runs' logs in this folder")
    for peer in PEERS:
        parser.add_argument(f"--{peer}", dest=peer, type=Path, nargs="+", default=[], metavar="PROGRAM")
    options = parser.parse_args()

    steps = [(name, CHECKS[name]) for name in options.only]
    for peer, compare in PEERS.items():
        steps += [(peer, partial(beside, compare, program)) for program in getattr(options, peer)]
    with tempfile.TemporaryDirectory() as scratch:
        sitting = Sitting(options.binary.resolve(), options.logs or Path(scratch))
        for name, step in steps:
            start = time.monotonic()
            try:
                step(sitting)
            except (RuntimeError, OSError) as error:
                sitting.judge(name, str(error), is_met=False)
            print(f"({name} took {time.monotonic() - start:.0f} s)", flush=True)
    return 1 if sitting.misses else 0


if __name__ == "__main__":
    sys.exit(main())
