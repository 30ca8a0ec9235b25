"""Our table of GHC's layouts, against GHC's headers.

tests/layouts holds what the headers of each version say, so that a machine with one GHC tests all.
Run this file as a program to write the installed version's.
"""
import json
import tempfile
from pathlib import Path

import pytest

from harness import BUILD, SOURCE, ghc_since, ghc_version, run

FOLDER = SOURCE / "tests/layouts"
MACROS = {"threaded": "-DTHREADED_RTS", "debug": "-DDEBUG", "prof": "-DPROFILING"}
FLAVOURS = ["", "threaded", "debug", "prof", "threaded debug", "threaded prof",
            "threaded debug prof"]


def figures(*command):
    lines = (line.rpartition(" ") for line in run(*command).stdout.splitlines())
    return {name: int(value) for name, _, value in lines}


def from_headers():
    """The plain flavour's figures, and for each other flavour those that differ."""
    folders = run("ghc-pkg", "field", "rts", "include-dirs", "--simple-output").stdout.split()
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        for flavour in FLAVOURS:
            run("gcc", "-w", f"-DFROM_HEADERS={ghc_since(9, 6) + ghc_since(9, 10)}",
                *(MACROS[word] for word in flavour.split()), *(f"-I{each}" for each in folders),
                f"-I{SOURCE}/lib", "-o", Path(folder, "print"), SOURCE / "tests/tools/ghc_layout.c")
            table[flavour] = {name: value for name, value in figures(Path(folder, "print")).items()
                              if table.get("", {}).get(name) != value}
    return table


def test_the_installed_headers_say_what_is_on_file():
    assert from_headers() == json.loads((FOLDER / f"{ghc_version()}.json").read_text())


@pytest.mark.parametrize("version", ["9.0.2", "9.6.6", "9.10.3"])
def test_our_layouts_are_those_on_file(version):
    table = json.loads((FOLDER / f"{version}.json").read_text())
    for flavour in FLAVOURS:
        theirs = table[""] | table[flavour]
        ours = figures(BUILD / "tests/tools/ghc_layout", version, *flavour.split())
        assert len(theirs) > 150 and {name: ours[name] for name in theirs} == theirs, flavour


if __name__ == "__main__":
    (FOLDER / f"{ghc_version()}.json").write_text(json.dumps(from_headers(), indent=0) + "\n")
