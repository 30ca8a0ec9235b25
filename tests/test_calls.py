"""`calls --by time` and `calls --count`, against programs that know their own shares and calls."""
import collections
import os
import re
import shutil

import pytest

from harness import OCAMLOPT, batch, documents, provenance, query, replay, run

STUBS = "ocaml/calls_stubs.c"
COMPILER = "/usr/bin/ocamlopt.opt"
ROUNDS, DEPTH = 20000, 20
WINDINGS, FIBER_ROUNDS = 1500000, 100000
ESTIMATE = r"Counting calls will take about \d+ s.*\n"


def build_with_stubs(build, source):
    return build(source, "calls_stubs.c", beside=(STUBS,))


@pytest.fixture(scope="module")
def counted(build, record):
    return record(build_with_stubs(build, "ocaml/calls_counted.ml"), ROUNDS, DEPTH)


@pytest.fixture(scope="module")
def timed(build, record):
    return record(build_with_stubs(build, "ocaml/calls_timed.ml"), 300000, 10).directory


@pytest.fixture(scope="module")
def winding(build, record):
    return record(build_with_stubs(build, "ocaml/calls_winding.ml"), WINDINGS).directory


@pytest.fixture(scope="module")
def fibers(build, record):
    if run(OCAMLOPT, "-version").stdout.startswith("4."):
        pytest.skip("OCaml 4 has no effects or domains")
    return record(build("ocaml/calls_fibers.ml"), FIBER_ROUNDS).directory


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    """Debian's stripped ocamlopt.opt on a module of its library: the command, and where it ran."""
    folder = tmp_path_factory.mktemp("compiler")
    library = run(COMPILER, "-where").stdout.strip()
    shutil.copy(f"{library}/camlinternalFormat.ml", folder / "large.ml")
    command = [COMPILER, "-g", "-w", "-a", "-c", "large.ml"]
    provenance("record", "-o", "run", "--", *command, cwd=folder)
    return command, folder


@pytest.fixture(scope="module")
def haskell(build, record):
    # A small nursery, so that many heap checks fail.
    return record(build("Calls.hs"), "+RTS", "-A16k").directory


def short(name):
    return name.rpartition(".")[2]


def edges(document):
    """{(callee, caller, kind): count}, as calls_counted.ml prints them."""
    found = collections.Counter()
    for function in document["counts"]:
        callee = short(function["function"])
        assert function["calls"] == sum(caller["calls"] for caller in function["callers"])
        found[callee, callee, "loop"] += function["loops"]
        for caller in function["callers"]:
            name = short(caller["function"])
            found[callee, name, "tail"] += caller["tail_calls"]
            found[callee, name, "call"] += caller["calls"] - caller["tail_calls"]
    return +found


def reported(recording):
    return {tuple(line.split()[:3]): int(line.split()[3])
            for line in recording.stdout.splitlines()}


def totals(document):
    return {function["function"]: function["calls"] for function in document["counts"]}


def test_a_module_is_counted_as_it_counts_itself(counted):
    document = query("calls", counted.directory, "--count", "Calls_counted", "calls_in_c",
                     "calls_cramped")
    found, truth = edges(document), reported(counted)
    assert len(truth) == 17 and {edge: found[edge] for edge in truth} == truth
    assert {edge for edge in found if edge[0] in ("leaf", "same", "add", "odd")} <= set(truth)
    assert totals(document)["Calls_counted.round"] == ROUNDS
    assert totals(document)["Calls_counted.never"] == 0
    assert (document["moment"], document["by"], document["partial"]) == ("end", None, False)


def test_tail_calls_from_functions_that_are_not_counted(counted):
    document = query("calls", "--count", "leaf", "Calls_counted.add", counted.directory)
    assert edges(document) == {edge: count for edge, count in reported(counted).items()
                               if edge[0] in ("leaf", "add")}


def test_counting_changes_no_memory(build, tmp_path):
    program = build_with_stubs(build, "ocaml/calls_counted.ml")
    provenance("record", "-o", tmp_path / "run", "--", program, 100, 5,
               env={**os.environ, "PROVENANCE_CHECK_ALL_MEMORY": "1"})
    document = query("calls", tmp_path / "run", "--count", "Calls_counted", "Stdlib", "Hashtbl",
                     "caml_apply2", "caml_c_call", "malloc", "write")
    assert totals(document)["Calls_counted.round"] == 100
    assert totals(document)["write"] == 1


