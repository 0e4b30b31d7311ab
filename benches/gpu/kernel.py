"""Users' own kernels: the examples' answers and speed, and what a kernel's mistakes cost."""

import json
import statistics
import tempfile
from pathlib import Path

from harness import Sitting, output_of, rate

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "kernels"
ROUNDS = 3

# The spin ends by itself, so that a card that others share is never left stuck.
FAULTY_SOURCE = """
#include <cuda_fp16.h>
__global__ void twice(__half* out, const __half* in, int count, __half factor) {
    extern __shared__ __half staged[];
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    staged[30000 + threadIdx.x] = in[min(i, count - 1)];
    if (i < count + (MISTAKE == 1)) out[i] = __hmul(staged[30000 + threadIdx.x], factor);
    if (MISTAKE == 2) *reinterpret_cast<volatile int*>(64) = 0;
    for (long long start = clock64(); MISTAKE == 3 && clock64() - start < 16e9;) {}
}
"""
FAULTY_FILE = """
source = "faulty.cu"
entry = "twice"
block = 128
threads = 1000
shared_bytes = 65536
define = { MISTAKE = [1, 2, 3, 0] }
check = { against = "first-launch" }
argument = [
    { name = "out", type = "f16", count = 1000, role = "out" },
    { name = "in", type = "f16", count = 1000, fill = "random" },
    { name = "count", type = "i32", value = 1000 },
    { name = "factor", type = "f16", value = 2 },
]
"""


def examples(sitting: Sitting) -> None:
    for size in (1 << 25, 1 << 28):
        runs = [
            sitting.run(f"stream.triad --kernel {EXAMPLES}/triad.toml --size {size}") for _ in range(ROUNDS)
        ]
        # Both have the best of a few blocks: ours by its own trials, and the example by its variants.
        ours, *variants = (statistics.median(map(rate, case)) for case in zip(*runs, strict=True))
        theirs = max(variants)
        figure = f"{theirs / 1e9:.0f} / {ours / 1e9:.0f} GB/s = {theirs / ours:.3f} (target 0.99)"
        sitting.judge(f"example triad over stream.triad, {size}", figure, theirs >= 0.99 * ours)
    for name in ("reduction", "blur"):
        for record in sitting.run(f"--kernel {EXAMPLES}/{name}.toml"):
            figure = f"{rate(record) / 1e9:.0f} G{record['metrics']['work_unit']}/s"
            sitting.judge(
                record["case"].replace(" gpu=keep emc=keep cpu=keep", ""), figure, record["status"] == "ok"
            )
    interval = sitting.records(f"soak --kernel {EXAMPLES}/reduction.toml --duration 3s")[-1]
    rounds = interval["metrics"]["rounds"]
    sitting.judge("soak of the reduction", json.dumps(rounds), rounds["right"] > 0 and rounds["wrong"] == 0)


def mistakes(sitting: Sitting) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "faulty.cu").write_text(FAULTY_SOURCE)
        Path(folder, "faulty.toml").write_text(FAULTY_FILE)
        command = sitting.unpinned(f"run --kernel {folder}/faulty.toml --hang-after 1s")
        records = [json.loads(line) for line in output_of(*command, allowed_codes=(1,)).splitlines()]
    statuses = [record["status"] for record in records]
    is_met = statuses == ["wrong", "crashed", "hung", "ok"]
    sitting.judge("an overrun, a fault and a hang cost one case each", " ".join(statuses), is_met)
