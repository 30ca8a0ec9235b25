"""The distribution's own ghc, which is stripped and dynamically linked, as it compiles a module."""
import re
import shutil

import pytest

from harness import TESTPROGS, provenance, query

MODULE = "GHC.Unit.Types.Module"


@pytest.fixture(scope="module")
def compiling(tmp_path_factory):
    """The recording, the moment of GHC's own largest census by type, and that census."""
    folder = tmp_path_factory.mktemp("ghc")
    shutil.copy(TESTPROGS / "Modules.hs", folder)
    provenance("record", "-o", "run", "--", "ghc", "-v0", "-O", "-c", "Modules.hs", "+RTS", "-hT",
               "-i0", "-A8m", "-qg", cwd=folder)
    [profile] = folder.glob("*.hp")
    samples = [dict(re.findall(r"^(?:[\w.-]+:)?([A-Z]\S*)\t(\d+)$", text, re.M))
               for text in profile.read_text().split("BEGIN_SAMPLE")[1:]]
    samples = [sample for sample in samples if sample]
    number = max(range(len(samples)), key=lambda i: int(samples[i].get(MODULE, 0)))
    return folder / "run", ("--at", f"gc:{number + 1}"), samples[number]


def test_the_census_is_ghcs_own(compiling):
    directory, at, sample = compiling
    census = query("census", directory, *at)
    ours = {row["type"]: row["bytes"] for row in census["types"]}
    # To run finalizers the collector boxes an Int in the nursery, which its own census leaves out.
    theirs = {name: int(size) for name, size in sample.items()
              if name.startswith("GHC.") and name not in ("GHC.Types.:", "GHC.Types.I#")}
    assert not census["partial"] and len(theirs) > 100 and theirs[MODULE] > 24 * 1000
    assert {name: ours.get(name) for name in theirs} == theirs
    assert ours["String"] + ours["GHC.Types.:"] == int(sample["GHC.Types.:"])


def test_why_there_are_thousands_of_modules(compiling):
    directory, at, sample = compiling
    merged = query("retainers", directory, MODULE, *at)
    assert merged["bytes"] == int(sample[MODULE]) and not merged["partial"]
    assert "GHC.Types.Name.External" in [path["steps"][-2]["type"] for path in merged["paths"][:5]]
    site = query("sites", directory, "--type", MODULE, "--samples", 300, *at)["sites"][0]
    assert (site["module"] or site["function"]).startswith(("GHC.Iface.", "GHC.Unit."))
    trace = query("trace", directory, site["example"], *at)
    assert trace["blame"]["pc"] == site["pc"] and trace["moves"][-1]["kept_by"]


def test_what_allocates_the_strings(compiling):
    directory, at, _ = compiling
    profile = query("sites", directory, "--type", "String", "--samples", 300, "--thunks", 1000, *at)
    blamed = [site["module"] or site["function"] for site in profile["sites"] if site["blamed"]]
    assert not profile["partial"] and any(name.startswith("GHC.Unit.") for name in blamed)
    assert not any(name.startswith(("GHC.Base", "GHC.List", "GHC.Internal.")) for name in blamed)
