"""Queries that travel, in GDB: what they send, and that the session is left as it was."""
import re
import time

import pytest

from gdb_session import Terminal, by_hand, transcript, value
from harness import EXTENSION, PROGRAM, documents, run

AT = "break:look_here"
TIMELINES = ["direct", "gdb"]
# Those that rr 5.6 to 5.9 all take, in its GdbConnection.cc, among the kinds that GDB may send.
RR_PACKETS = re.compile(r"g|[mpT].*|H[gc].*|[Zz][0-4],.*|b[cs]|vCont[;?].*|vRun;;.*|QPassSignals:.*"
                        r"|q[fs]ThreadInfo|qThreadExtraInfo,.*|qC|qTStatus|qRRCmd:.*|qSymbol:.*"
                        r"|vFile:(setfs|open):.*")


@pytest.fixture(scope="module")
def recording(build, record):
    return record(build("Modules.hs", "-optc-g"), "3000", "1231")


def document(output):
    [found] = documents(output)
    assert "error" not in found, output
    return found


def sent_packets(log):
    return re.findall(r"^w \+?\$(.*?)#[0-9a-f]{2}", log.read_text(), re.MULTILINE)


def symbol_range(program, name):
    start, size = re.search(rf"^(\w+) (\w+) . {name}$", run("nm", "-S", program).stdout,
                            re.MULTILINE).groups()
    return range(int(start, 16), int(start, 16) + int(size, 16))


def without_timeline(answer):
    return {key: answer[key] for key in ("address", "type", "allocation", "moves")}


def test_the_gdb_timeline_is_the_manual_loop_and_needs_only_rr(build, recording, tmp_path):
    log = tmp_path / "packets"
    out = transcript(PROGRAM, "replay", recording.directory, "--at", AT, "--", "-iex",
                     f"set remotelogfile {log}", commands=[
                         "provenance trace $rdi --json", "maint packet qStart",
                         "provenance trace $rdi --timeline gdb --json", "maint packet qEnd"])
    direct, by_gdb = document(out[0]), document(out[2])
    assert (direct["timeline"], by_gdb["timeline"]) == ("direct", "gdb")
    assert by_gdb["moves"] and without_timeline(by_gdb) == without_timeline(direct)

    packets = sent_packets(log)
    assert "bc" not in packets[:packets.index("qStart")]
    packets = packets[packets.index("qStart") + 1:packets.index("qEnd")]
    assert [packet for packet in packets if not RR_PACKETS.fullmatch(packet)] == []
    assert packets.count("bc") > len(by_gdb["moves"])
    watched = {match[1] for packet in packets if (match := re.match(r"Z[24],(\w+),8", packet))}
    assert watched >= {by_gdb["address"][2:], *(move["from"][2:] for move in by_gdb["moves"])}
    conditional = [int(match[1], 16) for packet in packets
                   if (match := re.match(r"Z0,(\w+),1;X", packet))]
    evacuate = symbol_range(build("Modules.hs", "-optc-g"), "evacuate")
    assert any(address in evacuate for address in conditional)


def test_on_a_server_that_is_not_known_to_be_ours(build, recording):
    """As under rr, where the extension is loaded first and nothing says what the server is."""
    out = transcript("gdb", "-x", EXTENSION, build("Modules.hs", "-optc-g"), commands=[
        "set sysroot /", "set remotetimeout 600",
        f"target extended-remote | {PROGRAM} serve {recording.directory}", "break *look_here",
        "continue", "provenance trace $rdi --json", "provenance trace $rdi --timeline direct",
        "find-retainer $rdi --json", "continue"])
    answer = document(out[5])
    assert answer["timeline"] == "gdb" and answer["allocation"]["function"] == "Main.fromParser"
    assert "Only the built-in replayer has the direct timeline" in out[6]
    assert document(out[7])["live"] and "SIGKILL" in out[8]


def test_with_the_packets_of_an_old_rr(recording, tmp_path):
    """Up to 5.7, rr knows a command only by its name in hexadecimal."""
    script = tmp_path / "old_rr.py"
    script.write_text("""if True:
        import re
        from provenance_gdb import bridge, tools
        bridge.send_packet = lambda packet: (
            b"Command '' not found.\\n".hex().encode() if re.match("qRRCmd:.*-1", packet)
            else tools.send_packet(packet))""")
    out = by_hand(recording, f"source {script}", "set debug remote 1",
                  "provenance trace $rdi --timeline gdb --json", "set debug remote 0",
                  "info checkpoints", at=AT)
    assert document(out[2])["allocation"]["function"] == "Main.fromParser"
    assert f"Sending packet: $qRRCmd:{b'checkpoint'.hex()}:" in out[2] and "$bc#" in out[2]
    assert out[4] == "No checkpoints."


def test_queries_in_a_breakpoints_commands(recording, tmp_path):
    script = tmp_path / "script.gdb"
    script.write_text("break *look_here\ncommands\nprovenance trace $rdi\nfind-retainer $rdi\n"
                      "continue\nend\ncontinue\n")
    [out] = by_hand(recording, f"source {script}")
    assert re.search("allocated by Main.fromParser.* is alive.*SIGKILL", out, re.DOTALL)


