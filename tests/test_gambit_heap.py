"""Gambit's heap and figures, against the collector's own and what the programs hold."""
import random
import struct

import pytest

from gambit_probe import balanced, both_ways, command, counts, figures, moment, said, started
from harness import documents, gdb, provenance, query
from ocaml_probe import ask_all

HELD = {"in-global": 5000, "in-closure": 1, "in-table": 300, "in-continuation": 1000,
        "in-thread": 1, "in-promise": 1, "in-frame": 40000, "in-will": 1, "circle": 1}
FROM_THE_KERNEL = "user_ns", "system_ns", "real_ns", "minor_faults", "major_faults"


@pytest.fixture
def holders(build, record, way):
    return record(*command(build, "holders", way))


def runtimes_own(counters, but=()):
    return {name: value for name, value in counters.items() if name not in (*FROM_THE_KERNEL, *but)}


@both_ways
def test_every_collection_kept_exactly_what_is_live(holders):
    count = figures(said(holders.stdout, "shallow")[0])["collections"]
    script = "".join(f"at gc:{n + 1}\nstats --json\ncensus --json\n" for n in range(count))
    answers = documents(provenance("shell", holders.directory, input=script).stdout)
    assert len(answers) == 2 * count > 6
    for stats, census in zip(answers[::2], answers[1::2]):
        terms, counters = balanced(stats)["difference"], stats["counters"]
        assert census["bytes"] == stats["live_bytes"] and terms["garbage"] == terms["new"] == 0
        assert stats["unmovable_bytes"] + terms["requested"] == counters["last_gc_unmovable_bytes"]
        assert terms["links"] < stats["movable_bytes"] / 200


@both_ways
def test_the_figures_are_the_programs_own(holders):
    own = figures(said(holders.stdout, "deep")[0])
    stats = query("stats", holders.directory, "--at", f"gc:{own['collections']}")
    counters = stats["counters"]
    assert list(counters) == list(own)
    assert runtimes_own(counters, ["allocated_bytes"]) == pytest.approx(
        runtimes_own(own, ["allocated_bytes"]), abs=1, rel=0)
    assert counters["allocated_bytes"] == own["last_gc_allocated_bytes"]
    assert stats["heap_bytes"] == own["last_gc_heap_bytes"]
    assert 0 < counters["minor_faults"] <= own["minor_faults"]
    assert stats["last_collection"]["live_bytes"] == own["last_gc_live_bytes"]


def test_the_kernels_figures_are_those_that_the_program_last_read(build, record):
    recording = record(*command(build, "holders"))
    own = figures(said(recording.stdout, "shallow")[0])
    counters = query("stats", recording.directory, "--at", "exit")["counters"]
    assert (counters["minor_faults"], counters["major_faults"]) == (
        own["minor_faults"], own["major_faults"])
    assert counters["user_ns"] >= own["user_ns"] - 1 and counters["real_ns"] >= own["real_ns"]


@both_ways
def test_types_roots_and_dominators(holders):
    answers = ask_all(holders.directory, {
        "census": "census --limit 999", "roots": "roots --limit 9999", "top": "dominators",
        **{name: f"retainers {name}@1" for name in HELD}}, "--at", moment(holders.stdout, "deep"))
    assert not any(answer["partial"] or answer["warnings"] for answer in answers.values())
    live = counts(answers["census"])
    assert {name: live[name] for name in HELD} == HELD and "in-weak-table" not in live
    paths = {name: answers[name]["paths"][0] for name in HELD}
    roots = {name: (path["root"]["kind"], path["root"]["name"]) for name, path in paths.items()}
    assert roots.pop("in-will")[0] in ("finalizer", "register")
    assert roots == {
        "in-global": ("global", "many"), "in-closure": ("global", "one-closure"),
        "in-table": ("global", "table"), "in-continuation": ("global", "captured"),
        "in-promise": ("global", "lazy"), "circle": ("global", "figure"),
        "in-thread": ("stack", "thread waiter"), "in-frame": ("stack", "thread primordial")}
    for name, link in [("in-closure", "closure:remember"), ("in-thread", "frame:wait-for-ever"),
                       ("in-continuation", "frame:capture")]:
        assert link in [step["type"] for step in paths[name]["steps"]]

    listing = answers["roots"]
    retained = {root["name"]: root["retained"] for root in listing["roots"]}
    assert retained["many"] == 5000 * (24 + 24) and retained["large"] == 100000 + 48
    assert sum(root["retained"] for root in listing["roots"]) <= listing["bytes"]
    assert 5000 * 48 in [row["retained"] for row in answers["top"]["dominators"]]


