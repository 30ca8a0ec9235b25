"""Where Ruby's objects came from, against the addresses and lines that Ruby itself reports."""
import json
import re

import pytest

from harness import RUBY, TESTPROGS, documents, provenance, query, replay, run, shell_queries

PROGRAMS = TESTPROGS / "ruby"
BARE = (RUBY, "--disable-gems")
ORDERS = 4000
AT = ("--at", "break:getppid")


def line_of(name, text):
    return 1 + [text in line for line in (PROGRAMS / name).read_text().splitlines()].index(True)


@pytest.fixture(scope="module")
def moves(record):
    """The recording, and for each line that it printed, GC.count and the addresses."""
    recording = record(*BARE, PROGRAMS / "moves.rb")
    rows = [line.split() for line in recording.stdout.splitlines()]
    return recording.directory, [(int(row[1]), row[2:]) for row in rows]


def expected_moves(rows, index):
    stops = [rows[0], *rows[2:]]
    return [(gc, before[index], after[index]) for (_, before), (gc, after) in zip(stops, stops[1:])
            if before[index] != after[index]]


def most_moved(rows):
    return max(range(8), key=lambda index: len(expected_moves(rows, index)))


def check_trace(trace, rows, index):
    assert [(move["gc"], move["from"], move["to"]) for move in trace["moves"]] == \
        expected_moves(rows, index)
    assert all(move["kept_by"]["field"] == f"[{index}]" for move in trace["moves"])
    made = trace["allocation"]
    assert (made["address"], made["gc"], made["type"]) == \
        (rows[0][1][index], rows[0][0], "Traveller")
    assert [(frame["function"], frame["line"]) for frame in made["stack"]] == [
        ("Object#make", line_of("moves.rb", "Traveller.new")),
        ("block in <main>", line_of("moves.rb", "{ make }")),
        ("<main>", line_of("moves.rb", "{ make }"))]
    assert made["builtin"]["function"] == "Class#new" and made["file"].endswith("/moves.rb")


def test_trace_goes_back_through_each_compaction(moves):
    recording, rows = moves
    traces = shell_queries(recording, "break:getppid:2", *(f"trace {each}" for each in rows[-1][1]))
    for index, trace in enumerate(traces):
        check_trace(trace, rows, index)
    assert any(trace["moves"] for trace in traces)


def test_gdb_traces_goes_to_and_follows_an_object(moves):
    recording, rows = moves
    index = most_moved(rows)
    last, doomed = rows[-1][1][index], rows[1][1][0]
    trace, _, first, *_ = documents(replay(
        recording, f"provenance trace {last} --json",
        f"provenance goto {last} --json", f"provenance follow {rows[0][1][index]} --json",
        at="break:getppid:2").stdout)
    check_trace(trace, rows, index)
    move = first["move"]
    assert (move["gc"], move["from"], move["to"]) == expected_moves(rows, index)[0]
    unmoved, death = documents(replay(
        recording, f"provenance trace {rows[0][1][index]} --timeline gdb --json",
        f"provenance follow {doomed} --json", at=AT[1]).stdout)
    assert unmoved["allocation"] == trace["allocation"]
    assert death["fate"] == "died" and rows[1][0] < death["gc"] <= rows[2][0]


def own_lines(answer):
    found = {}
    for site in answer["sites"]:
        if (site["file"] or "").endswith("sites.rb"):
            row = found.setdefault(site["line"], [0, 0])
            row[:] = row[0] + site["objects"], row[1] + site["bytes"]
    return found


@pytest.fixture(scope="module")
def orders(record):
    return record(*BARE, PROGRAMS / "sites.rb", ORDERS).directory


