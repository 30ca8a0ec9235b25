"""OCaml's own compiler as a real program, and the programs that are refused."""
import shutil
from pathlib import Path

import pytest

from harness import OCAMLOPT, TESTPROGS, provenance, query, run
from ocaml_probe import WORD, ask_all, figures


def ocaml_tool(name):
    """The program itself, where OCAMLOPT may be a script."""
    library = Path(run(OCAMLOPT, "-where").stdout.strip())
    return shutil.which(name, path=":".join(f"{folder}/bin" for folder in library.parents))


@pytest.fixture(scope="module")
def compiler(tmp_path_factory):
    """Gives the recording, and the counters that the runtime printed as it ended."""
    folder = tmp_path_factory.mktemp("compiler")
    library = Path(run(OCAMLOPT, "-where").stdout.strip())
    shutil.copy(library / "format.ml", folder / "large.ml")
    result = provenance("record", "-o", "run", "--", ocaml_tool("ocamlopt.opt"), "-g", "-c",
                        "-S", "-stop-after", "scheduling", "large.ml", cwd=folder,
                        env={"OCAMLRUNPARAM": "v=0x400", "OCAMLLIB": library})
    printed = "".join(f"gc {line.replace(':', '')}\n" for line in result.stderr.splitlines())
    return folder / "run", figures(printed, "gc")


def test_the_compiler(compiler):
    target, printed = compiler
    answers = ask_all(target, {"stats": "stats", "roots": "roots --limit 9999",
                               "sites": "sites --samples 500"}, "--at", "exit")
    assert not any(answer["partial"] or answer["warnings"] for answer in answers.values())
    counters = answers["stats"]["counters"]
    for name in "minor_collections", "major_collections", "promoted_words", "major_words":
        assert counters[name] == printed[name]
    assert 0 < answers["roots"]["bytes"] <= (counters["live_words"] + 256 * 1024) * WORD
    assert "Lexer.comment_list" in {root["name"] for root in answers["roots"]["roots"]}

    sites = answers["sites"]["sites"][:5]
    traces = ask_all(target, {n: f"trace {site['example']}" for n, site in enumerate(sites)},
                     "--at", "exit")
    assert [(trace["blame"]["file"], trace["blame"]["line"]) for trace in traces.values()] == [
        (site["file"], site["line"]) for site in sites]


def test_without_g_a_warning_says_what_is_missing(tmp_path):
    shutil.copy(TESTPROGS / "ocaml/sites.ml", tmp_path)
    (tmp_path / "other.ml").write_text("let () = print_newline ()")
    run(OCAMLOPT, "other.ml", "sites.ml", "-o", "sites", cwd=tmp_path)
    provenance("record", "-o", "run", "--", "./sites", 1000, cwd=tmp_path)
    for words in ["trace", "bigarray@1"], ["sites"]:
        answer = query(words[0], tmp_path / "run", *words[1:], "--at", "exit")
        assert "without -g" in " ".join(answer["warnings"])


def test_packed_modules_and_functions_with_no_scope(tmp_path):
    (tmp_path / "lib.ml").write_text("""
        let table = Hashtbl.create 7
        module A = struct let[@inline never] get x = x + 1 end
        module B = struct
          let[@inline never] get x = x * 3
          let[@inline never] hash x = x lxor 5
          let[@inline never] fill x = Hashtbl.add table (hash x) (A.get x, get (get x)); ()
        end
        let () = for i = 1 to 4 do B.fill i done""")
    for words in ("-c -for-pack P lib.ml", "-pack lib.cmx -o p.cmx", "p.cmx -o packed"):
        run(OCAMLOPT, "-g", *words.split(), cwd=tmp_path)
    provenance("record", "-o", "run", "--", "./packed", cwd=tmp_path)
    answers = ask_all(tmp_path / "run", {
        "roots": "roots --limit 99", "all": "calls --count P.Lib", "some": "calls --count P.Lib.B",
        "one": "calls --count P.Lib.B.hash"}, "--at", "exit")
    assert "P.Lib.table" in {root["name"] for root in answers["roots"]["roots"]}
    counts = {key: {row["function"]: row["calls"] for row in answers[key]["counts"]}
              for key in ("all", "some", "one")}
    assert sorted(counts["all"].values()) == [4, 4, 4, 8]
    assert counts["some"] == {"P.Lib.B.fill": 4} and counts["one"] == {"P.Lib.hash": 4}
    for key in "some", "one":
        assert "which submodule" in " ".join(answers[key]["warnings"])


def refusal(program, tmp_path):
    provenance("record", "-o", tmp_path / "run", "--", program)
    error = query("census", tmp_path / "run", status=1)["error"]
    assert error["code"] == "unsupported"
    return error["message"]


@pytest.mark.parametrize("flags", [(), ("-custom",)])
def test_bytecode_is_refused(tmp_path, flags):
    shutil.copy(TESTPROGS / "ocaml/globals.ml", tmp_path)
    run(OCAMLOPT.replace("ocamlopt", "ocamlc"), *flags, "globals.ml", "-o", "program", cwd=tmp_path)
    assert "bytecode" in refusal(tmp_path / "program", tmp_path)


def test_another_version_is_refused_unless_its_layout_is_assumed(build, tmp_path):
    version = run(OCAMLOPT, "-version").stdout.strip()
    other, program = f"9{version[1:]}", tmp_path / "program"
    program.write_bytes(build("ocaml/buffers.ml").read_bytes().replace(
        f"{version}\0".encode(), f"{other}\0".encode()))
    program.chmod(0o755)
    assert f"OCaml {other}" in refusal(program, tmp_path)
    census = query("census", tmp_path / "run", "--at", "exit",
                   "--assume-layout", version.rpartition(".")[0])
    assert census["objects"] > 100_000 and other in census["warnings"][0]