@both_ways
def test_values_are_written_as_scheme_writes_them(holders):
    at = "--at", moment(holders.stdout, "shallow")
    answers = ask_all(holders.directory, {"roots": "roots --limit 9999", "it": "inspect circle@1"},
                      *at)
    assert answers["it"]["preview"] == r'#<circle name: "ré\"" radius: 2.5>'
    assert [field["name"] for field in answers["it"]["fields"]] == ["type", "name", "radius"]
    (samples,) = (root for root in answers["roots"]["roots"] if root["name"] == "samples")
    fields = query("inspect", holders.directory, samples["address"], *at)["fields"]
    assert [field["preview"] for field in fields] == [
        r"(1 #\a #t name key:)", "5000/3", "#<cpxnum 5000 2>", "#<bignum of 6 words>",
        "#<box 5000>", "loose", "#s16(-1 2)", "#f64(0.5)", "#f32(1.)", "#u64(7)", "#()"]


@both_ways
def test_a_process_and_its_core(build, way, tmp_path):
    with started([*command(build, "holders", way), "wait"], "idle") as (process, line):
        own = figures(line.split()[1:])
        answers = ask_all(f"pid:{process.pid}", {"stats": "stats", "census": "census --limit 999"})
        attached, held = documents(
            gdb("provenance stats --json", "find-retainer in-table --json",
                f"gcore {tmp_path}/core", args=["-p", process.pid]).stdout)
    assert counts(answers["census"])["in-continuation"] == 1000
    assert (held["paths"][0]["root"]["name"], held["paths"][0]["objects"]) == ("table", 300)
    from_core = query("stats", tmp_path / "core")
    for stats in answers["stats"], attached, from_core:
        counters = balanced(stats)["counters"]
        assert runtimes_own(counters, ["allocated_bytes"]) == pytest.approx(
            runtimes_own(own, ["allocated_bytes"]), abs=1, rel=0)
        assert stats["copied_bytes"] is None
    for stats in answers["stats"], attached:
        assert stats["counters"]["minor_faults"] >= own["minor_faults"] > 0
    assert [from_core["counters"][name] for name in FROM_THE_KERNEL] == [None] * 5


def test_allocated_bytes_between_collections(build, tmp_path):
    """The runtime's own function gives the truth, from inside the program."""
    output = gdb("set breakpoint pending on", "break ___vm_stats", "run", "continue",
                 "provenance stats --json",
                 'printf "own %.0f\\n", ((double (*)(void)) ___bytes_allocated)()',
                 args=["--args", *command(build, "holders")]).stdout
    assert documents(output)[0]["allocated_bytes"] == int(said(output, "own")[0][0]) > 10**6


@both_ways
def test_the_roots_are_right_at_every_instruction(build, way, tmp_path):
    script = tmp_path / "steps.gdb"
    script.write_text("""
        set $steps = 0
        while $steps++ < 600
          provenance census --json --limit 999
          stepi
        end""")
    output = gdb("set breakpoint pending on", "break ___gc_hash_table_set", "ignore 1 50",
                 "run", "delete", f"source {script}",
                 args=["--args", *command(build, "running", way), 100]).stdout
    censuses = documents(output)
    assert len(censuses) == 600 and not any(census["partial"] for census in censuses)
    assert {(live["held"], live["passed"]) for live in map(counts, censuses)} == {(100, 50)}


@pytest.mark.parametrize("api, status", [("leaky", 3), ("sound", 0)])
def test_max_growth(build, record, api, status):
    program = command(build, "sessions")
    recording = record(*program, api, 20)
    growth = query("stats", recording.directory, "--max-growth", "64K", status=status)["growth"]
    assert growth["bytes"] > 10 * 500 * 200 if status else growth["bytes"] < 1024
    with started([*program, api, 80, 0.02], "serving") as (process, _):
        stats = query("stats", f"pid:{process.pid}", "--watch", 600, "--interval", 0.01,
                      "--max-growth", "64K", status=status)
    assert stats["watch"]["ended_by"] == "exit" and stats["growth"]["exceeded"] == bool(status)


