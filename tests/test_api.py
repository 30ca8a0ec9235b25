"""The installed C API, against what the programs report about themselves.

The declarations below are those of a program built at API level 1. Add to them, never change one:
they are what checks that such a program still works.
"""
import collections
import contextlib
import ctypes
import os
import re
import shlex
import shutil
import threading
from ctypes import (CFUNCTYPE, POINTER, byref, c_bool, c_char_p, c_double, c_int64, c_size_t,
                    c_uint32, c_uint64, c_void_p)
from types import SimpleNamespace

import pytest

import ocaml_probe
import origins
from harness import BUILD, SOURCE, gdb, line_ranges, run

STOP = "break:look_here"
COUNT, KEY = 300, 123
BIRTH, MOVE, DEATH, GC_START, GC_END = range(1, 6)


def struct(*groups):
    fields = [(name, kind) for kind, names in groups for name in names.split()]
    return POINTER(type("Struct", (ctypes.Structure,), {"_fields_": fields}))


ERROR = struct((c_char_p, "code message"))
NOTES = struct((c_char_p, "moment"), (c_int64, "collections"), (c_bool, "partial"),
               (c_size_t, "warning_count"), (POINTER(c_char_p), "warnings"))
PLACE = struct((c_char_p, "function module file"), (c_uint32, "line last_line"), (c_uint64, "pc"))
OBJECT = struct((c_uint64, "address"), (c_char_p, "id type"), (c_uint64, "size"),
                (c_char_p, "storage"), (c_uint64, "indirectee"))
ROOT = struct((c_char_p, "kind name"), (PLACE, "place"), (c_uint64, "address"), (OBJECT, "object"))
REFERENT = struct((c_char_p, "kind field"), (c_uint64, "address"), (OBJECT, "object"),
                  (c_uint64, "key"))
MOVED = struct((c_uint64, "gc old new holder"),
               (c_char_p, "holder_type holder_field root_kind root_name"))
TRACE = struct((c_uint64, "address"), (c_char_p, "type"), (c_uint64, "indirectee"),
               (c_char_p, "source"), (PLACE, "allocation blame forced_by"),
               (c_size_t, "frame_count"), (POINTER(PLACE), "frames"),
               (c_bool, "frames_truncated has_history"), (c_uint64, "born_at born_after"),
               (c_size_t, "move_count"), (POINTER(MOVED), "moves"))
BORN = struct((c_char_p, "type"), (c_uint64, "size"), (c_double, "weight"),
              (PLACE, "allocation blame"), (c_bool, "blame_inferred"), (c_uint64, "at_moment"))
COLLECTION = struct((c_uint32, "generation"), (c_bool, "full live_estimated"),
                    (c_uint64, "live_bytes copied_bytes heap_bytes allocated_bytes"),
                    (c_int64, "elapsed_ns end_ns"))
EVENT = struct((c_uint32, "kind"), (c_uint64, "gc object old new"), (BORN, "birth"),
               (COLLECTION, "collection"))
PROGRESS = CFUNCTYPE(c_bool, c_void_p, c_char_p, c_uint64, c_uint64)
ITEMS = {"roots": ROOT, "objects": OBJECT, "referents": REFERENT, "events": EVENT}
RESULTS = {"api_level": ctypes.c_int, "last_notes": NOTES,
           **dict.fromkeys(["close", "set_progress", "free_error", "free_object", "free_trace"]),
           **dict.fromkeys(["open", "seek", "find_object", "trace_object"], ERROR),
           **{f"list_{name}": ERROR for name in ITEMS}}


def copied(value):
    """What the library lent, as Python's own data."""
    if isinstance(value, bytes):
        return value.decode()
    if not hasattr(type(value), "contents"):
        return value
    if not value:
        return None
    members = {}
    for name, _ in value.contents._fields_:
        member = getattr(value.contents, name)
        count = members.get(name[:-1] + "_count")
        members[name] = copied(member) if count is None else [copied(x) for x in member[:count]]
    return SimpleNamespace(**members)


