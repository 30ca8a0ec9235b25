"""`record` and `sites` on OCaml, against the native runs and Gc.Memprof. OCAMLOPT is the compiler."""
import json
import os
import shutil
import subprocess
from pathlib import Path
from typing import Callable

from .recording import Case, compare
from .report import Report

PROGRAMS = Path(__file__).resolve().parents[2] / "testprogs/ocaml"
COMPILER = os.environ.get("OCAMLOPT", "ocamlopt")
CHURN = ["./safe_churn", "300"]
CHURN_SUM = "15015014547 "
GROWTH = ["./sites", "2000000"]
# About as many samples of the live heap as `sites` takes.
MEMPROF_RATE = "0.0002"


def names(function: str) -> Callable[[str], bool]:
    return lambda output: bool(json.loads(output)["sites"][0]["function"] == function)


def cases(build: Path, workload: list[str], is_right: Callable[[str], bool], largest: str,
          moment: str) -> list[Case]:
    provenance = str(build / "provenance")
    sites = [provenance, "sites", "run", "--json"]
    return [Case("native", workload, is_right),
            Case("record", [provenance, "record", "-o", "run", "--", *workload], is_right, 1.3),
            Case("a replay", [str(build / "tests/tools/replay_to_end"), "run"], bool),
            Case(f"sites --at {moment}", [*sites, "--at", moment], names(largest), 4),
            Case("sites, at the peak", sites, names(largest), 4)]


def measure(build: Path, folder: Path, rounds: int, report: Report) -> None:
    version = subprocess.check_output([COMPILER, "-version"], text=True).strip()
    for name in "safe_churn", "sites":
        shutil.copy(PROGRAMS / f"{name}.ml", folder)
        subprocess.run([COMPILER, "-g", f"{name}.ml", "-o", name], cwd=folder, check=True)
    memprof = Case("changed to use Gc.Memprof", [*GROWTH, MEMPROF_RATE],
                   lambda output: "live" in output)
    compare(f"{' '.join(GROWTH)}, OCaml {version}",
            [*cases(build, GROWTH, "".__eq__, "Sites.leak", "exit"), memprof],
            folder, rounds, report)
    compare(f"{' '.join(CHURN)}, OCaml {version}",
            cases(build, CHURN, lambda output: output.startswith(CHURN_SUM), "Safe_churn.round",
                  "gc:1500"), folder, rounds, report)
    measure_compiler(build, folder, rounds, report)


def measure_compiler(build: Path, folder: Path, rounds: int, report: Report) -> None:
    """It reads its CPU time around each pass over each function."""
    library = subprocess.check_output(["ocamlopt.opt", "-where"], text=True).strip()
    shutil.copy(Path(library) / "camlinternalFormat.ml", folder / "large.ml")
    command = ["ocamlopt.opt", "-g", "-w", "-a", "-c", "large.ml"]
    subprocess.run(command, cwd=folder, check=True)
    expected = (folder / "large.o").read_bytes()

    def is_right(_: str) -> bool:
        compiled = (folder / "large.o").read_bytes()
        (folder / "large.o").unlink()
        return compiled == expected

    record = [str(build / "provenance"), "record", "-o", "run", "--", *command]
    both = [Case("native", command, is_right), Case("record", record, is_right)]
    compare(" ".join(command), both, folder, rounds, report)
