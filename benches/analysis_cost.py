"""What a command that reads logs costs."""

import os
import statistics
import subprocess
import sys
from pathlib import Path

SYNTHETIC_LOG = Path(__file__).resolve().parent.parent / "tests/synthetic-log"


def measure(jetbench: Path, command: str, folder: Path, code: int = 0) -> tuple[float, float]:
    """The median of three runs' CPU seconds, which other load moves least, and their peak megabytes."""
    seconds, megabytes = [], []
    for _ in range(3):
        quiet = subprocess.DEVNULL
        child = subprocess.Popen([jetbench, *command.split()], cwd=folder, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        seconds.append(usage.ru_utime + usage.ru_stime)
        megabytes.append(usage.ru_maxrss * 1024 / 1e6)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != code:
            sys.exit(f"jetbench {command} ended with {child.returncode}")
    return statistics.median(seconds), max(megabytes)
