"""`stream` through OpenCL, in turn with BabelStream's OpenCL build. OCL_ICD_VENDORS picks the driver for both."""

import statistics
from pathlib import Path

from harness import Sitting, output_of
from peers import stream_ratios


def babelstream_opencl(sitting: Sitting, program: Path) -> None:
    device = sitting.run("stream.copy --device opencl --size 1024 --repeat 1")[0]["device"]
    if f"0: {device['name']}" not in output_of(program, "--list"):
        raise RuntimeError(f"the first device of {program.name} is not {device['name']}")
    sitting.tell("OpenCL device", f"{device['name']}, {device['driver']}")
    samples = 100 if device["kind"] == "gpu" else 10
    for precision in ["f64", "f32"]:
        ratios = stream_ratios(sitting, program, precision, "--device opencl --timing host", samples)
        sitting.tell(
            f"geometric mean {precision} / {program.name}", f"{statistics.geometric_mean(ratios):.3f}"
        )