SETUP = [
    "set $stops = 0", r'python gdb.execute("define hook-stop\nset $stops = $stops + 1\nend")',
    "set $object = $rdi", "tbreak evacuate", "break GarbageCollect if $rdi != 99", "ignore 2 3",
    r'python gdb.execute("commands 2\necho user-command\nend")', "enable count 5 2",
    "break stg_gc_noregs", "disable 3", 'dprintf evacuate, "user-dprintf"',
    *(f"watch *(long *)(($object & ~7) + {offset})" for offset in (0, 8, 16, 24)),
    "watch object", "disable 8", "display $pc", "checkpoint", "handle SIGVTALRM print",
    "set language asm", "set exec-direction reverse", "set scheduler-locking step",
    "print 42", "up",
]
STATE = [
    "when", "frame", "thread", "info threads", "info registers", "info breakpoints",
    "info checkpoints", "info display", "info signals", "show values", "output $stops",
    "output $bpnum", "show user hook-stop", "show language", "show exec-direction",
    "show scheduler-locking", "show suppress-cli-notifications",
    "show breakpoint", "show args", "show may-call-functions",
]


@pytest.mark.parametrize("timeline", TIMELINES)
def test_trace_leaves_the_session_as_it_was(recording, timeline):
    trace = f"provenance trace $object --timeline {timeline}"
    out = by_hand(recording, trace.replace("$object", "$rdi"), *SETUP, *STATE, trace, *STATE,
                  "checkpoint", at=AT)
    before, traced, after = (out[-2 * len(STATE) - 2:-len(STATE) - 2], out[-len(STATE) - 2],
                             out[-len(STATE) - 1:-1])
    assert "Main.fromParser" in traced and traced == out[0]
    assert after == before and "user-dprintf" in before[5] and before[1].startswith("#1")
    assert out[-1].startswith("Checkpoint 2 ")


@pytest.mark.parametrize("timeline", TIMELINES)
def test_hit_counts_and_threads_are_kept(build, record, timeline):
    recording = record(build("Modules.hs", "-threaded"), "3000", "1231")
    state = ["info breakpoints", "info threads", "when", "show can-use-hw-watchpoints"]
    out = by_hand(recording, "set can-use-hw-watchpoints 0", "break *look_here", "continue",
                  "set $object = $rdi", "thread 2", *state,
                  f"provenance trace $object --timeline {timeline} --json", *state, "continue")
    assert document(out[9])["allocation"]["function"] == "Main.fromParser"
    assert out[5:9] == out[10:14] and "already hit 1 time" in out[5]
    assert "SIGKILL" in out[14], "the breakpoint that it stands at is not hit again"


@pytest.mark.parametrize("timeline", TIMELINES)
def test_ctrl_c_leaves_the_session_as_it_was(build, record, timeline):
    with Terminal(record(build("Modules.hs", "-optc-g"), "300000", "1231"), "--at", AT) as gdb:
        for command in SETUP:
            gdb.ask(command)
        before = [gdb.ask(command) for command in STATE]
        outcomes = []
        for delay, presses in ((0.05, 1), (0.2, 5), (0.5, 30)):
            gdb.start(f"provenance trace $object --timeline {timeline}")
            time.sleep(delay)
            for _ in range(presses):
                gdb.child.sendintr()
                time.sleep(0.005)
            time.sleep(0.1)
            outcomes.append(gdb.until_idle())
            assert [gdb.ask(command) for command in STATE] == before
        assert any("Cancelled" in text for text in outcomes)
        assert not any("stopped" in text or "user-" in text for text in outcomes)
        assert "Main.Module" in gdb.ask("provenance inspect $object")


@pytest.mark.parametrize("timeline", TIMELINES)
def test_gdb_carries_on_from_where_goto_and_follow_lead(recording, timeline):
    option = f"--timeline {timeline}"
    out = by_hand(recording, "provenance trace $rdi --json", "output $rdi", "break *look_here",
                  f"provenance goto $rdi {option}", "print/x $pc", "reverse-stepi", "stepi",
                  "print/x $pc", "continue", "output $rdi", at=AT)
    traced = document(out[0])
    allocation = traced["allocation"]
    assert re.search(r"^#0 .*Modules.hs", out[3], re.MULTILINE) and "stopped" not in out[3]
    assert value(out[4]) == value(out[7]) == allocation["pc"]
    assert "Breakpoint 1" in out[8] and out[9] == out[1]

    first = traced["moves"][0]
    out = by_hand(recording, f"provenance goto $rdi --move 1 {option}", "backtrace 1",
                  "break *look_here", "continue", f"provenance goto $rdi {option}",
                  "tbreak GarbageCollect", "continue",
                  f"provenance follow {first['from']} {option}", "continue", at=AT)
    assert "evacuate" in out[1] and first["to"] in out[7] and "Breakpoint 1" in out[8]