def argument(value):
    if isinstance(value, list):
        return (c_char_p * (len(value) + 1))(*map(os.fsencode, value))
    return os.fsencode(value) if isinstance(value, (str, os.PathLike)) else value


class Failure(Exception):
    pass


def fails(code, words):
    return pytest.raises(Failure, match=f"^{code}: .*{words}")


class Target:
    def __init__(self, library, handle=None):
        self.library, self.handle = library, handle

    def plain(self, name, *args):
        function = getattr(self.library, "provenance_" + name)
        function.restype = RESULTS[name]
        result = function(*map(argument, args))
        if RESULTS[name] is ERROR and result:
            error = copied(result)
            self.plain("free_error", result)
            raise Failure(f"{error.code}: {error.message}")
        return copied(result)

    def call(self, name, *args):
        return self.plain(name, self.handle, *args)

    def fetch(self, name, kind, free, *args):
        result = kind()
        self.call(name, *args, byref(result))
        copy = copied(result)
        self.plain(free, result)
        return copy

    def find(self, text):
        return self.fetch("find_object", OBJECT, "free_object", text)

    def trace(self, text, options=None):
        return self.fetch("trace_object", TRACE, "free_trace", text, options)

    def list(self, name, *args, then=lambda item: True):
        items, raised = [], []

        def visit(context, item):
            try:
                assert context == 77
                items.append(copied(item))
                return then(items[-1]) is not False
            except BaseException as exception:
                raised.append(exception)
                return False

        callback = CFUNCTYPE(c_bool, c_void_p, ITEMS[name])(visit)
        self.call("list_" + name, *args, callback, c_void_p(77))
        if raised:
            raise raised[0]
        return items


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("make", "-s", "-C", BUILD, "install", f"prefix={folder}/first place")
    return (folder / "first place").rename(folder / "a préfix")


@pytest.fixture(scope="module")
def library(prefix):
    return ctypes.CDLL(prefix / "lib" / "libprovenance-api.so.1")


@pytest.fixture
def opened(library):
    with contextlib.ExitStack() as stack:
        def open_target(name, moment=None, exe=None):
            target = Target(library, c_void_p())
            target.plain("open", name, exe, byref(target.handle))
            stack.callback(target.call, "close")
            if moment:
                target.call("seek", moment)
            return target

        yield open_target


@pytest.fixture(scope="module")
def mortal(build, record):
    return record(origins.build_origins(build, *line_ranges()), "mortal")


@pytest.fixture(scope="module")
def modules(build, record):
    return record(build("Modules.hs"), COUNT, KEY).directory


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("core") / "core"
    gdb("break look_here", "run", f"gcore {path}", args=["--args", build("Modules.hs"), COUNT, KEY])
    return path


def death(recording):
    return int(re.search(r"^dead 0 (\d+)$", recording.stdout, re.M)[1])


@pytest.mark.parametrize("compiler", ["cc -std=c99", "clang -x c++ -std=c++11"])
def test_the_example_tells_an_objects_life(prefix, mortal, compiler, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig",
                                "LD_LIBRARY_PATH": f"{prefix}/lib"}
    if not shutil.which(compiler.split()[0]):
        compiler = compiler.replace("clang", "g++")
    # pkg-config quotes each byte of a character by itself.
    run("sh", "-c", "pkg-config --cflags --libs provenance | xargs "
        f"{compiler} -Wall -Wextra -Wshadow -pedantic -Werror -o biography "
        + shlex.quote(f"{prefix}/share/doc/provenance/examples/biography.c"),
        cwd=tmp_path, env=environment)
    result = run(tmp_path / "biography", mortal.directory, STOP, "$rdi", env=environment)
    site, (gc, first) = origins.site(mortal), origins.whereabouts(mortal)[0]
    assert len(origins.true_moves(mortal)) >= 3 and not result.stderr
    assert result.stdout.splitlines() == [
        f"Main.Thing at {first}",
        f"allocated by Main.{site} at Origins.hs:{origins.SITE_LINES[site]}",
        f"born at {first} after gc {gc}",
        *(f"moved to {new} in gc {gc}" for gc, _, new in origins.true_moves(mortal)),
        f"freed in gc {death(mortal)}"]
    result = run(tmp_path / "biography", tmp_path / "absent", STOP, "$rdi", env=environment,
                 status=1)
    assert result.stderr.startswith("no-target: Cannot open")


