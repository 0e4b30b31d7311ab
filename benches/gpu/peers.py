"""Ours in turn with a peer's, on the same device and timed the same way: the best sample by the host's clock."""

import csv
import statistics
from pathlib import Path

from harness import Sitting, best_rate, output_of

KERNELS = ["copy", "mul", "add", "triad", "dot"]
SIZE, TURNS = 2**25, 3
# Where mixbench's table has each type's rate.
MIXBENCH_COLUMNS = {"fma.f32": 3, "fma.f64": 7, "fma.f16x2": 11, "fma.i32": 15}

Rates = dict[str, float]


def medians(turns: list[Rates]) -> Rates:
    return {name: statistics.median(turn[name] for turn in turns) for name in turns[0]}


def babelstream_rates(program: Path, precision: str, samples: int) -> Rates:
    flags = ["--float"] if precision == "f32" else []
    lines = output_of(program, "--csv", "-s", SIZE, "-n", samples, *flags).splitlines()
    rows = [row for row in csv.reader(lines) if row and row[0].lower() in KERNELS]
    return {row[0].lower(): float(row[4]) * 1e6 for row in rows}


def stream_ratios(sitting: Sitting, program: Path, precision: str, flags: str, samples: int) -> list[float]:
    our_turns, their_turns = [], []
    for _ in range(TURNS):
        their_turns.append(babelstream_rates(program, precision, samples))
        records = sitting.by_bench(f"stream --size {SIZE} --precision {precision} --repeat {samples} {flags}")
        our_turns.append({kernel: best_rate(records[f"stream.{kernel}"]) for kernel in KERNELS})
    ours, theirs = medians(our_turns), medians(their_turns)
    for kernel in KERNELS:
        figure = f"{ours[kernel] / 1e9:.1f} / {theirs[kernel] / 1e9:.1f} GB/s = {ours[kernel] / theirs[kernel]:.3f}"
        sitting.judge(f"{kernel} {precision} / {program.name}", figure, ours[kernel] >= theirs[kernel])
    return [ours[kernel] / theirs[kernel] for kernel in KERNELS]


def babelstream(sitting: Sitting, program: Path) -> None:
    for precision in ["f64", "f32"]:
        mean = statistics.geometric_mean(stream_ratios(sitting, program, precision, "--timing host", 100))
        sitting.judge(f"geometric mean {precision} / {program.name}", f"{mean:.3f}", mean >= 1.05)


def babelstream_openmp(sitting: Sitting, program: Path) -> None:
    stream_ratios(sitting, program, "f64", "--device cpu", 30)


def mixbench(sitting: Sitting, program: Path) -> None:
    our_turns, their_turns = [], []
    for _ in range(TURNS):
        rows = [
            row for row in csv.reader(output_of(program).splitlines()) if row and row[0].strip().isdigit()
        ]
        their_turns.append(
            {bench: max(float(row[at]) for row in rows) * 1e9 for bench, at in MIXBENCH_COLUMNS.items()}
        )
        our_turns.append({bench: best_rate(record) for bench, record in sitting.by_bench("fma").items()})
    ours, theirs = medians(our_turns), medians(their_turns)
    for bench in ours:
        figure = (
            f"{ours[bench] / 1e12:.2f} / {theirs[bench] / 1e12:.2f} T/s = {ours[bench] / theirs[bench]:.3f}"
        )
        sitting.judge(f"{bench} / {program.name}", figure, ours[bench] > theirs[bench])
