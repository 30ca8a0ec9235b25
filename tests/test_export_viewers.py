"""The exports for viewers, read back by those viewers, against what programs are known to do."""
import collections
import os
import re
import resource
import shlex
import shutil
import sys

import pytest

from harness import PROGRAM, TESTPROGS, documents, gdb, provenance, query, replay, run
from ocaml_probe import ask_all, build_probed, line_of
from snapshot_readers import READERS, parse
from test_ocaml_sites import SITES
from test_targets import running
from viewers import (drawing, flame_graph, folded_stacks, hp_picture, hp_samples, own_amounts,
                     pprof, pprof_top)

AT = "--at", "break:look_here"
EXIT = "--at", "exit"
FORMATS = "pprof", "heapsnapshot", "hp", "folded", "dot"
COUNT, MODULE, CELL, BIN = 5000, 24, 24, 48
BIN_TYPE = "Data.Map.Internal.Bin"

every_reader = pytest.mark.parametrize("read", READERS)


@pytest.fixture(scope="module")
def modules(build, record):
    return record(build("Modules.hs"), COUNT, 1231, "+RTS", "-A256k").directory


def take_core(program, folder, count):
    gdb("set exec-wrapper prlimit --as=400000000", "break *look_here", f"run {count} 1231",
        f"gcore {folder}/core", args=[program])
    return folder / "core"


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    return take_core(build("Modules.hs"), tmp_path_factory.mktemp("core"), COUNT)


@pytest.fixture(scope="module")
def sites(build, record):
    """With the rounds that SITES is worked out for."""
    return record(build("ocaml/sites.ml"), 20000).directory


@pytest.fixture
def export(tmp_path):
    """Gives the file. The last answer is `export.answer`."""
    def write(target, kind, *options):
        path = tmp_path / f"heap.{kind}"
        write.answer = query("export", target, "--format", kind, "-o", path, *options)
        assert write.answer["bytes"] == path.stat().st_size and not write.answer["partial"]
        return path

    return write


def census(target, *at):
    return {row["type"]: row["bytes"] for row in query("census", target, *at)["types"]}


def at_line(top, mark):
    return sum(own for name, (own, _) in top.items()
               if name.endswith(f" sites.ml:{line_of('sites', mark)}"))


def test_pprof_has_what_each_line_keeps(export, sites):
    path = export(sites, "pprof", *EXIT, "--exact")
    assert re.search(r"^inuse_objects/count inuse_space/bytes", pprof(path, "-raw"), re.MULTILINE)
    objects, space = (pprof_top(path, kind, "-lines") for kind in ("inuse_objects", "inuse_space"))
    assert {mark: (at_line(objects, mark), at_line(space, mark)) for mark in SITES} == {
        mark: (kept, kept * size) for mark, (size, _, kept) in SITES.items()}
    assert pprof_top(path, "inuse_space")["Sites.work"][1] >= sum(
        kept * size for size, _, kept in SITES.values())


def test_pprof_has_both_the_live_and_the_allocated(export, sites):
    path = export(sites, "pprof", *EXIT)
    assert "Type: inuse_space" in pprof(path, "-top")
    live, made = (pprof_top(path, kind, "-lines") for kind in ("inuse_space", "alloc_space"))
    size, count, _ = SITES["tree"]
    assert at_line(live, "tree") == 0
    assert at_line(made, "tree") == pytest.approx(size * count, rel=0.1)
    assert sum(own_amounts(live).values()) == sum(census(sites, *EXIT).values())