def test_only_the_public_names_are_exported(prefix, library):
    header = (prefix / "include" / "provenance.h").read_text()
    path = prefix / "lib" / "libprovenance-api.so"
    exported = {line.split()[-1] for line in run("nm", "-D", "--defined-only", path).stdout
                .splitlines()} - {"PROVENANCE_1"}
    assert exported == {f"provenance_{name}@@PROVENANCE_1" for name in RESULTS}
    assert set(re.findall(r"\bprovenance_(\w+)(?<!_fn)\(", header)) == set(RESULTS)
    assert not re.search(r"\bpv_|#define (?!PROVENANCE_)", header, re.I)
    assert re.search(r"SONAME +libprovenance-api\.so\.1\n", run("objdump", "-p", path).stdout)
    assert f"PROVENANCE_API_LEVEL {Target(library).plain('api_level')}\n" in header
    manual = (SOURCE / "docs" / "api.md").read_text()
    assert [name for name in RESULTS if f"provenance_{name}" not in manual] == []


def test_uninstalling_leaves_no_file(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "a copy", symlinks=True)
    run("make", "-s", "-C", BUILD, "uninstall", f"prefix={copy}")
    assert [path for path in copy.rglob("*") if not path.is_dir()] == []


def test_a_trace_has_the_moves_that_the_runtime_saw(opened, mortal):
    target = opened(mortal.directory, STOP + ":2")
    trace, site = target.trace("$rdi"), origins.site(mortal)
    notes = target.call("last_notes")
    assert (notes.moment, notes.partial, notes.warnings) == (STOP + ":2", False, [])
    assert (trace.born_after, hex(trace.born_at)) == origins.whereabouts(mortal)[0]
    assert len(trace.moves) == 3 and trace.address == trace.moves[-1].new
    assert [(move.gc, hex(move.old), hex(move.new)) for move in trace.moves] == origins.true_moves(
        mortal, until=notes.collections)
    assert all(move.holder and move.holder_type and move.holder_field for move in trace.moves)
    assert (trace.type, trace.source, trace.has_history) == ("Main.Thing", "replay", True)
    for place in trace.allocation, trace.blame, trace.frames[0]:
        assert (place.function, place.line) == ("Main." + site, origins.SITE_LINES[site])
    assert target.trace("$rdi", ["--mine=Main.make"]).blame.line == origins.SITE_LINES["make"]


@pytest.mark.parametrize("kind", ["recording", "core"])
def test_roots_and_referents_lead_to_every_object(opened, modules, core, kind):
    target = opened(core) if kind == "core" else opened(modules, STOP)
    roots = target.list("roots")
    assert {"stack", "stable-pointer", "global"} <= {root.kind for root in roots}
    pending, reached = [root.object for root in roots], {}
    while pending:
        if (each := pending.pop()) and reached.setdefault(each.address, each) is each:
            pending += [edge.object for edge in target.list("referents", each.id)
                        if edge.kind != "weak"]
    in_heap = [each for _, each in sorted(reached.items()) if each.storage != "static"]
    assert target.list("objects", None) == in_heap
    listed = target.list("objects", "Module")
    assert listed == [each for each in in_heap if each.type == "Main.Module"]
    assert [each.size for each in listed] == [24] * COUNT
    assert target.find("Module@7") == listed[6] and target.find("$rdi") in listed
    assert not target.call("last_notes").partial