def test_the_text_says_first_how_long(counted):
    result = provenance("calls", counted.directory, "--count", "spin", "leaf", "calls_cramped")
    assert re.match(ESTIMATE + r"Only a trap fits in 1 place\b", result.stderr)
    assert re.search(r"\b1  Calls_counted.spin at \S+, and 20,000 loops", result.stdout)
    assert re.search(r"20,000 +from Calls_counted.jump1 \(20,000 tail calls\)", result.stdout)


def test_the_estimate_comes_before_any_replay(counted):
    """It takes the whole run to find that this moment never comes."""
    words = "--count", "leaf", "--at", "break:Calls_counted.never"
    for result in (provenance("calls", counted.directory, *words, status=1),
                   provenance("shell", counted.directory, input=f"calls {' '.join(words)}\n",
                              status=1)):
        assert re.match(ESTIMATE + ".*Calls_counted.never", result.stderr)


def test_the_shell_gives_one_estimate_for_each_count(counted):
    ask = "calls --count Calls_counted.round --json\n"
    result = provenance("shell", counted.directory,
                        input=f"{ask}at break:Calls_counted.round:8\n{ask}"
                              f"calls --count Calls_counted.round --json --at end\n{ask}")
    assert [totals(document)["Calls_counted.round"]
            for document in documents(result.stdout)] == [ROUNDS, 7, ROUNDS, 7]
    assert len(re.findall(ESTIMATE, result.stderr)) == 4


@pytest.mark.parametrize("name", ["Calls_counted.round", "calls_cramped"])
def test_a_moment_bounds_the_counts(counted, name):
    document = query("calls", counted.directory, "--count", name, "--at", f"break:{name}:500")
    assert totals(document) == {name: 499} and not document["partial"]


def test_a_hundred_million_calls(build, record):
    recording = record(build_with_stubs(build, "ocaml/calls_counted.ml"), 1, 38)
    found = edges(query("calls", recording.directory, "--count", "fib"))
    assert found["fib", "fib", "call"] == reported(recording)["fib", "fib", "call"] > 10**8


def test_threads_and_signals(build, record):
    each = 10**7
    recording = record(build("ocaml/calls_threads.ml"), each)
    found = edges(query("calls", recording.directory, "--count", "leaf", "relay"))
    assert found == +collections.Counter({("leaf", "relay", "tail"): 3 * each,
                                          ("relay", "work", "call"): 3 * each,
                                          ("leaf", "handler", "call"): int(recording.stdout)})


def test_helpers_pass_a_call_on(winding):
    callers = {"calls_seven": "to_c", "called_back": "caml_start_program", "three": "partly",
               "first": "overly", "second": "overly", "pair": "tupled", "throw": "rethrow"}
    assert edges(query("calls", winding, "--count", *callers)) == {
        (callee, caller, "call"): WINDINGS for callee, caller in callers.items()}


def test_fibers_and_domains_are_counted(fibers):
    each_round = {("deep", "inner", "call"): 1, ("deep", "deep", "call"): 40,
                  ("ask", "deep", "tail"): 1, ("ask", "inner", "call"): 10,
                  ("leaf", "inner", "call"): 10, ("leaf", "answer", "call"): 11}
    assert edges(query("calls", fibers, "--count", "deep", "ask", "leaf")) == {
        edge: 2 * FIBER_ROUNDS * count for edge, count in each_round.items()}


def test_the_compilers_modules_are_counted_as_gdb_counts(compiler):
    command, folder = compiler
    document = query("calls", folder / "run", "--count", "Typecore", "Translcore", "Stdlib.List")
    assert len(document["counts"]) > 500
    # Few enough for a breakpoint.
    chosen = [function for function in document["counts"]
              if 50 < function["calls"] < 300 and not function["loops"]][::3][:12]
    # Quoted, since OCaml 5's symbols have a dot in them.
    breakpoints = [line for number, function in enumerate(chosen, 2)
                   for line in (f"break *'{function['symbol']}'", f"ignore {number} 1000000")]
    output = run("gdb", *batch(["tbreak caml_main", "run", *breakpoints, "continue",
                                "info breakpoints"]), "--args", *command, cwd=folder).stdout
    hits = [int(count) for count in re.findall(r"already hit (\d+) times", output)]
    assert len(hits) == 12 and hits == [function["calls"] for function in chosen]