def test_pprof_blames_the_users_functions_and_labels_types(export, modules):
    path = export(modules, "pprof", *AT, "--exact")
    only_nodes = pprof_top(path, "inuse_space", f"-tagfocus=type={BIN_TYPE}")
    assert set(own_amounts(only_nodes)) == {"Main.fromParser", "Main.fromCache"}
    assert only_nodes["Main.main"][1] == COUNT * BIN
    assert own_amounts(pprof_top(path, "inuse_objects", "-tagfocus=type=Main.Module")) == {
        "Main.fromParser": COUNT * 9 // 10, "Main.fromCache": COUNT // 10}


def test_by_pc_is_the_call_graph(export, modules):
    top = pprof_top(export(modules, "pprof", *AT, "--allocated", "--by", "pc"), "alloc_space")
    functions = query("calls", modules, *AT)["functions"]
    assert not functions[0]["function"].startswith("Main.from")
    for row in filter(lambda row: row["function"], functions):
        assert top[row["function"]] == pytest.approx(
            (row["self_bytes"], row["inclusive_bytes"]), abs=100)


def test_lazy_data_goes_to_the_line_that_asked_for_it(export, build, record, tmp_path):
    """No frame of that function is on the stack by the time that its lines are read."""
    (tmp_path / "text").write_text("a line\n" * 500)
    target = record(build("leaks/Lines.hs"), tmp_path / "text", tmp_path / "text").directory
    leaves = collections.Counter()
    for frames, size in folded_stacks(export(target, "folded")).items():
        leaves[frames[-1]] += size
    assert {name for name, _ in leaves.most_common(2)} == {"Main.loadFirst", "Main.loadSecond"}


def test_the_stacks_of_a_core_are_its_retainers(export, core):
    top = pprof_top(export(core, "pprof"), "inuse_space")
    assert "not who allocated" in export.answer["warnings"][0]
    assert own_amounts(top) == census(core) and top["Main.Module"][0] == COUNT * MODULE
    rows = query("dominators", core)["dominators"]
    assert top[BIN_TYPE][1] == max(row["retained"] for row in rows if row["type"] == BIN_TYPE)
    [root] = (name for name in top if name.startswith("stack thread"))
    assert top[root] == (0, max(row["retained"] for row in rows if row["type"] == "STACK"))

    [(frames, size)] = folded_stacks(export(core, "folded", "--type", "Module")).items()
    assert frames[-3:] == ("MUT_VAR", BIN_TYPE, "Main.Module") and size == COUNT * MODULE


def test_a_flame_graph_has_what_each_function_keeps(export, sites):
    path = export(sites, "folded", *EXIT, "--type", "bigarray")
    size, _, kept = SITES["bigarray"]
    assert flame_graph(path) == dict.fromkeys(
        ["all", "Sites", "Sites.work", "Sites.outside"], size * kept)
    boxes = flame_graph(export(sites, "folded", *EXIT, "--by", "retainer"))
    assert boxes["all"] == sum(census(sites, *EXIT).values())
    assert boxes["global Sites.pairs (sites.ml:6)"] == 16 + sum(
        size * kept for size, _, kept in (SITES["pair"], SITES["cell"]))


def test_hp_is_a_census_at_each_moment(export, modules):
    path = export(modules, "hp")
    (_, nothing), *samples = hp_samples(path)
    moments = export.answer["moments"]
    assert not nothing and len(samples) == len(moments) > 10 and moments[-1] == "exit"
    assert 'SAMPLE_UNIT "seconds"' in path.read_text()
    assert [time for time, _ in samples] == sorted({time for time, _ in samples})
    assert max(bands.get("Main.Module", 0) for _, bands in samples) == COUNT * MODULE
    for index in 0, len(samples) // 2, -1:
        assert samples[index][1] == census(modules, "--at", moments[index])
    assert {"Main.Module", BIN_TYPE} <= set(hp_picture(path).split())

    export(modules, "hp", "--at", "gc:8", "--samples", 2)
    moments = export.answer["moments"]
    assert "gc:4" in moments and moments[-1] == "gc:8" and len(moments) <= 4


def test_hp_of_ocaml_by_type_and_by_site(export, sites):
    size, _, kept = SITES["bigarray"]
    path = export(sites, "hp")
    assert max(bands.get("bigarray", 0) for _, bands in hp_samples(path)) == size * kept
    assert "bigarray" in hp_picture(path)
    path = export(sites, "hp", *EXIT, "--by", "blame")
    band = f"Sites.leak_(sites.ml:{line_of('sites', 'pair')})"
    series = [bands.get(band, 0) for _, bands in hp_samples(path)]
    size, _, kept = SITES["pair"]
    assert len(series) > 3 and series == sorted(series)
    assert series[-1] == pytest.approx(size * kept, rel=0.15) and band in hp_picture(path)


def test_hp_of_one_moment_is_flat_and_says_so(export, core, build, record):
    path = export(core, "hp")
    assert hp_samples(path) == [(0, census(core)), (1, census(core))]
    assert "flat" in export.answer["warnings"][0] and "Main.Module" in hp_picture(path)
    short = record(build("Modules.hs"), 10, 1).directory
    assert hp_samples(export(short, "hp", "--at", "break:Main.fromCache"))[0][1]["Main.Module"] > 0
    assert "No collection had ended" in export.answer["warnings"][0]
    short = record(build("Phases.hs"), "grow", 10).directory
    assert hp_samples(export(short, "hp"))[0][1] == census(short, *EXIT)
    assert "`exit`, which is the heap shown" in export.answer["warnings"][0]


def test_dot_draws_the_path_and_the_moves(export, modules):
    picture = drawing(export(modules, "dot", *AT, "--object", "$rdi"))
    trace = query("trace", modules, "$rdi", *AT)
    [node] = (label for label in picture.nodes
              if "built by Main.fromParser at Modules.hs:29" in label)
    assert node.startswith(trace["allocation"]["address"]) and trace["moves"]
    for move in trace["moves"]:
        _, label, node = picture.only_edge_from(node)
        assert label.startswith(f"GC {move['gc']}, kept by ") and move["to"] in node
    subject = node
    assert subject.startswith("Main.Module\n") and "1231" in subject.splitlines()[-1]

    [node], types = (label for label in picture.nodes if label.startswith("stack thread")), []
    while node != subject:
        node = picture.only_edge_from(node)[2]
        types.append(node.splitlines()[0].split()[-1])
    assert types == ["STACK", "MUT_VAR", BIN_TYPE, "Main.Module"]


def test_dot_draws_the_largest_types(export, core, sites):
    picture = drawing(export(core, "dot"))
    assert {f"{COUNT:,} x Main.Module", f"{COUNT:,} x {BIN_TYPE}"} <= {
        label.splitlines()[0] for label in picture.nodes}
    assert sum(label.startswith("MUT_VAR") for label in picture.nodes) == 1
    picture = drawing(export(sites, "dot", *EXIT, "--type", "bigarray"))
    assert picture.nodes[0].startswith(f"{SITES['bigarray'][2]} x bigarray")
    assert picture.nodes[1].startswith("global Sites.buffers")

    picture = drawing(export(core, "dot", "--object", "Module@1"))
    assert "moves are left out" in export.answer["warnings"][0]
    assert not any("allocated by" in label for label in picture.nodes)


def test_a_long_path_is_cut_short_and_says_so(export, build, record):
    target = record(build("ocaml/nested.ml")).directory
    top = pprof_top(export(target, "pprof", *EXIT, "--by", "retainer"), "inuse_space")
    assert "lack some inner frames" in export.answer["warnings"][0]
    assert own_amounts(top) == census(target, *EXIT) and top["block:tag199:size1"][1] > 100000
    labels = drawing(export(target, "dot", *EXIT, "--type", "string", "--limit", 1)).nodes
    assert "160 more steps" in labels and sum(label.startswith("block") for label in labels) == 40


@pytest.fixture(scope="module", params=["hidden", "crowds", "ocaml"])
def held(request, build, record, tmp_path_factory):
    """Heaps with weak pointers, ephemerons, finalizers, globals and a stack in many pieces."""
    if request.param == "ocaml":
        return record(build_probed(build, "holders")).directory
    wrapper = tmp_path_factory.getbasetemp() / "retained_cafs.c"
    shutil.copy(TESTPROGS / wrapper.name, wrapper)
    program = build("Holders.hs", wrapper, "-optl-Wl,--wrap=newCAF")
    return record(program, request.param, "+RTS", "-A64m", "-I0", "-V0").directory


@every_reader
def test_a_snapshot_has_the_census_and_every_retained_size(export, held, read):
    path = export(held, "heapsnapshot", *AT)
    nodes, types = read(path), census(held, *AT)
    sizes = collections.Counter()
    for node in nodes:
        sizes[node.name] += node.size
    assert +sizes == types and nodes[0].retained == sum(types.values())

    theirs = {raw["address"]: node for raw, node in zip(parse(path), nodes) if node.size}
    listings = ask_all(held, {name: f"objects {shlex.quote(name)} --sort retained --limit 1000"
                              for name in types}, *AT)
    ours = {int(row["address"], 16): row["retained"]
            for listing in listings.values() for row in listing["objects"]}
    assert len(ours) > len(types)
    assert ours == {address: theirs[address].retained for address in ours}


def test_a_snapshot_names_fields_and_roots(export, core):
    nodes = parse(export(core, "heapsnapshot"))
    [path] = query("retainers", core, "Module@7")["paths"]
    [node] = (node for node in nodes if node["name"] == "(stack roots)")
    field = "stack thread"
    for step in path["steps"]:
        [node] = {target: nodes[target] for _, name, target in node["edges"]
                  if name.startswith(field)
                  and nodes[target]["address"] == int(step["address"], 16)}.values()
        assert node["name"] == step["type"]
        field = step["field"]


def peak_memory(*words):
    """In bytes. A child starts from its parent's figure, so the parent has to be small."""
    script = ("import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
              "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    return 1024 * int(run(sys.executable, "-c", script, PROGRAM, *words).stdout.split()[-1])


def test_memory_does_not_grow_with_the_file(build, tmp_path):
    large, path = take_core(build("Modules.hs"), tmp_path, 300000), tmp_path / "heap"
    baseline = peak_memory("census", large)
    for kind in "heapsnapshot", "jsonl":
        used = peak_memory("export", large, "--format", kind, "-o", path)
        assert path.stat().st_size > 50 << 20 and used < baseline + (5 << 20)


def bytes_of(name, path):
    """Of a type whose objects have three words, in an export that is by retainer or by type."""
    if path.suffix == ".pprof":
        return pprof_top(path, "inuse_space")[name][0]
    if path.suffix == ".heapsnapshot":
        return sum(node["self_size"] for node in parse(path) if node["name"] == name)
    if path.suffix == ".hp":
        return hp_samples(path)[-1][1][name]
    if path.suffix == ".folded":
        return sum(size for frames, size in folded_stacks(path).items() if frames[-1] == name)
    return CELL * sum(int(count.replace(",", "")) for label in drawing(path).nodes
                      for count in re.findall(rf"^([\d,]+) x {name}\n.*such as", label))


def test_in_gdb_on_a_running_program(build, tmp_path):
    gdb("break *look_here", f"run {COUNT} 1231",
        *(f"provenance export --format {kind} -o heap.{kind}" for kind in FORMATS),
        args=[build("Modules.hs")], cwd=tmp_path)
    for kind in FORMATS:
        assert bytes_of("Main.Module", tmp_path / f"heap.{kind}") == COUNT * MODULE


def test_the_shell_and_a_replay_write_the_same_and_stay_where_they_were(export, modules, tmp_path):
    commands = [f"export --format {kind} -o {{}}.{kind} --json" for kind in FORMATS]
    commands.append("inspect $rdi --json")
    outputs = (
        provenance("shell", modules, *AT, input="\n".join(commands).replace("{}", "shell"),
                   cwd=tmp_path),
        replay(modules, *(f"provenance {command}".format("gdb") for command in commands), at=AT[1],
               cwd=tmp_path))
    for output in outputs:
        assert documents(output.stdout)[-1]["address"] == query(
            "inspect", modules, "$rdi", *AT)["address"]
    for kind in FORMATS:
        expected = export(modules, kind, *AT).read_bytes()
        assert [(tmp_path / f"{name}.{kind}").read_bytes() for name in ("shell", "gdb")] == [
            expected, expected]


def test_on_a_process(export, build):
    with running(build("Phases.hs"), "wait", COUNT) as process:
        for kind in FORMATS:
            assert bytes_of("Main.Item", export(f"pid:{process.pid}", kind)) == COUNT * CELL


@pytest.mark.parametrize("kind", FORMATS)
def test_a_failed_export_leaves_the_old_file(core, tmp_path, kind):
    path = tmp_path / "old"
    path.write_text("kept")
    result = provenance("export", core, "--format", kind, "-o", path, status=1,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)))
    assert "too large" in result.stderr
    assert path.read_text() == "kept" and os.listdir(tmp_path) == ["old"]