def test_ocaml_roots_referents_and_events(opened, build, record):
    recording = record(ocaml_probe.build_probed(build, "origins"))
    target = opened(recording.directory, f"{STOP}:2")
    pending, reached = [root.object for root in target.list("roots")], {}
    while pending:
        if (each := pending.pop()) and reached.setdefault(each.address, each) is each:
            pending += [edge.object for edge in target.list("referents", each.id)
                        if edge.kind != "weak"]
    assert target.list("objects", None) == [each for _, each in sorted(reached.items())
                                            if each.storage != "static"]
    seen = ocaml_probe.sightings(recording.stdout)["merged-first"]
    events = target.list("events", [f"--object={seen[-1].address:#x}"])
    birth, *moves = (event for event in events if event.kind in (BIRTH, MOVE))
    assert birth.birth.allocation.line == ocaml_probe.line_of("origins", "merged-first")
    assert (birth.new, moves[0].new, moves[-1].new) == tuple(each.address for each in seen[1:])


def test_a_callback_may_trace_and_the_list_goes_on(opened, modules):
    target, sites = opened(modules, STOP), collections.Counter()
    whole = target.list("objects", "Module")

    def look(each):
        if each in whole[::30]:
            sites[target.trace(each.id).allocation.function] += 1
            assert target.find(f"Module@{whole.index(each) + 1}") == each
            assert len(target.list("referents", each.id)) == 1
            assert target.call("last_notes") is None
            with fails("usage", "callback"):
                target.call("seek", "exit")

    assert target.list("objects", "Module", then=look) == whole
    assert sum(sites.values()) == 10 and set(sites) <= {"Main.fromParser", "Main.fromCache"}
    assert target.call("last_notes").moment == STOP


def test_events_count_what_the_program_and_its_runtime_do(opened, build, record, tmp_path):
    recording = record(build("Modules.hs"), COUNT, KEY, "+RTS", f"-S{tmp_path}/statistics")
    events = opened(recording.directory, STOP).list("events", ["--type=Module", "--exact"])
    births = [event.birth for event in events if event.kind == BIRTH]
    assert collections.Counter((each.allocation.function, each.blame.line, each.size, each.weight)
                               for each in births) == {("Main.fromParser", 29, 24, 24): 270,
                                                       ("Main.fromCache", 33, 24, 24): 30}
    assert len({each.at_moment for each in births}) == COUNT
    rows = re.findall(r"^ *(\d+) +(\d+) +(\d+) .*\(Gen: +(\d+)\)",
                      (tmp_path / "statistics").read_text(), re.M)
    for kind in GC_START, GC_END:
        seen = [event.collection for event in events if event.kind == kind]
        assert rows and [(each.allocated_bytes, each.copied_bytes, each.live_bytes, each.generation)
                         for each in seen] == [tuple(map(int, row)) for row in rows]
        assert [each.full for each in seen] == [row[3] == "1" for row in rows]
    where, under_way = {}, None
    for event in events:
        if event.kind in (GC_START, GC_END):
            under_way = event.gc if event.kind == GC_START else None
            continue
        assert under_way == (None if event.kind == BIRTH else event.gc)
        assert where.get(event.object, 0) == event.old
        where[event.object] = event.new
    assert {MOVE, DEATH} <= {event.kind for event in events} and not any(where.values())


def test_a_callback_stops_its_list(opened, modules):
    target = opened(modules, STOP)
    for args in [("roots",), ("objects", None), ("objects", "Module"), ("referents", "Bin@1"),
                 ("events", ["--samples=5"])]:
        whole = target.list(*args)
        assert len(whole) > 1 and target.list(*args, then=lambda item: False) == whole[:1]
    with fails("usage", "callback for events"):
        target.list("events", ["--samples=5"], then=lambda event: target.find("$rdi"))


def children():
    with open(f"/proc/self/task/{threading.get_native_id()}/children") as file:
        return file.read().split()


def test_closing_in_a_callback_ends_the_list_and_the_replay(opened, modules):
    before = children(), os.sched_getaffinity(0), os.listdir("/proc/self/fd")
    target = opened(modules, STOP)
    assert children() != before[0]
    assert len(target.list("objects", None, then=lambda each: target.call("close"))) == 1
    target.handle = None
    assert (children(), os.sched_getaffinity(0), os.listdir("/proc/self/fd")) == before


