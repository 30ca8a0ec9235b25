"""Fixtures that build the programs in testprogs/ and record them, each once in a test run."""
import functools
import shutil
import subprocess

import pytest

from harness import OCAMLOPT, TESTPROGS, Recording, provenance


def ocaml_libraries(source):
    text = source.read_text()
    unix = ["-I", "+unix", "unix.cmxa"]
    if "Thread." in text:
        return [*unix, "-I", "+threads", "threads.cmxa"]
    return unix if "Unix." in text else []


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("Modules.hs", "-threaded") compiles a test program and gives its path.

    Haskell gets `-O -g -rtsopts`, GHC 9.0's size of nursery, and look_here.c; pass "-g0" for no
    DWARF. C gets `-O1 -g`. OCaml gets `-g`, and the unix and threads libraries if it names them;
    its flags, and any C files among them, come before it. Scheme gets only its flags.
    """
    @functools.cache
    def compile_program(source, *flags, beside=()):
        folder = tmp_path_factory.mktemp("build")
        source = TESTPROGS / source
        for file in source, *beside:
            shutil.copy(TESTPROGS / file, folder)
        if source.suffix == ".hs":
            shutil.copy(TESTPROGS / "look_here.c", folder)
            command = ["ghc", "-v0", "-O", "-g", "-rtsopts", "-with-rtsopts=-A1m",
                       f"-i{TESTPROGS}", "-outputdir", ".", source.name, "look_here.c"]
        elif source.suffix == ".ml":
            command, flags = [OCAMLOPT, "-g", *ocaml_libraries(source), *flags, source.name], ()
        elif source.suffix == ".scm":
            command, flags = ["gsc", "-exe", *flags], (source.name,)
        else:
            command = ["gcc", "-O1", "-g", "-pthread", "-D_GNU_SOURCE", source.name]
        if not shutil.which(command[0]):
            pytest.fail(f"{command[0]} is not installed; scripts/check installs it")
        subprocess.run([*command, "-o", source.stem, *flags], cwd=folder, check=True)
        return folder / source.stem

    return compile_program


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """record(program, *args) gives a Recording, shared by all who ask for the same one."""
    @functools.cache
    def record_program(program, *args, status=0):
        directory = tmp_path_factory.mktemp("recording") / "run"
        result = provenance("record", "-o", directory, "--", program, *args, status=status)
        return Recording(directory, result.stdout)

    return record_program
