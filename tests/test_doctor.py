"""`doctor` tells the causes apart. strace makes the kernel's refusals, and a script plays rr."""
import json
import os

import pytest

from harness import PROGRAM, line_ranges, provenance, query, run

UNKNOWN_CPUS = ["Intel CPU type 0xb06d0 unknown", "AMD CPU type 0xf10 (ext family 0xc) unknown"]


def by_name(document):
    return {check["name"]: check for check in document["checks"]}


@pytest.fixture
def failing_rr(tmp_path):
    def environment(message):
        script = tmp_path / "rr"
        script.write_text(
            f"#!/bin/sh\necho '[FATAL ./src/PerfCounters.cc] {message}' >&2\nexit 1\n")
        script.chmod(0o755)
        return os.environ | {"RR": str(script)}

    return environment


def with_failing_call(call, error, environment, status=0):
    result = run("strace", "-o", "/dev/null", "-e", f"inject={call}:error={error}", PROGRAM,
                 "doctor", "--json", env=environment, status=status)
    return by_name(json.loads(result.stdout))


def test_this_machine_can_do_the_main_job():
    checks = by_name(query("doctor"))
    assert {checks[name]["status"] for name in ("recorder", "watchpoints", "gdb")} == {"ok"}
    assert "A trial run was recorded and replayed" in provenance("doctor").stdout


@pytest.mark.parametrize("error, cause, fix", [
    ("ENOENT", "no-counters", "PMU"), ("EACCES", "counters-forbidden", "perf_event_paranoid")])
def test_counters(failing_rr, error, cause, fix):
    checks = with_failing_call("perf_event_open", error, failing_rr("Unable to open a counter"))
    assert checks["counters"]["cause"] == checks["rr"]["cause"] == cause
    assert fix in checks["counters"]["fix"] and checks["recorder"]["status"] == "ok"


@pytest.mark.parametrize("message", UNKNOWN_CPUS)
def test_an_unknown_cpu(failing_rr, message):
    rr = by_name(query("doctor", env=failing_rr(message)))["rr"]
    assert rr["cause"] == "unknown-cpu" and message in rr["detail"] and "newer" in rr["fix"]


def test_forbidden_ptrace(failing_rr):
    checks = with_failing_call("ptrace", "EPERM", failing_rr("PTRACE_SEIZE failed"), status=1)
    assert checks["ptrace"]["cause"] == checks["rr"]["cause"] == "ptrace-forbidden"
    assert "ptrace" in checks["ptrace"]["fix"].lower() and "recorder" not in checks


def test_missing_tools_only_limit():
    checks = by_name(query("doctor", env=os.environ | {"RR": "/no/rr", "GDB": "/no/gdb"}))
    assert (checks["rr"]["cause"], checks["gdb"]["cause"]) == ("no-rr", "no-gdb")


def test_a_failing_rr_records_nothing(failing_rr, tmp_path):
    result = provenance("record", "--engine", "rr", "-o", tmp_path / "run", "true", status=125,
                        env=failing_rr(UNKNOWN_CPUS[0]))
    assert "provenance doctor" in result.stderr and not (tmp_path / "run").exists()


def test_targets(build, record, tmp_path):
    program = build("Modules.hs", *line_ranges())
    checks = by_name(query("doctor", record(program, 1000, 7).directory))
    assert {checks[name]["status"] for name in ("replay", "runtime", "lines", "heap")} == {"ok"}
    assert "GHC" in by_name(query("doctor", program))["runtime"]["detail"]
    assert "-g" in by_name(query("doctor", build("Modules.hs", "-g0")))["lines"]["fix"]
    assert by_name(query("doctor", "/bin/true", status=1))["runtime"]["cause"] == "no-runtime"
    assert by_name(query("doctor", tmp_path / "x", status=1))["target"]["status"] == "failed"
