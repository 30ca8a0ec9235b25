"""`report`: what its page shows, against what the programs know of themselves."""
import json
import os
import re
import resource
import shutil

import pytest

from harness import SOURCE, TESTPROGS, documents, gdb, provenance, query, replay, run
from ocaml_probe import WORD, line_of
from report_browser import Page, chromium

AT = "--at", "break:look_here"
REQUESTS, SESSIONS, ROUNDS = 40000, 20000, 20000
SECRET = "opensesame"
# A session, its node of the map, and its key.
SESSION_BYTES = (3 + 6 + 2) * WORD
SHOP = (TESTPROGS / "ReportShop.hs").read_text().splitlines()
LEAK = next(n for n, text in enumerate(SHOP, 1) if text.startswith("logIn token"))
MARKUP = b"</script><img src=x>\"'\n\xff<!--"
# As the page has to spell that.
SPELT = "</script><img src=x>\"'\\n"


def data_of(path):
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text())[1])


def report(target, path, *more, **options):
    document = query("report", target, "-o", path, *more, **options)
    assert document["bytes"] == path.stat().st_size
    return document


def bytes_in(text):
    amount, unit = re.search(r"([\d.]+) ([KMG]?)i?B", text).groups()
    return float(amount) * 1024 ** " KMG".index(unit or " ")


@pytest.fixture(scope="module")
def browser():
    with chromium() as driver:
        yield driver


@pytest.fixture(scope="module")
def shop(build, record):
    recording = record(build("ReportShop.hs"), REQUESTS, SECRET)
    assert int(recording.stdout.split()[0]) == SESSIONS
    return recording.directory