def test_exact_sites_are_those_of_allocation_sourceline(orders):
    report = run(*BARE, PROGRAMS / "sites.rb", ORDERS, "report").stdout.splitlines()
    theirs = {line: row for line, *row in (map(int, text.split()) for text in report)
              if row[0] >= 100 and line < line_of("sites.rb", "def report")}
    answer = query("sites", orders, "--exact", *AT)
    assert answer["exact"] and answer["warnings"] == []
    ours = own_lines(answer)
    # Ruby 3.1 puts the empty hash down to the next instruction's line.
    first = line_of("sites.rb", '"a string"') - 1
    for line in range(first, first + 4):
        assert ours[line][0] == ORDERS // 16
        if run(RUBY, "-v").stdout.startswith("ruby 3.1") and line >= first + 2:
            theirs.pop(line, None)
    assert len(theirs) >= 4
    for line, (objects, size) in theirs.items():
        # A line also makes the cache for each of its calls, which each_object leaves out.
        assert 0 <= ours[line][0] - objects <= 3 and 0 <= ours[line][1] - size <= 400, line
    assert ours[line_of("sites.rb", "LOG = ")][1] > ORDERS * len("a line of the log")


def test_sampled_churn_is_within_its_interval(orders):
    answer = query("sites", orders, "--allocated", "--type", "Array", *AT)
    top = answer["sites"][0]
    size = int(run(RUBY, "-robjspace", "-e", "p ObjectSpace.memsize_of(Array.new(50))").stdout)
    assert (top["function"], top["line"]) == ("Shop.serve", line_of("sites.rb", "Array.new(50)"))
    assert top["bytes_low"] * 0.99 <= ORDERS * size <= top["bytes_high"] * 1.01
    graph = {row["function"]: row for row in query("calls", orders, *AT)["functions"]}
    assert [caller["function"] for caller in graph["Order#initialize"]["callers"]] == ["Shop.serve"]


def test_events_tell_of_each_birth_and_death(orders, tmp_path):
    provenance("export", orders, "--format", "events", "--type", "Order", "--allocated", "--exact",
               "-o", tmp_path / "events", *AT)
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    kinds = [event.get("event") for event in events]
    assert kinds.count("birth") == ORDERS and kinds.count("move") > 0
    assert ORDERS * 3 // 4 - 2 <= kinds.count("death") <= ORDERS * 3 // 4


def test_heapy_reads_the_dump(orders, tmp_path):
    dump = tmp_path / "dump.json"
    provenance("export", orders, "--format", "ruby-dump", "--exact", "-o", dump, *AT)
    counts = re.findall(r"object count: +(\d+)", run("heapy", "read", dump).stdout)
    roots = dump.read_text().count('{"type":"ROOT"')
    assert sum(map(int, counts)) == query("census", orders, *AT)["objects"] + roots
    by_count = run("heapy", "read", dump, "all").stdout.split("object count")[1]
    found = re.search(rf"(\d+) +\S+sites.rb:{line_of('sites.rb', 'Order.new')}\n", by_count)
    assert 0 <= int(found[1]) - ORDERS // 4 <= 3


@pytest.mark.parametrize("place, kept", [("Shop.serve:41", 10), ("serve:5", 1),
                                         (f"sites.rb:{line_of('sites.rb', 'LOG <<')}:41", 11),
                                         ("Order#initialize:9", 3)])
def test_a_moment_can_be_a_method_or_a_line(orders, place, kept):
    # One more may be left on the machine's stack.
    assert query("objects", orders, "Order", "--at", f"break:{place}")["total"] in (kept, kept + 1)


@pytest.mark.parametrize("arguments, code, words", [
    (["census", "--at", "break:sites.rb:1"], "no-such-moment", "No statement starts"),
    (["census", "--at", "break:Shop.missing"], "no-such-moment", "is known as Shop.missing"),
    (["census", "--at", f"break:Shop.serve:{ORDERS + 1}"], "no-such-moment", f"{ORDERS} times"),
    (["calls", "--by", "time"], "unsupported", "--by bytes"),
    (["objects", "Ordre"], "unknown-type", "Order"),
])
def test_what_cannot_be_answered_says_why(orders, arguments, code, words):
    error = query(arguments[0], orders, *arguments[1:], status=1)["error"]
    assert error["code"] == code and words in error["message"]


def test_sites_stops_at_a_method_after_libraries_have_been_loaded(record):
    script = """require "stringio"
        def here = nil
        def grow = $log = +""
        grow; GC.start; 100.times { $log << "x" * 10**5 }; here"""
    recording = record(*BARE, "-e", script).directory
    for option in [], ["--allocated"]:
        sites = query("sites", recording, "--exact", "--at", "break:here", *option)["sites"]
        assert max(site["bytes"] for site in sites if site["line"] == 3) > 10**7