@pytest.mark.parametrize("words, code, advice", [
    ("pprof --by type", "usage", "blame, pc or retainer"),
    ("pprof --lines", "usage", "--lines does not apply to the pprof format"),
    ("pprof --allocated", "no-recording", "provenance record"),
    ("folded --by retainer --exact", "usage", "--exact does not apply to --by retainer"),
    ("folded --type Modul", "unknown-type", "Main.Module"),
    ("hp --by retainer", "usage", "type, blame or pc"),
    ("hp --by blame", "no-recording", "provenance record"),
    ("hp --samples 0", "usage", "from 1"),
    ("hp --exact", "usage", "--exact does not apply"),
    ("heapsnapshot --type Module", "usage", "--type does not apply"),
    ("dot --object Module@1 --type Module", "usage", "--type does not apply"),
    ("dot --type Module@1", "usage", "use --object"),
    ("dot --limit many", "usage", "whole number"),
    ("dot --object 0x10", "not-an-object", "0x10")])
def test_what_cannot_be_done_is_refused(core, tmp_path, words, code, advice):
    error = query("export", core, "-o", tmp_path / "x", "--format", *words.split(),
                  status=2 if code == "usage" else 1)["error"]
    assert error["code"] == code and advice in error["message"] and not os.listdir(tmp_path)