def test_in_gdb_the_session_stays_where_it_is(counted):
    ask = "provenance calls --count Calls_counted.round --json"
    result = replay(counted.directory, "print $pc", ask, "provenance calls --by time --samples 5",
                    "print $pc", "stepi 3", ask, at="break:Calls_counted.round:500")
    assert re.search(ESTIMATE, result.stderr)
    output = result.stdout
    exact, stepped = documents(output)
    assert totals(exact) == {"Calls_counted.round": 499} and not exact["partial"]
    assert stepped["partial"] and "stop before this moment" in " ".join(stepped["warnings"])
    before, after = re.findall(r"^\$\d = (.*)", output, re.MULTILINE)
    assert before == after and "Flat profile" in output


def test_haskell_has_totals_and_no_callers(haskell):
    document = query("calls", haskell, "--count", "Main", "Callees.handle", "total")
    assert totals(document).items() >= {"Main.handle": 3000, "Main.step": 11, "Main.depth": 5001,
                                        "Main.go": 21, "Callees.handle": 2,
                                        "Callees.total": 3}.items()
    assert not any(caller["known"] for function in document["counts"]
                   for caller in function["callers"])
    assert "totals but no callers" in " ".join(document["warnings"])


def test_c_in_a_haskell_program_has_callers(haskell):
    document = query("calls", haskell, "--count", "GarbageCollect")
    function, = document["counts"]
    assert function["calls"] == document["moment_details"]["collections"] > 0
    assert function["callers"][0]["function"].startswith("scheduleDoGC")


@pytest.mark.parametrize("words, code, message", [
    ("--count Calls_counted.nothing", "unknown-function", "Calls_counted.nothing"),
    ("--count strlen", "unsupported", "indirect function"),
    ("--count leaf --samples 5", "usage", "takes no samples"),
    ("--by time --type string", "usage", "only for --by bytes"),
    ("--by time --samples 0", "usage", "from 1 to"),
    ("--by luck", "usage", "bytes or time")])
def test_refusals(counted, words, code, message):
    error = query("calls", counted.directory, *words.split(),
                  status=2 if code == "usage" else 1)["error"]
    assert error["code"] == code and message in error["message"]


def by_name(document):
    return {function["function"]: function for function in document["functions"]}


def test_shares_follow_the_work_and_not_the_replayers_stops(timed):
    """The limits are five standard errors, and more."""
    document = query("calls", timed, "--by", "time", "--samples", 3000,
                     "--at", "break:Calls_timed.finished")
    functions = by_name(document)
    burn = functions["calls_burn"]
    assert document["samples"] == 3000 and document["functions"][0] is burn
    assert burn["self_ns"] > 0.9 * document["ns"]
    shares = {short(caller["function"]): caller["ns"] / burn["self_ns"]
              for caller in burn["callers"]}
    assert set(shares) == {"half", "ping", "noisy", "eighth"}
    for name, share in {"half": 1 / 2, "quarter": 1 / 4, "noisy": 1 / 8, "eighth": 1 / 8}.items():
        inclusive = functions["Calls_timed." + name]["inclusive_ns"] / document["ns"]
        assert inclusive == pytest.approx(share, abs=0.06), (name, shares)
    assert "Calls_timed.sorting" not in functions
    # Each is on the stack 300 times.
    for name in "ping", "pong":
        assert (functions["Calls_timed." + name]["inclusive_ns"] ==
                pytest.approx(functions["Calls_timed.quarter"]["inclusive_ns"], rel=0.02))


def test_the_whole_run_with_its_libraries(timed):
    document = query("calls", timed, "--by", "time", "--samples", 1000, "--count", "sorting")
    functions = by_name(document)
    assert document["moment"] == "end" and totals(document) == {"Calls_timed.sorting": 10}
    assert any(str(name).startswith("Stdlib.List.") for name in functions)
    assert functions["caml_program"]["inclusive_ns"] > 0.95 * document["ns"]
    assert (sum(function["self_ns"] for function in document["functions"]) ==
            pytest.approx(document["ns"], rel=1e-4))
    text = provenance("calls", timed, "--by", "time", "--samples", 200,
                      "--at", "break:Calls_timed.finished").stdout
    assert re.search(r"Flat profile, from 200 samples:\n.*\n.* calls_burn\n", text)
    assert re.search(r"from Calls_timed.half\n", text)


