"""Recording and tracing, against the native run of Modules."""
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from .report import Report

WORKLOAD = ["./Modules", "1000000", "1231"]
BUDGET_MB = 500
SUM = "500006400001\n"


class Case(NamedTuple):
    name: str
    command: list[str]
    is_right: Callable[[str], bool]
    target: Optional[float] = None


def names_the_parser(output: str) -> bool:
    document = json.JSONDecoder().raw_decode(output, output.index("{"))[0]
    return bool(document["allocation"]["function"] == "Main.fromParser" and document["moves"])


def cases(provenance: str) -> list[Case]:
    at = ["--at", "break:look_here"]
    in_gdb = ["--", "-nx", "-batch", "-ex", "provenance trace $rdi --timeline gdb --json"]
    return [
        Case("native", WORKLOAD, SUM.__eq__),
        Case("record", [provenance, "record", "-o", "run", "--", *WORKLOAD], SUM.__eq__, 1.3),
        Case("trace", [provenance, "trace", "run", "$rdi", *at, "--json"], names_the_parser, 5),
        Case("trace, gdb timeline", [provenance, "replay", "run", *at, *in_gdb], names_the_parser),
    ]


def seconds(case: Case, folder: Path, cached: bool = False) -> float:
    start = time.perf_counter()
    result = subprocess.run(case.command, cwd=folder, capture_output=True, text=True,
                            env={**os.environ, "PROVENANCE_NO_CACHE": "0" if cached else "1"})
    elapsed = time.perf_counter() - start
    if result.returncode or not case.is_right(result.stdout):
        sys.exit(f"bench: '{case.name}' gave a wrong answer:\n"
                 f"{result.stdout[:2000]}{result.stderr}")
    return elapsed


def compare(title: str, all_cases: list[Case], folder: Path, rounds: int, report: Report) -> None:
    """The first case is the native run, and another records to `run`."""
    table = []
    for _ in range(1 + rounds):
        table.append([seconds(case, folder) for case in all_cases])
        log_bytes = (folder / "run/log").stat().st_size
        shutil.rmtree(folder / "run")
    columns = list(zip(*table[1:]))
    report.heading(title)
    for case, column in zip(all_cases, columns):
        report.ratio(case.name, column, statistics.median(columns[0]), case.target)
    report.amount("the recording, beyond its mapped files", [log_bytes / 1000], "kB", 1000)


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    compare(" ".join(WORKLOAD), cases(str(build / "provenance")), folder, rounds, report)
    for count in 10**6, 10**7:
        report.amount(f"snapshots of {count:,}, given {BUDGET_MB} MB",
                      [snapshot_megabytes(build, folder, count)], "MB", BUDGET_MB)


def snapshot_megabytes(build: Path, folder: Path, count: int) -> float:
    """By the kernel's count, as if they shared nothing, once the whole run has been replayed."""
    subprocess.run([build / "provenance", "record", "-o", "long", "./Modules", str(count), "1"],
                   cwd=folder, check=True, stdout=subprocess.DEVNULL)
    sizes = subprocess.check_output(
        [build / "tests/tools/replay_to_end", "long", "--copies"], cwd=folder,
        env={**os.environ, "PROVENANCE_CHECKPOINT_MEMORY": str(BUDGET_MB * 10**6)}).split()
    shutil.rmtree(folder / "long")
    # First come the count of events, the copy at the start, and the running one.
    return sum(map(int, sizes[3:])) / 10**6
