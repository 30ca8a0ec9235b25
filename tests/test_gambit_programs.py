"""Gambit's own compiler as a real program, threads, endings, and the builds that are refused."""
import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from gambit_probe import SMALL_HEAP, balanced, both_ways, command, counts, line_of, said
from harness import SOURCE, TESTPROGS, provenance, query, run
from ocaml_probe import ask_all

PROCESSOR = "vmstate0.aligned_pstate[0].pstate."
OFFSETS = {
    "": "SETUP_STATE setup_state SYMBOL_TABLE symbol_table KEYWORD_TABLE keyword_table "
        "GLOBALS mem.glo_list.sublist[0].head "
        "VM vmstate0.vm_scmobj",
    PROCESSOR: """STACK_TRIP stack_trip FP fp STACK_BREAK stack_break HEAP_LIMIT heap_limit HP hp
        REGISTERS r PC pc ARGUMENT_COUNT na SAVED saved STACK_LIMIT_HANDLER handler_stack_limit
        HEAP_LIMIT_HANDLER handler_heap_limit FIRST_CALL_HANDLER handler_not_proc
        LAST_CALL_HANDLER handler_get_key_rest FORCE_HANDLER handler_force TEMP1 temp1
        BREAK_HANDLER handler_break INTERNAL_RETURN internal_return PROCESSOR processor_scmobj""",
    f"{PROCESSOR}mem.": """HALF_IN_USE tospace_offset_ STACK_SECTION stack_msection_
        STACK_START alloc_stack_start_ HEAP_SECTION heap_msection_ HEAP_START alloc_heap_start_
        SCAN_POINTER scan_ptr_ STILL_LIST still_objs_ STILL_WORDS words_still_objs_
        DEFERRED_STILL_WORDS words_still_objs_deferred_ COUNTED_BLOCKS rc_head_
        ALLOCATED_LESS_OCCUPIED bytes_allocated_minus_occupied_ DUE_WILLS executable_wills_
        WAITING_WILLS nonexecutable_wills_ EARLIER_SECTION_WORDS words_prev_msections_""",
    "vmstate0.mem.": """HEAP_WORDS heap_size_ SECTIONS the_msections_ COLLECTIONS nb_gcs_
        SECTIONS_IN_USE nb_msections_assigned_ GC_TIMES gc_user_time_ LAST_LIVE latest_gc_live_
        LAST_TIMES latest_gc_user_time_ LAST_HEAP latest_gc_heap_size_ LAST_STILL latest_gc_still_
        LAST_ALLOCATED latest_gc_alloc_ LAST_MOVABLE latest_gc_movable_"""}
CONSTANTS = """STATE_SIZE sizeof(___global_state_struct) LABEL_SIZE sizeof(___label_struct)
    GLOBAL_NEXT offsetof(___glo_struct,next) BLOCK_NEXT offsetof(___rc_header,next)
    BLOCK_DATA offsetof(___rc_header,data) SECTIONS_COUNT offsetof(___msections,nb_sections)
    SECTIONS_ARRAY offsetof(___msections,sections) SECTION_BASE offsetof(___msection,base)
    FALSE ___FAL NULL ___NUL VOID ___END_OF_CONT_MARKER STILL ___STILL PERMANENT ___PERM
    FORWARDED ___FORW TAG_PAIR ___tPAIR CAR ___PAIR_CAR PROCESSOR_FIELDS ___PROCESSOR_SIZE
    VM_FIELDS ___VM_SIZE REGISTER_COUNT ___NB_GVM_REGS SYMBOL_GLOBAL ___SYMBOL_GLOBAL
    SYMBOL_NEXT ___SYMKEY_NEXT WILL_TESTATOR ___WILL_TESTATOR TABLE_FLAGS ___GCHASHTABLE_FLAGS
    TABLE_FIRST_KEY ___GCHASHTABLE_KEY0 WEAK_VALUES ___GCHASHTABLE_FLAG_WEAK_VALS
    ALLOCATED_KEYS ___GCHASHTABLE_FLAG_MEM_ALLOC_KEYS THREAD_CONTINUATION ___THREAD_CONT
    CURRENT_THREAD ___PROCESSOR_CURRENT_THREAD"""


