"""Recording a real program: GHC, optimising a module that takes it several seconds."""
import shutil
import statistics
from pathlib import Path

from .recording import Case, seconds
from .report import Report

RECORDS = 8
FIELDS = 12
COMMAND = ["ghc", "-O", "-fforce-recomp", "--make", "-no-link", "Derived.hs"]


def source() -> str:
    records = (", ".join(f"f{i}_{j} :: Maybe Int" for j in range(FIELDS)) for i in range(RECORDS))
    return "module Derived where\n" + "".join(
        f"data R{i} = R{i} {{{fields}}} deriving (Eq, Ord, Show, Read)\n"
        for i, fields in enumerate(records))


def compiles(output: str) -> bool:
    return "Compiling Derived" in output


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    (folder / "Derived.hs").write_text(source())
    cases = [Case("native", COMMAND, compiles),
             Case("record", [str(build / "provenance"), "record", "-o", "run", "--", *COMMAND],
                  compiles, 1.3)]
    table = []
    for _ in range(1 + rounds):
        table.append([seconds(case, folder) for case in cases])
        shutil.rmtree(folder / "run")
    columns = list(zip(*table[1:]))
    report.heading(" ".join(COMMAND))
    for case, column in zip(cases, columns):
        report.ratio(case.name, column, statistics.median(columns[0]), case.target)
