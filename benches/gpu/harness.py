"""Runs jetbench for its records, and prints each figure beside its target."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Record = dict[str, Any]


def output_of(*command: object, allowed_codes: tuple[int, ...] = (0,)) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode not in allowed_codes:
        raise RuntimeError(
            f"{' '.join(words)}: exit {done.returncode}\n{done.stdout[-800:]}{done.stderr[-800:]}"
        )
    return done.stdout


def rate(record: Record) -> float:
    return float(record["metrics"]["work_per_s"])


def best_rate(record: Record) -> float:
    return float(record["metrics"]["work"] / record["metrics"]["best_time_s"])


def share(record: Record) -> float:
    return float(record["metrics"]["share_of_limit"])


@dataclass
class Sitting:
    binary: Path
    state_dir: Path
    misses: list[str] = field(default_factory=list)

    def command(self, arguments: str) -> list[object]:
        return [self.binary, "--state-dir", self.state_dir, "--format", "json", *arguments.split()]

    def unpinned(self, arguments: str) -> list[object]:
        # A card that others share must keep its clocks.
        return self.command(f"{arguments} --freq keep --no-service")

    def records(self, arguments: str) -> list[Record]:
        return [json.loads(line) for line in output_of(*self.unpinned(arguments)).splitlines()]

    def run(self, arguments: str) -> list[Record]:
        return self.records(f"run {arguments}")

    def by_bench(self, arguments: str) -> dict[str, Record]:
        return {record["bench"]: record for record in self.run(arguments)}

    def tell(self, what: str, figure: str) -> None:
        print(f"      {what:<44} {figure}", flush=True)

    def judge(self, what: str, figure: str, is_met: bool) -> None:
        print(f"{'ok' if is_met else 'MISS':<5} {what:<44} {figure}", flush=True)
        if not is_met:
            self.misses.append(what)