def pairs(text):
    return zip(text.split()[::2], text.split()[1::2], strict=True)


def library():
    return Path(re.search(r"libgambit\.so\S* => (\S+)", run("ldd", shutil.which("gsi")).stdout)[1])


def test_the_layout_is_that_of_the_installed_header():
    facts = [*pairs(CONSTANTS),
             *((name, f"offsetof(___global_state_struct, {path}{member})")
               for path, members in OFFSETS.items() for name, member in pairs(members)),
             *((name, f"___s{name}") for name in
               "STRUCTURE SYMBOL FRAME WEAK RETURN FOREIGN U8VECTOR S64VECTOR BIGNUM".split())]
    run("gcc", "-fsyntax-only", "-xc", f"-I{SOURCE}/lib", "-", input="\n".join([
        '#include "runtime/gambit/layout.h"', "#define ___VERSION 409003", "#include <gambit.h>",
        *(f'_Static_assert(GAMBIT_{name} == ({truth}), "{name}");' for name, truth in facts)]))


def test_the_compiler(tmp_path):
    source = library().resolve().parent / "_syntax-pattern.scm"
    words = "gsc", SMALL_HEAP, "-c", "-o", "out.c", source
    run(*words, cwd=tmp_path)
    native = (tmp_path / "out.c").rename(tmp_path / "native.c").read_text()
    provenance("record", "-o", "run", "--", *words, cwd=tmp_path)
    assert (tmp_path / "out.c").read_text() == native
    answers = ask_all(tmp_path / "run", {"stats": "stats", "sites": "sites --samples 300"})
    assert balanced(answers["stats"])["live_bytes"] > 10**6 and not answers["sites"]["partial"]
    sites = answers["sites"]["sites"][:3]
    assert all(site["function"].startswith("c#") for site in sites)
    traces = ask_all(tmp_path / "run",
                     {n: f"trace {site['example']}" for n, site in enumerate(sites)})
    assert [trace["blame"]["function"] for trace in traces.values()] == [
        site["function"] for site in sites]


def test_a_compiled_file_that_gsi_loads(tmp_path):
    for name in "origins.scm", "probe.scm":
        shutil.copy(TESTPROGS / "gambit" / name, tmp_path)
    run("gsc", "-track-scheme", "origins.scm", cwd=tmp_path)
    provenance("record", "-o", "run", "--", "gsi", SMALL_HEAP, "origins.o1", 500, cwd=tmp_path)
    answers = ask_all(tmp_path / "run", {"trace": "trace order@1", "sites": "sites --type order"})
    for place in answers["trace"]["blame"], answers["sites"]["sites"][0]:
        assert (place["function"], place["line"]) == ("take-order!", line_of("origins", "record"))


@both_ways
@pytest.mark.parametrize("loop", ["allocating", "plain"])
def test_threads_are_preempted_while_recorded(build, record, way, loop):
    recording = record(*command(build, "threads", way), loop)
    assert int(said(recording.stdout, "turns")[0][0]) >= 4
    assert not query("census", recording.directory, "--at", "exit")["partial"]


def test_a_heap_overflow_is_the_default_moment(build, record):
    program, _ = command(build, "sessions")
    recording = record(program, f"{SMALL_HEAP},h8000", "leaky", 10**6, status=70)
    census = query("census", recording.directory)
    assert census["moment"] == "stop" and counts(census)["session"] > 5000


def test_another_version_is_refused_unless_its_layout_is_assumed(tmp_path):
    """Only the check in ___setup is changed, so this library never gets as far as a heap."""
    compare = b"\x81\x3f"
    original = library().read_bytes()
    assert original.count(compare + struct.pack("i", 409003)) >= 1
    (tmp_path / library().name).write_bytes(original.replace(
        compare + struct.pack("i", 409003), compare + struct.pack("i", 409005)))
    provenance("record", "-o", tmp_path / "run", "--", "gsi", "-e", 1, status=None,
               env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})
    error = query("census", tmp_path / "run", status=1)["error"]
    assert error["code"] == "unsupported" and "Gambit 4.9.5" in error["message"]
    assumed = query("census", tmp_path / "run", "--at", "end", "--assume-layout", "4.9.3", status=1)
    assert assumed["error"]["code"] == "heap-unavailable"