def test_a_damaged_heap_is_answered_or_refused(build, tmp_path):
    core = tmp_path / "core"
    output = gdb("set breakpoint pending on", "break ___cleanup", "run", f"gcore {core}",
                 f"provenance export --format jsonl -o {tmp_path}/graph",
                 'printf "state %#lx\\n", &___gstate0',
                 args=["--args", *command(build, "holders")]).stdout
    whole = core.read_bytes()
    [table], [count] = struct.unpack_from("Q", whole, 32), struct.unpack_from("H", whole, 56)
    segments = [struct.unpack_from("IIQQQQ", whole, table + 56 * i) for i in range(count)]
    objects = [int(line.split('"address":')[1].split('"')[1], 16)
               for line in (tmp_path / "graph").read_text().splitlines() if '"size"' in line]
    state, seed = int(said(output, "state")[0][0], 16), random.randrange(10**9)
    print("seed", seed)
    chance, marked = random.Random(seed), 0
    for _ in range(6):
        damaged = bytearray(whole)
        places = [chance.choice(objects) + 8 * chance.randrange(3) for _ in range(300)]
        for address in *places, state + 8 * chance.randrange(200):
            word = chance.choice([chance.getrandbits(64), chance.getrandbits(14),
                                  chance.choice(objects) + chance.choice([0, 1, 3, 9])])
            (offset,) = (offset + address - start for kind, _, offset, start, _, size in segments
                         if kind == 1 and start <= address < start + size)
            struct.pack_into("Q", damaged, offset, word)
        core.write_bytes(damaged)
        result = provenance("shell", core, status=None, input="".join(
            f"{words} --json\n" for words in [
                "census --duplicates", "dominators", "roots", "stats", "retainers pair",
                "objects frame", "objects record", "inspect continuation@1"]))
        answers = documents(result.stdout)
        assert result.returncode in (0, 1) and len(answers) == 8
        marked += answers[0]["partial"] or "error" in answers[0]
    assert marked > 3


def test_max_growth_counts_interned_symbols(record):
    recording = record("gsi", "-e", """(do ((i 0 (+ i 1))) ((= i 20000))
        (string->symbol (number->string i)) (if (= 0 (modulo i 1000)) (##gc)))""").directory
    stats = query("stats", recording, "--max-growth", "64K", status=3)
    assert stats["growth"]["bytes"] > 15000 * 40 and "interned symbols" in stats["warnings"][0]


def test_a_globals_name_is_its_value_and_no_type(record):
    recording = record("gsi", "-e", "(define-type dog) (define kennel (vector 1)) (##gc)").directory
    answer = query("retainers", recording, "kennel")
    assert (answer["type"], answer["paths"][0]["root"]["name"]) == ("vector", "kennel")
    assert query("objects", recording, "dog")["total"] == 0
    assert query("objects", recording, "kennel", status=1)["error"]["code"] == "unknown-type"


def test_what_apply_led_to_is_not_put_down_to_its_caller(record):
    recording = record("gsi", "-e", """(define (maker n) (make-f32vector n 0.))
        (define (go) (list (apply maker '(3)))) (define kept (go)) (##gc)""").directory
    made = query("trace", recording, "f32vector@1")["allocation"]
    assert [frame["function"] for frame in made["stack"][:2]] == ["(inside the interpreter)", "go"]


def test_what_is_made_at_once_between_distant_collections_is_no_suspect(record):
    recording = record("gsi", "-:m200000", "-e", """(##gc) (##gc) (##gc) (##gc)
        (define table (iota 50000))
        (do ((i 0 (+ i 1))) ((= i 20000)) (make-vector 100)) (##gc)""").directory
    answer = query("sites", recording, "--at", "gc:5")
    assert len(answer["over_time"]["points"]) >= 4 and answer["sites"][0]["objects"] > 40000
    assert answer["suspects"] == []
