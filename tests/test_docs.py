"""Runs the `console` blocks of the manual. What a page shows must be in the real output.

Numbers and addresses may differ, and a line with an ellipsis stands for any lines. The output
shown is GHC 9.0's, so with a later one the commands need only succeed.
"""
import os
import re
import shutil

import pytest

from harness import PROGRAM, SOURCE, TESTPROGS, ghc_since, run


def shape(line):
    return re.sub(r"0x[0-9a-f]+|\d[\d,.]*( [KMG]?i?B)?", "#", " ".join(line.split()))


def commands(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = entry.splitlines()
            yield command, [line for line in shown if line and "…" not in line]


@pytest.mark.parametrize("page", ["README.md", "docs/walkthrough.md", "docs/ghc-itself.md",
                                  "docs/ocaml.md", "docs/ruby.md", "docs/gambit.md"])
def test_the_commands_do_what_the_page_shows(page, tmp_path):
    if ghc_since(9, 2) and "thunk:stg_" in (SOURCE / page).read_text():
        pytest.skip("its commands name a thunk that only GHC 9.0 makes")
    shutil.copytree(TESTPROGS, tmp_path / "testprogs", copy_function=shutil.copyfile)
    environment = os.environ | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    found = list(commands(SOURCE / page))
    assert len(found) > 2
    for command, shown in found:
        output = run("bash", "-c", f"exec 2>&1; {command}", cwd=tmp_path, env=environment).stdout
        lines = {shape(line) for line in output.splitlines()}
        assert ghc_since(9, 2) or [line for line in shown if shape(line) not in lines] == [], output


def test_links_lead_somewhere():
    for page in [SOURCE / "README.md", *SOURCE.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name} links to {name}"
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            assert not anchor or anchor in [
                re.sub(r"[^\w-]", "", text.lower().replace(" ", "-")) for text in headings]
