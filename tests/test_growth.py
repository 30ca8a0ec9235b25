"""The figures of `stats` over time, against +RTS -s and -S; --watch and --max-growth."""
import json
import re
import subprocess

import pytest

from harness import PROGRAM, TIMEOUT, provenance, query


def number(text, before):
    return int(re.search(rf"([\d,]+) {before}", text)[1].replace(",", ""))


@pytest.mark.parametrize("flags, options", [((), ()), ((), ("-G3",)), (("-threaded",), ("-N2",))])
def test_the_totals_are_the_runtimes(build, record, tmp_path, flags, options):
    log = tmp_path / "log"
    recording = record(build("Modules.hs", *flags), 30000, 7, "+RTS", f"-S{log}", *options)
    document, text = query("stats", recording.directory), log.read_text()
    run = document["run"]
    assert run["allocated_bytes"] == number(text, "bytes allocated in the heap")
    assert run["copied_bytes"] == number(text, "bytes copied during GC")
    assert run["max_live_bytes"] == number(text, "bytes maximum residency")
    assert [each["collections"] for each in run["generations"]] == [
        int(count) for count in re.findall(r"Gen +\d+ +(\d+) colls", text)]
    rows = [line.split() for line in text.splitlines() if "(Gen:" in line]
    assert [(row["allocated_bytes"], row["copied_bytes"], row["live_bytes"],
             f"{row['elapsed_ns'] / 1e9:.3f}")
            for row in document["history"]] == [(*map(int, row[:3]), row[4]) for row in rows]
    cpu, elapsed = re.search(r"GC +time +([\d.]+)s +\( *([\d.]+)s elapsed", text).groups()
    collector = run["time"]["collector"]
    assert (collector["cpu_ns"] / 1e9, collector["elapsed_ns"] / 1e9) == pytest.approx(
        (float(cpu), float(elapsed)), abs=0.00051)
    assert document["movable_bytes"] + document["unmovable_bytes"] == document["live_bytes"]


def test_times_that_the_runtime_does_not_keep_are_the_recorders_or_unknown(build, record):
    directory = record(build("Modules.hs"), 30000, 7).directory
    first, again = (query("stats", directory, "--at", at)["run"]["time"] for at in ("gc:1", "exit"))
    assert first == again and first["collector"]["cpu_ns"] is None
    assert 0 < first["collector"]["elapsed_ns"] < first["process"]["elapsed_ns"]
    assert first["process"]["user_ns"] + first["process"]["system_ns"] > 0


@pytest.mark.parametrize("mode, status", [("leaking", 3), ("sound", 0)])
def test_max_growth_on_a_recording(build, record, mode, status):
    directory = record(build("Service.hs"), mode, 200000).directory
    growth = query("stats", directory, "--max-growth", "64K", status=status)["growth"]
    assert growth["exceeded"] == bool(status) and growth["limit_bytes"] == 65536
    for end in growth["from"], growth["to"]:
        assert end["live_bytes"] == query("census", directory, "--at", f"gc:{end['gc']}")["bytes"]
    text = provenance("stats", directory, "--max-growth=64KiB", status=status).stdout
    assert f"which is {'over' if status else 'within'} the limit of 64.0 KiB" in text


def test_too_few_collections_never_pass(build, record):
    directory = record(build("Service.hs"), "sound", 3000).directory
    assert query("stats", directory, "--max-growth", "1G",
                 status=1)["error"]["code"] == "cannot-tell"
    assert "such as" in provenance("stats", directory, "--max-growth", "1Q", status=2).stderr
    assert "pid:N" in provenance("stats", directory, "--watch", 1, status=2).stderr


@pytest.fixture
def service(build):
    started = []

    def start(mode):
        started.append(
            subprocess.Popen([build("Service.hs"), mode, str(10**12)], stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("mode, status", [("leaking", 3), ("sound", 0)])
def test_watching_a_process(service, mode, status):
    process = service(mode)
    # A slow machine fits fewer looks into the time, and then it takes longer.
    for seconds in 1, 4, 16, 64:
        result = provenance("stats", f"pid:{process.pid}", "--watch", seconds, "--interval", 0.02,
                            "--max-growth", "100K", "--json", status=None)
        if result.returncode != 1:
            break
    rows = json.loads(result.stdout)["watch"]["rows"]
    assert result.returncode == status and rows[0]["collections"] < rows[-1]["collections"]
    assert process.poll() is None


def test_a_watch_ends_with_its_process(service):
    process = service("sound")
    watch = subprocess.Popen(
        [PROGRAM, "stats", f"pid:{process.pid}", "--watch", "999", "--interval", "0.05", "--json"],
        stdout=subprocess.PIPE)
    status = f"/proc/{process.pid}/status"
    # A stop in the middle of a collection is no look, and a watch needs one.
    for traced in [True, False] * 20:
        while (f"TracerPid:\t{watch.pid}\n" in open(status).read()) != traced:
            assert watch.poll() is None
    process.kill()
    assert json.loads(watch.communicate(timeout=TIMEOUT)[0])["watch"]["ended_by"] == "exit"
