"""Runs the fuzzers of a build that was configured with --enable-fuzzers, from seeds of our own.

Usage: run.py BUILD [EFFORT [SEED]]. The effort multiplies the number of inputs.
"""
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))
import log_format  # noqa: E402

RECORDING = TESTS / "recordings" / "v1"
PACKETS = [
    "qSupported:multiprocess+;swbreak+\nQStartNoAckMode\n?\ng\np10\nHg0\nqC\nqfThreadInfo\nT1",
    "qXfer:features:read:target.xml:0,fff\nqXfer:auxv:read::0,100\nqXfer:exec-file:read::0,ff",
    "m401000,40\nM401000,1:00\nX401000,0:\nP0=00\nQPassSignals:e;1a",
    "Z0,401010,1;X7,26000022011327\nvCont;c\nz0,401010,1\nvCont;s:p1.1;c\nbs\nbc\ns\nc",
    "Z2,402000,8\nZ4,402003,2\nZ1,401005,1\nc\nbc\nz2,402000,8",
    "qRRCmd:checkpoint:1:61\nqRRCmd:7768656e:31\nvRun;;6331\nvRun;;33\nqProvenance:61:62\nD",
]


def recording_seeds():
    yield b"\2" + (RECORDING / "log").read_bytes()
    for chunk in log_format.read_chunks(RECORDING):
        yield bytes([chunk.type - 1]) + chunk.contents


def core_seed():
    """One thread, one mapped program, and a little memory."""
    def note(kind, body):
        return struct.pack("III8s", 5, len(body), kind, b"CORE") + body

    files = struct.pack("8Q", 2, 4096, 0x400000, 0x401000, 0, 0x401000, 0x402000, 1)
    notes = (note(1, bytes(336)) + note(6, struct.pack("QQ", 9, 0x401000))
             + note(0x46494c45, files + b"./a\0./a\0"))
    header = struct.pack("16sHHIQQQIHHHHHH", b"\x7fELF\2\1\1", 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0,
                         0, 0)
    segments = (struct.pack("IIQQQQQQ", 4, 0, 176, 0, 0, len(notes), 0, 0)
                + struct.pack("IIQQQQQQ", 1, 6, 176 + len(notes), 0x500000, 0, 64, 64, 0))
    return header + segments + notes + bytes(64)


def fuzz(fuzzer, seeds, runs, seed):
    with tempfile.TemporaryDirectory() as name:
        work, corpus = Path(name, "recording"), Path(name, "corpus")
        shutil.copytree(RECORDING, work, copy_function=shutil.copyfile)
        corpus.mkdir()
        for number, contents in enumerate(seeds):
            (corpus / str(number)).write_bytes(contents)
        result = subprocess.run(
            [fuzzer, f"-runs={runs}", f"-seed={seed}", "-max_len=8192", "-timeout=60",
             f"-artifact_prefix={fuzzer}-", corpus],
            cwd=work, capture_output=True, text=True, errors="replace")
    if result.returncode:
        sys.exit(result.stderr[-6000:])
    print(fuzzer.name, result.stderr.splitlines()[-1])


def main(build, effort="1", seed="1"):
    folder = Path(build).resolve() / "tests" / "fuzz"
    fuzz(folder / "recording", recording_seeds(), 50000 * int(effort), seed)
    fuzz(folder / "core", [core_seed()], 50000 * int(effort), seed)
    fuzz(folder / "remote", [text.encode() for text in PACKETS], 10000 * int(effort), seed)


main(*sys.argv[1:])
