"""lib/symbols, against binutils."""
import re
import shutil

import pytest

from harness import BUILD, TESTPROGS, run

LOAD = 0x555555554000


def ask(program, requests, load=0):
    lines = "".join(f"{request}\n" for request in requests)
    result = run(BUILD / "tests/tools/symbolize", program, hex(load), input=lines)
    return [line.split() for line in result.stdout.splitlines()]


def instructions(program, start=0, end=1 << 62):
    """{address: the symbol that objdump lists it under}"""
    listing = run("objdump", "-d", "--no-show-raw-insn", "-j", ".text", f"--start-address={start}",
                  f"--stop-address={end}", program).stdout
    found, symbol = {}, None
    for line in listing.splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*)>:", line):
            symbol = heading[1]
        elif (row := re.match(r" +([0-9a-f]+):\t(.*)", line)) and "nop" not in row[2]:
            found[int(row[1], 16)] = symbol
    return found


def addr2line(program, addresses):
    lines = run("addr2line", "-f", "-s", "-e", program, *map(hex, addresses)).stdout.splitlines()
    return [(function, place.split()[0]) for function, place in zip(lines[::2], lines[1::2])]


def nm(program, *flags):
    rows = map(str.split, run("nm", "--defined-only", *flags, program).stdout.splitlines())
    return [(name, kind, int(address, 16)) for address, kind, name in rows]


def test_every_global_symbol_is_where_nm_says(build):
    program = build("Modules.hs")
    symbols = [row for row in nm(program) if row[1] in "TDRB" and "@" not in row[0]]
    assert len(symbols) > 1000
    answers = ask(program, [name for name, _, _ in symbols] + ["evacuate_nothing"])
    assert [answer[0] for answer in answers] == [hex(row[2]) for row in symbols] + ["?"]


def test_a_library_gives_the_default_version_of_a_symbol():
    libc = "/lib/x86_64-linux-gnu/libc.so.6"
    default = {name.split("@@")[0]: address for name, kind, address in nm(libc, "-D")
               if "@@" in name and kind in "TW"}
    assert "pthread_cond_wait" in default
    answers = ask(libc, default, LOAD)
    assert [int(answer[0], 16) - LOAD for answer in answers] == list(default.values())


@pytest.mark.parametrize("flags", [(), ("-O2",), ("-O2", "-gdwarf-4"),
                                   ("-ffunction-sections", "-Wl,--gc-sections")])
def test_c_functions_and_lines_match_addr2line(build, flags):
    program = build("hits.c", "-fno-inline", *flags)
    ours = {pc: symbol for pc, symbol in instructions(program).items()
            if symbol.split(".")[0] in ("main", "count", "complain")}
    assert len(ours) > 30
    answers = ask(program, [hex(pc + LOAD) for pc in ours], LOAD)
    for (pc, symbol), answer, (_, place) in zip(ours.items(), answers, addr2line(program, ours)):
        assert answer[:2] == [symbol, symbol.split(".")[0]], hex(pc)
        assert f"{answer[3]}:{answer[4]}" == place, hex(pc)


def ghc_blocks(program):
    """(name, linkage name, start, end) for each basic block in readelf's dump."""
    blocks, names = [], None
    for die in run("readelf", "--debug-dump=info", program).stdout.split("Abbrev Number")[1:]:
        values = dict(re.findall(r"DW_AT_(\w+) *: (\S+)", die))
        if "DW_TAG_subprogram" in die:
            names = values["name"], values.get("linkage_name") or values["MIPS_linkage_name"]
        if names and "low_pc" in values and "DW_TAG_compile_unit" not in die:
            blocks.append((*names, int(values["low_pc"], 16), int(values["high_pc"], 16)))
    return [block for block in blocks if 0 < block[2] < block[3]]


@pytest.mark.parametrize("flags", [(), ("-split-sections",)])
def test_every_haskell_block_has_its_procedure_and_no_borrowed_line(build, flags):
    program = build("Modules.hs", *flags)
    blocks = [block for block in ghc_blocks(program) if block[2] > 0x400000]
    pcs = [end - 1 for _, _, _, end in blocks]
    answers = ask(program, map(hex, pcs))
    assert [tuple(answer[1:3]) for answer in answers] == [block[:2] for block in blocks]
    for answer, (_, place) in zip(answers, addr2line(program, pcs)):
        assert answer[4] == "0" or f"{answer[3]}:{answer[4]}" == place
    lines = [{answer[4] for answer in answers if answer[2].endswith(name)}
             for name in ("Main_zdwfromParser_info", "zdsgo8_info")]
    # The second is Map.insert, specialised into this module. addr2line puts it in main.
    assert lines == [{"29"}, {"0"}]


def test_a_line_starts_where_gdb_breaks(build):
    program = build("hits.c")
    lines = (TESTPROGS / "hits.c").read_text().splitlines()
    place = "hits.c:%d" % next(n for n, line in enumerate(lines, 1) if "counted line" in line)
    said = run("gdb", "-nx", "-batch", "-ex", f"break {place}", program).stdout
    assert ask(program, [place, "its.c" + place[6:], "hits.c:1"]) == [
        [re.search(r"at (0x\w+)", said)[1]], [], []]


def test_a_separate_debug_file_is_used_only_for_its_own_build(build, tmp_path):
    program, stripped, debug = build("hits.c"), tmp_path / "hits", tmp_path / "hits.debug"
    run("objcopy", "--only-keep-debug", program, debug)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program, stripped)
    requests = ["count", ask(program, ["count"])[0][0]]
    assert ask(stripped, requests) == ask(program, requests)
    assert ask(stripped, requests)[1][3] == "hits.c"
    shutil.copy(build("hits.c", "-O2"), debug)
    assert ask(stripped, requests) == [["?"], ["?", "?", "?", "?", "0"]]


@pytest.mark.parametrize("section", [".debug_info", ".debug_abbrev", ".debug_line", ".symtab",
                                     ".debug_aranges", ".strtab"])
def test_a_damaged_section_is_survived_in_silence(build, tmp_path, section):
    program = build("Modules.hs")
    header = re.search(re.escape(section) + r" +\w+ +\w+ (\w+) (\w+)",
                       run("readelf", "-SW", program).stdout)
    start, size = int(header[1], 16), int(header[2], 16)
    requests = [hex(block[2]) for block in ghc_blocks(program)] + ["Modules.hs:29", "main"]
    for stride in (1, 7, 61):
        data = bytearray(program.read_bytes())
        for at in range(start + stride - 1, start + size, stride):
            data[at] ^= 0xA5
        (tmp_path / "damaged").write_bytes(data)
        result = run(BUILD / "tests/tools/symbolize", tmp_path / "damaged", "0",
                     input="\n".join(requests) + "\n")
        assert result.stderr == "" and result.stdout.count("\n") >= len(requests)