@pytest.fixture(scope="module")
def shop_page(shop, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "the shop é.html"
    document = report(shop, path, *AT)
    assert not document["partial"] and document["left_out"] == []
    assert document["sources"] == ["ReportShop.hs"]
    return path


@pytest.fixture(scope="module")
def core(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "core"
    gdb("set exec-wrapper prlimit --as=400000000", "break *look_here", f"run {REQUESTS} {SECRET}",
        f"provenance report -o {path}.html", f"gcore {path}", args=[build("ReportShop.hs")])
    return path


def test_it_opens_with_the_leak(browser, shop, shop_page):
    with Page(browser, shop_page) as page:
        assert page.text("section h2") == "1 leak suspect"
        assert page.text(".finding h3") == f"Leak suspectMain.logIn at ReportShop.hs:{LEAK}"
        assert page.text(".finding .marked") == SHOP[LEAK - 1]
        assert "global Main.sessions" in page.text(".finding .path li")
        assert page.text(".finding .amount").startswith("≈")
        assert bytes_in(page.text(".finding .amount")) == pytest.approx(
            SESSIONS * SESSION_BYTES, rel=0.1)
        assert not page.all(".finding .warning")
        assert "holds values" in page.text("#privacy")
        way = next(each for each in page.one(".finding").find_elements("css selector", ".way")
                   if "Main.Session" in each.text)
        page.click(way.find_element("css selector", "summary"))
        assert way.find_element("css selector", "li:last-child").text.endswith("Main.Session")
        assert int(re.search(r"(\d+)%", way.text)[1]) == pytest.approx(100 * 3 / 11, abs=5)
        _, *words = page.text(".command code").split()
    traced = query(*(shop if word == "DIR" else word for word in words))
    assert traced["blame"]["line"] == LEAK


def test_the_heap_over_time(browser, shop_page):
    with Page(browser, shop_page) as page:
        def growth(label):
            data, = (each["data"] for each in page.series("#over-time") if label in each["label"])
            return data[-1]["y"] / data[len(data) // 2]["y"]

        assert growth("Main.logIn") > 1.4 and growth("Main.stock") == pytest.approx(1)
        assert page.colours("#over-time") > 20
        page.point_at("#over-time", 3).perform()
        assert any(re.match(r" ≈ .* Main.logIn", line) for line in page.tooltip("#over-time"))
        page.press("#over-time", "By type")
        assert growth("Main.Session") > 1.4 and growth("Main.Product") == pytest.approx(1)
        assert "Main.Session" in page.text("#over-time .legend")
        assert [row[4].split()[0] for row in page.rows("#sites") if "growing" in row[4]] == [
            "Main.logIn"]


def test_the_flame_graph(browser, shop_page):
    with Page(browser, shop_page) as page:
        def names():
            return [bar["name"] for bar in page.series("#flame")[0]["data"]]

        def status():
            return page.text("#flame [role=status]")

        assert any("Main.render" in name for name in names()) and page.colours("#flame") > 20
        page.press("#flame", "Still live")
        index = names().index(f"Main.logIn at ReportShop.hs:{LEAK}")
        page.point_at("#flame", index).perform()
        assert page.tooltip("#flame")[0] == names()[index]
        page.point_at("#flame", index).click().perform()
        page.until(lambda: "Main.logIn" in status())
        assert bytes_in(status()) == pytest.approx(SESSIONS * SESSION_BYTES, rel=0.1)
        assert names()[1].startswith("Main.main") and "Main.Product" not in names()
        page.press("#flame", "Zoom out")
        assert "Main.Product" in names()
        page.press("#flame", "Types first")
        assert names()[1] == "Data.Map.Internal.Bin"
        page.one("#flame input").send_keys("main.session")
        assert bytes_in(status().split("Matches")[1]) == pytest.approx(SESSIONS * 24, rel=0.15)


def test_the_dominator_tree(browser, shop_page):
    with Page(browser, shop_page) as page:
        def rows_with(text):
            return [row for row in page.rows("#dominators") if text in row[3]]

        top = page.rows("#dominators")[0]
        assert "Main.sessions" in top[3]
        assert bytes_in(top[0]) == pytest.approx(SESSIONS * SESSION_BYTES, rel=0.04)
        sessions, = rows_with("20,000 × Main.Session")
        assert sessions[0] == "468.8 KiB" and SECRET in sessions[3]
        page.click(page.one("#dominators .branch > button"))
        assert not rows_with("× Main.Session") and not rows_with("× Main.Product")
        for _ in range(12):
            page.click(page.one("#dominators [aria-expanded=false]"))
            if rows_with("6,000 × Main.Product"):
                break
        assert len(rows_with("× Main.Session")) == 1
        assert rows_with("6,000 × Main.Product") or rows_with("1,500 × Main.Page")


def test_the_census_and_the_collections(browser, shop, shop_page):
    history = query("stats", shop, *AT)["history"]
    with Page(browser, shop_page) as page:
        page.press("#census", "Show more")
        assert len(page.rows("#census")) == len(query("census", shop, *AT)["types"])
        page.one("#census input").send_keys("main.p")
        page.press("#census", "Type")
        assert [row[2:] for row in page.rows("#census")] == [
            ["1,500", "Main.Page"], ["6,000", "Main.Product"]]
        assert page.text("#census [role=status]") == "2 types: 175.8 KiB in 7,500 objects"
        assert [(point["x"], point["y"]) for point in page.series("#collections")[1]["data"]] == [
            (row["gc"], row["live_bytes"]) for row in history]
        page.click(page.one("#collections summary"))
        assert "gc:2 " in page.text("#collections details")


def test_light_and_dark(browser, shop_page):
    def is_dark(page):
        return int(re.search(r"\d+", page.one("body").value_of_css_property("color"))[0]) > 128

    with Page(browser, shop_page, "dark") as page:
        assert is_dark(page)
        page.click(page.one("#theme"))
        assert not is_dark(page) and page.colours("#flame") > 20
        for link in page.all("#links a"):
            link.click()
            assert page.one(":target h2").is_displayed()


def test_ocaml(browser, build, record, tmp_path):
    target, path = record(build("ocaml/sites.ml"), ROUNDS).directory, tmp_path / "page.html"
    report(target, path, "--at", "exit")
    with Page(browser, path) as page:
        finding = next(each for each in page.all(".finding")
                       if f"sites.ml:{line_of('sites', 'pair')}\n" in each.text)
        assert "Leak suspect" in finding.text and "global Sites.pairs" in finding.text
        assert finding.find_element("css selector", ".marked").text.endswith("(* pair *)")
        assert "Sites.window" not in page.text("#findings")
        widths = [bar["x"][1] - bar["x"][0] for bar in page.series("#flame")[0]["data"]
                  if bar["name"].startswith("Sites.tree")]
        assert sum(widths) == pytest.approx(15 * ROUNDS * 4 * WORD, rel=0.05)
        assert ["625.0 KiB", "20,000"] in [[row[0], row[2]] for row in page.rows("#dominators")]


def test_ruby(browser, record, tmp_path):
    script = TESTPROGS / "report_keys.rb"
    target = record("ruby", "--disable-gems", script, SECRET, 8 ** 9).directory
    for name, more in ("with", ()), ("without", ("--no-values",)):
        report(target, tmp_path / f"{name}.html", "--samples", 300, *more)
    with Page(browser, tmp_path / "with.html") as page:
        assert page.text(".finding .marked").endswith("# leak")
        assert not page.all(".finding .warning")
        assert all(text in page.text(".finding .path") for text in ["$log", SECRET, str(8 ** 9)])
    without = (tmp_path / "without.html").read_text()
    assert SECRET not in without and f"[{8 ** 9}]" not in without


def test_no_suspects_is_not_the_same_as_cannot_tell(browser, build, record, shop, tmp_path):
    sound = record(build("Service.hs"), "sound", 60000).directory
    report(sound, tmp_path / "sound.html", "--at", "gc:25", "--samples", 300)
    report(shop, tmp_path / "early.html", "--at", "gc:1", "--samples", 300)
    with Page(browser, tmp_path / "sound.html") as page:
        assert page.text("section h2") == "No leak suspects" and page.all(".finding .marked")
    with Page(browser, tmp_path / "early.html") as page:
        assert "cannot be told" in page.text("#findings") and "suspect" not in page.text()


def test_a_core_shows_what_it_can(browser, core, tmp_path):
    document = report(core, tmp_path / "page.html")
    assert not document["partial"]
    assert [each["part"] for each in document["left_out"]] == ["sites", "flame", "collections"]
    with Page(browser, tmp_path / "page.html") as page:
        assert page.text(".finding h3") == "Large typeData.Map.Internal.Bin"
        assert "global Main.sessions" in page.text(".finding .path")
        assert "≈" not in page.text() and not page.all("#flame")
        assert "a core file has no past" in page.text("#left-out")
    assert data_of(core.with_suffix(".html"))["census"] == data_of(tmp_path / "page.html")["census"]


@pytest.mark.parametrize("kind", ["haskell", "ocaml"])
def test_dominator_rows_agree_with_the_query(kind, core, build, record, tmp_path):
    target, at = (core, ()) if kind == "haskell" else (
        record(build("ocaml/sites.ml"), ROUNDS).directory, ("--at", "exit"))
    report(target, tmp_path / "page.html", "--samples", 1, *at)
    rows = data_of(tmp_path / "page.html")["dominators"]["rows"]
    answer = query("dominators", target, "--limit", 100000, *at)
    retained = {row["address"]: row["retained"] for row in answer["dominators"]}
    singles = {row["address"]: row["bytes"] for row in rows if row["count"] == 1}
    assert len(singles) > 5 and singles.items() <= retained.items()
    assert sum(row["bytes"] for row in rows if row["parent"] is None) == answer["live_bytes"]
    for index, row in enumerate(rows):
        assert sum(each["bytes"] for each in rows if each["parent"] == index) == row["below_bytes"]


def test_a_damaged_core_says_so(browser, core, tmp_path):
    cut = shutil.copy(core, tmp_path / "core")
    address = int(query("objects", core, "Product", "--limit", 1)["objects"][0]["address"], 16)
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", run("readelf", "-lW", core).stdout)
    offset, = (int(at, 16) + address - int(start, 16) for at, start, size in loads
               if 0 <= address - int(start, 16) < int(size, 16))
    with open(cut, "r+b") as file:
        file.seek(offset)
        file.write(b"\x41" * WORD)
    document = report(cut, tmp_path / "page.html")
    assert document["partial"] and document["warnings"]
    with Page(browser, tmp_path / "page.html") as page:
        assert "This report is partial" in page.text()
        assert all(warning.replace("`", "") in page.text() for warning in document["warnings"])


def test_no_values(core, tmp_path):
    report(core, tmp_path / "with.html")
    assert not report(core, tmp_path / "without.html", "--no-values")["values"]
    assert SECRET in (tmp_path / "with.html").read_text()
    assert SECRET not in (tmp_path / "without.html").read_text()
    rows = data_of(tmp_path / "without.html")["dominators"]["rows"]
    assert rows and not any(row["preview"] for row in rows)


def test_source_that_is_gone_or_changed(browser, build, core, tmp_path):
    def source(*more, **options):
        report(core, tmp_path / "page.html", *more, **options)
        return data_of(tmp_path / "page.html")["findings"]["list"][0]["source"]

    assert (source()["newer"], source()["guessed"]) == (False, False)
    assert "--no-source" in source("--no-source")["missing"]
    original = build("ReportShop.hs").with_suffix(".hs")
    moved = original.rename(tmp_path / original.name)
    try:
        os.mkfifo(original)
        assert "--source DIR" in source()["missing"]
        assert source(cwd=tmp_path)["guessed"] and not source("--source", tmp_path)["guessed"]
        (edited := tmp_path / "edited").mkdir()
        (edited / moved.name).write_text("short\n")
        assert "has no line" in source("--source", edited)["missing"]
        long = "</script>" + "é" * 9999 + "end"
        (edited / moved.name).write_bytes(f"\t</script>\r\n{long}\r\n".encode() * 50)
        cut, short = sorted(set(source("--source", edited)["lines"]), key=len, reverse=True)
        assert short == " " * 8 + "</script>" and re.fullmatch("</script>é{80,99}…é{9,40}end", cut)
    finally:
        moved.replace(original)
    with Page(browser, tmp_path / "page.html") as page:
        assert "is newer than the program" in page.text(".finding .warning")


def test_the_targets_text_stays_text(browser, tmp_path):
    placeholder = "P" * len(MARKUP)
    source = (TESTPROGS / "ReportMarked.hs").read_text().replace("PLACEHOLDER", placeholder)
    (tmp_path / "Marked.hs").write_text(source)
    run("ghc", "-v0", "-O", "-g", "-debug", "Marked.hs", shutil.copy(
        TESTPROGS / "look_here.c", tmp_path), cwd=tmp_path)
    program = tmp_path / os.fsdecode(MARKUP.replace(b"/", b""))
    program.write_bytes((tmp_path / "Marked").read_bytes().replace(placeholder.encode(), MARKUP))
    program.chmod(0o755)
    provenance("record", "-o", tmp_path / "run", "--", program, SECRET + os.fsdecode(MARKUP))
    path = tmp_path / "page.html"
    report(tmp_path / "run", path, *AT, "--samples", 200, "--mine", "*.hs")
    assert path.read_text("utf-8").count("</script>") == 3
    with Page(browser, path) as page:
        assert not page.all("img") and len(page.all("script")) == 3
        assert "<script><img src=x>" in browser.title
        assert page.text(".finding h3").count(SPELT) == 2
        assert f'"{SECRET}</script>' in page.text(".finding .path")
        assert SPELT in page.text("#census") and SPELT in page.text("#sites")
        assert any(SPELT in bar["name"] for bar in page.series("#flame")[0]["data"])
    report(tmp_path / "run", path, *AT, "--samples", 200, "--no-values")
    assert SECRET not in path.read_text()
    with Page(browser, path) as page:
        assert '"…"' in page.text(".finding .path") and "left out" in page.text("#privacy")


def test_a_long_history_is_thinned_and_keeps_its_extremes(browser, build, record, tmp_path):
    target = record(build("ReportShop.hs"), 12000, "x", "+RTS", "-A8k").directory
    document = report(target, tmp_path / "page.html", "--at", "gc:5", "--samples", 50)
    history = query("stats", target, "--at", "gc:5")["history"]
    rows = data_of(tmp_path / "page.html")["collections"]["rows"]
    assert len(rows) <= 1500 < len(history)
    assert all(row.items() <= history[row["gc"] - 1].items() for row in rows)
    for key in "live_bytes", "elapsed_ns":
        assert max(row[key] for row in rows) == max(row[key] for row in history)
    reason, = (each["reason"] for each in document["left_out"])
    assert reason.startswith(f"{len(history) - len(rows):,} collections are left out")
    with Page(browser, tmp_path / "page.html") as page:
        assert reason in page.text("#left-out")


def test_a_build_without_charts_has_the_rest(browser, shop_page, tmp_path):
    text, count = re.subn(r"/\*!\n \* Chart\.js.*?</script>", "</script>", shop_page.read_text(),
                          flags=re.DOTALL)
    assert count == 1
    (tmp_path / "page.html").write_text(text)
    with Page(browser, tmp_path / "page.html") as page:
        assert "draws no charts" in page.text("#flame") and page.all(".finding .marked")


def test_in_the_shell_and_in_gdb(shop, tmp_path):
    words = "report --samples 200 -o"
    shell = provenance("shell", shop, *AT, input=f"{words} shell.html\n", cwd=tmp_path)
    assert f"Leak suspect: Main.logIn at ReportShop.hs:{LEAK}" in shell.stdout
    result = replay(shop, "p $pc", f"provenance {words} gdb.html --json", "p $pc", at=AT[1],
                    cwd=tmp_path)
    assert documents(result.stdout)[0]["findings"][0]["kind"] == "suspect"
    assert result.stdout.count("<look_here>") == 2
    assert data_of(tmp_path / "gdb.html")["sites"] == data_of(tmp_path / "shell.html")["sites"]


def test_a_failure_loses_nothing(core, shop, tmp_path):
    path = tmp_path / "page.html"
    path.write_text("the old one")
    small = resource.RLIMIT_FSIZE, (99999, 99999)
    assert "too large" in provenance("report", core, "-o", path, status=1,
                                     preexec_fn=lambda: resource.setrlimit(*small)).stderr
    assert query("report", shop, "-o", path, "--at", "break:main", status=1)["error"]
    for words, advice in [((), "-o FILE.html"), (("-o", core), "would be lost"),
                          (("-o", path, "--samples", 0), "--samples needs"),
                          (("-o", path, "--source", SOURCE / "COPYING"), "needs a folder"),
                          (("-o", "-", "--json"), "Name a file")]:
        assert advice in provenance("report", core, *words, status=2).stderr
    assert path.read_text() == "the old one" and os.listdir(tmp_path) == ["page.html"]
    assert provenance("report", core, "-o", "-").stdout.endswith("</html>\n")