def test_a_cancelled_replay_leaves_the_target_at_its_moment(opened, mortal):
    target, activities = opened(mortal.directory, STOP + ":2"), []
    before = target.find("$rdi")
    cancel = PROGRESS(lambda context, activity, done, total: bool(activities.append(activity)))
    target.call("set_progress", cancel, None)
    with fails("cancelled", ""):
        target.list("events", None)
    target.call("set_progress", None, None)
    assert len(activities) == 1 and activities[0] and target.find("$rdi") == before
    assert len(target.trace("$rdi").moves) == 3


def test_moments(opened, mortal):
    target = opened(mortal.directory)
    assert target.list("roots") and target.call("last_notes").moment == "peak"
    for gc, address in origins.whereabouts(mortal)[1:4]:
        target.call("seek", f"gc:{gc}")
        assert [hex(each.address) for each in target.list("objects", "Thing")] == [address]
        assert target.call("last_notes").collections == gc
    with fails("no-such-moment", "There is no gc:999"):
        target.call("seek", "gc:999")
    with fails("no-such-moment", "provenance_seek"):
        target.list("roots")
    assert target.call("last_notes").moment is None
    target.call("seek", "end")
    with fails("heap-unavailable", ""):
        target.list("roots")
    assert "The heap is gone" in target.call("last_notes").warnings[0]
    target.call("seek", f"gc:{death(mortal)}")
    assert target.list("objects", "Thing") == [] == target.call("last_notes").warnings


def test_a_core_has_no_past_and_says_so(opened, core):
    target = opened(core)
    with fails("no-recording", "a core file has no past"):
        target.call("seek", "peak")
    with fails("no-recording", "provenance record"):
        target.list("events", None)
    trace, notes = target.trace("$rdi"), target.call("last_notes")
    assert (trace.type, trace.source, trace.allocation, trace.has_history, trace.moves) == (
        "Main.Module", "candidates", None, False, [])
    assert (notes.moment, notes.partial) == ("now", True) and "be told" in notes.warnings[0]
    assert target.find("$rdi") and not target.call("last_notes").partial
    target.list("objects", "Module", then=lambda each: not target.trace(each.id))
    assert target.call("last_notes").partial


def test_bad_arguments(opened, library, modules, tmp_path):
    nothing, target = Target(library), opened(modules, STOP)
    with fails("no-target", "No such file"):
        opened(tmp_path / "absent")
    with fails("bad-file", "not a core file"):
        opened(__file__)
    with fails("usage", "`name`"):
        opened(None)
    with fails("usage", "`target`"):
        nothing.plain("open", modules, None, None)
    for name, count in [("seek", 1), ("find_object", 2), ("trace_object", 3), ("list_roots", 2),
                        ("list_objects", 3), ("list_referents", 3), ("list_events", 3)]:
        with fails("usage", "`target` may not be NULL"):
            nothing.call(name, *[None] * count)
        for first in [] if name == "seek" else [None, None if name == "list_roots" else "$rdi"]:
            with fails("usage", "may not be NULL"):
                target.call(name, first, *[None] * (count - 1))
    assert [nothing.call(name) for name in ("close", "last_notes", "free_error", "free_object",
                                            "free_trace")] == [None] * 5
    for text, code in [("", "usage"), ("0x8", "not-an-object"), ("Module", "ambiguous"),
                       ("Module@301", "not-an-object"), ("Nonesuch@1", "unknown-type")]:
        for ask in target.find, target.trace, lambda text: target.list("referents", text):
            with fails(code, ""):
                ask(text)
    for options in ["--at=peak"], ["--type", "Module"], ["--exact=1"], ["--samples=many"], [""]:
        with fails("usage", ""):
            target.list("events", options)
    assert len(target.list("objects", "Module")) == COUNT


def test_another_thread_is_refused(opened, modules):
    target, errors = opened(modules, STOP), []

    def ask():
        with fails("usage", "Another thread") as caught:
            target.find("$rdi")
        errors.append(caught)

    thread = threading.Thread(target=ask)
    thread.start()
    thread.join()
    assert errors and target.find("$rdi").type == "Main.Module"