def callers_by_time(directory, module):
    """{function: its callers}, for a module's functions. All but a few stacks have to be whole."""
    document = query("calls", directory, "--by", "time", "--samples", 2000)
    assert not any("stacks" in warning for warning in document["warnings"])
    functions = by_name(document)
    assert functions[module + ".rounds"]["inclusive_ns"] > 0.9 * document["ns"]
    return {short(name): {short(str(caller["function"])) for caller in function["callers"]}
            for name, function in functions.items() if str(name).startswith(module + ".")}


def test_stacks_are_read_amid_glue_and_exceptions(winding):
    found = callers_by_time(winding, "Calls_winding")
    truth = {"round": "rounds", "rethrow": "catch", "throw": "rethrow", "throw_quickly": "catch",
             "called_back": "caml_start_program", "three": "partly", "first": "overly",
             "second": "overly", "pair": "tupled", "(fun)": "send", "rounds": "Calls_winding"}
    assert len(found) > 10
    assert found == {name: {truth.get(name, "round")} for name in found}


def test_stacks_are_read_through_fibers(fibers):
    found = callers_by_time(fibers, "Calls_fibers")
    truth = {"deep": {"inner"}, "ask": {"deep", "inner"}, "leaf": {"inner", "answer"},
             "inner": {"caml_runstack"}, "outer": {"caml_runstack"}, "round": {"rounds"},
             "rounds": {"Calls_fibers", "body"}}
    assert all(found[name] <= truth[name] for name in truth), found
    assert found["rounds"] == truth["rounds"]


def test_stacks_that_end_early_are_reported(build, record):
    program = build("ocaml/calls_timed.ml", "-ccopt", "-fno-asynchronous-unwind-tables -g0",
                    "calls_stubs.c", beside=(STUBS,))
    document = query("calls", record(program, 100000, 0).directory, "--by", "time",
                     "--samples", 200)
    assert document["functions"][0]["function"] == "calls_burn"
    assert "could not be followed" in " ".join(document["warnings"])


def test_stacks_in_the_dynamic_loader_are_whole(timed):
    document = query("calls", timed, "--by", "time", "--samples", 200, "--at", "break:caml_main")
    assert document["samples"] > 0
    assert not any("stacks" in warning for warning in document["warnings"])


def test_the_stripped_compiler_by_time(compiler):
    document = query("calls", compiler[1] / "run", "--by", "time", "--samples", 1000)
    functions = by_name(document)
    assert document["warnings"] == []
    assert functions["Optmaindriver.main"]["inclusive_ns"] > 0.9 * document["ns"]
    # Not type_structure itself, which in OCaml 5 leaves by a tail call.
    assert functions["Typemod.type_structure.type_struct"]["inclusive_ns"] > 0.05 * document["ns"]
    # Its collector's marking and sweeping have lost their symbols, and are still told apart.
    callees = functions["caml_major_collection_slice"]["callees"]
    if not run(COMPILER, "-version").stdout.startswith("4."):
        # That only wraps another, which calls the marker, and the sweeper by way of caml_sweep.
        symbol = max(callees, key=lambda callee: callee["ns"])["symbol"]
        callees = [callee for function in document["functions"]
                   if function["symbol"] in (symbol, "caml_sweep")
                   for callee in function["callees"]]
    slices = {callee["symbol"] for callee in callees if not callee["function"]}
    assert len(slices) >= 2 and all(re.fullmatch(r"\w+\+0x\w+", symbol) for symbol in slices)


def test_haskell_by_time(build, record):
    directory = record(build("Modules.hs"), 100000, 1231).directory
    document = query("calls", directory, "--by", "time", "--samples", 500)
    functions = by_name(document)
    assert document["samples"] == 500 and document["warnings"] == []
    assert functions["GarbageCollect"]["inclusive_ns"] >= functions["evacuate"]["inclusive_ns"] > 0
    assert functions["Main.fromParser"]["inclusive_ns"] > 0
