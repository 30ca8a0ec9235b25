"""The recording's cache: it saves the replay, and never changes an answer."""
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import PROGRAM, provenance, query, run

COLD = {**os.environ, "PROVENANCE_NO_CACHE": "1"}


@pytest.fixture
def fresh(build, record, tmp_path):
    """A recording that has never been asked anything."""
    def copy(count=3000, name="run"):
        recording = record(build("Modules.hs"), count, 1231, "+RTS", "-A256k")
        return shutil.copytree(recording.directory, tmp_path / name,
                               ignore=shutil.ignore_patterns("cache"))

    return copy


def entries(directory):
    return {file.name: file.read_bytes() for file in (directory / "cache").iterdir()}


def traced_calls(tmp_path, *args):
    """The output, and how many times the replayer let the program run."""
    result = run("strace", "-e", "trace=ptrace", "-o", tmp_path / "calls", PROGRAM, *args)
    return result.stdout, (tmp_path / "calls").read_text().count("ptrace(")


def test_a_repeated_query_does_not_replay(fresh, tmp_path):
    directory = fresh()
    cold, cold_calls = traced_calls(tmp_path, "census", directory)
    warm, warm_calls = traced_calls(tmp_path, "census", directory)
    _, recalled_calls = traced_calls(tmp_path, "census", directory, "--closure-types")
    _, early_calls = traced_calls(tmp_path, "census", directory, "--at", "gc:1")
    assert warm == cold and warm_calls < early_calls < recalled_calls < cold_calls


@pytest.mark.parametrize("moment", [(), ("--at", "gc:3"), ("--at", "break:Main.fromParser:2000"),
                                    ("--at", "exit")])
def test_a_recalled_moment_and_answer_are_the_ones_that_a_search_finds(fresh, moment):
    directory = fresh()
    cold = query("stats", directory, *moment, env=COLD)
    assert not (directory / "cache").exists()
    query("roots", directory, *moment)
    assert query("stats", directory, *moment) == cold == query("stats", directory, *moment)
    assert (provenance("stats", directory, *moment).stdout
            == provenance("stats", directory, *moment, env=COLD).stdout)


def test_a_sample_with_no_seed_is_drawn_again(fresh):
    words = "objects", fresh(), "Module", "--random"
    assert query(*words)["seed"] != query(*words)["seed"]


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-1],
                                    lambda data: data[:20] + bytes([data[20] ^ 1]) + data[21:]])
def test_a_damaged_entry_is_rebuilt(fresh, damage):
    directory = fresh()
    first, kept = query("census", directory, "--at", "gc:3"), entries(directory)
    for name, data in kept.items():
        (directory / "cache" / name).write_bytes(damage(data))
    assert query("census", directory, "--at", "gc:3") == first
    assert entries(directory) == kept


def test_another_recordings_entries_are_not_used(fresh):
    directory = fresh()
    first = query("census", directory)
    other = fresh(2000, "other")
    shutil.move(directory / "cache", other)
    shutil.rmtree(directory)
    other.rename(directory)
    assert first != query("census", directory) == query("census", directory, env=COLD)


def test_another_builds_entries_are_not_used(fresh, tmp_path):
    directory = fresh()
    query("census", directory, "--at", "gc:1")
    kept = entries(directory)
    identity = bytes.fromhex(run("readelf", "-n", PROGRAM).stdout.split("Build ID:")[1].split()[0])
    other = shutil.copy(PROGRAM, tmp_path / "provenance")
    other.write_bytes(other.read_bytes().replace(identity, identity[::-1]))
    run(other, "census", directory, "--at", "gc:1")
    assert all(entries(directory)[name] != data for name, data in kept.items())


def test_a_recording_that_cannot_have_a_cache_still_answers(fresh):
    directory = fresh()
    directory.chmod(0o500)
    first = query("census", directory)
    assert sorted(os.listdir(directory)) == ["files", "log"]
    directory.chmod(0o700)
    (directory / "cache").write_text("in the way")
    assert query("census", directory) == first


def test_queries_at_the_same_time(fresh):
    directory = fresh()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: query("stats", directory), range(8)))
    assert all(answer == answers[0] for answer in answers)
    assert not [name for name in entries(directory) if name.startswith(".")]