def test_an_object_that_grows_in_place_has_its_sizes_over_time(record):
    script = '$log = +""\n40.times { $log << "x" * 10**5; 2000.times { [] }; GC.start }'
    recording = record(*BARE, "-e", script).directory
    answer = query("sites", recording, "--at", "exit")
    rows = {row["gc"]: row["live_bytes"] for row in query("stats", recording)["history"]}
    assert len(answer["over_time"]["points"]) > 20
    for point in answer["over_time"]["points"]:
        assert point["bytes"] == pytest.approx(rows[point["gc"]], rel=0.1)


def test_the_entries_of_a_record_are_told_apart(record):
    script = """class Item; end
        $caches = { config: Array.new(20) { Item.new }, sessions: Array.new(900) { Item.new } }"""
    answer = query("retainers", record(*BARE, "-e", script).directory, "Item", "--at", "exit")
    assert [(path["steps"][0]["field"], path["objects"]) for path in answer["paths"]] == \
        [("[:sessions]", 900), ("[:config]", 20)]


def test_the_run_has_its_figures_after_ruby_has_freed_them(orders, tmp_path):
    stats = query("stats", orders)
    assert stats["run"]["collections"] == len(stats["history"]) > 3
    assert stats["difference"]["unaccounted"] == 0
    profile = query("export", orders, "--format", "hp", "-o", tmp_path / "heap.hp")
    assert len(profile["moments"]) == len(stats["history"]) + 1


def test_the_peak_says_if_the_heap_grew_after_it(record):
    recording = record(*BARE, "-e", 'GC.start; $late = "x" * 10**7').directory
    peak, late = query("census", recording), query("census", recording, "--at", "exit")
    assert late["bytes"] - peak["bytes"] > 10**7 - 10**5 and "--at exit" in peak["warnings"][0]


def test_threads_and_timeouts_work_under_record(record):
    recording = record(*BARE, PROGRAMS / "threads.rb")
    assert recording.stdout == "timed out\n" * 3 + "100 parcels\n"
    made = query("trace", recording.directory, "Parcel@50", "--at", "exit")["allocation"]
    assert [frame["function"] for frame in made["stack"]] == \
        ["block in Object#produce", "Object#produce", "block in <main>"]


def test_with_a_jit_the_heap_is_read_but_lines_are_refused(record):
    recording = record(*BARE, "--yjit", PROGRAMS / "sites.rb", ORDERS).directory
    assert query("objects", recording, "Order", *AT)["total"] in (ORDERS // 4, ORDERS // 4 + 1)
    for arguments in ["trace", recording, "Order@1"], ["sites", recording]:
        error = query(*arguments, *AT, status=1)["error"]
        assert error["code"] == "unsupported" and "JIT" in error["message"]


def test_rdoc_has_the_objects_that_it_counts(tmp_path):
    """It counts after a full collection, at the end of documenting part of the standard library."""
    script = """require "rdoc/rdoc"
        $rdoc = RDoc::RDoc.new
        $rdoc.document(["-q", "--ri", "-o", ARGV[0], RbConfig::CONFIG["rubylibdir"] + "/set.rb"])
        GC.start
        Process.ppid
        p ObjectSpace.each_object(RDoc::AnyMethod).count { _1.instance_of?(RDoc::AnyMethod) }"""
    methods = int(provenance("record", "-o", tmp_path / "run", "--", RUBY, "-e", script,
                             tmp_path / "out").stdout)
    census, sites = shell_queries(tmp_path / "run", AT[1], "census",
                                  "sites --type AnyMethod --mine '*/rdoc/'")
    assert {row["type"]: row["objects"] for row in census["types"]}["RDoc::AnyMethod"] == methods
    assert census["dead"]["objects"] < 20 and census["warnings"] == sites["warnings"] == []
    assert sites["objects"] == methods > 50
    assert sites["sites"][0]["function"].startswith("RDoc::Parser::Ruby#parse_method")
