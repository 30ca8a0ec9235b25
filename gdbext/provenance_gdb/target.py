"""What GDB is stopped in: its memory, threads and files, and the values of expressions."""
import os
import re
from typing import Iterator, NamedTuple, Optional

import gdb

from .tools import Failure, Selection, any_bytes, quietly, setting, thread_id

WORD_MASK = 2**64 - 1
# Not every remote server has these.
OPTIONAL_REGISTERS = ("fs_base", "gs_base")
ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")
TEXT_SECTION = re.compile(r"^\s*(0x[0-9a-f]+) - 0x[0-9a-f]+ is \.text(?: in (.*))?$", re.MULTILINE)
CORE_FILE = re.compile(r"^Local core dump file:\n\s*`(.*)',", re.MULTILINE)
# Linkers put the build id among the first sections.
BUILD_ID_REACH = 65536


class Image(NamedTuple):
    path: str
    name: str
    text: int
    is_program: bool


def read(address: int, size: int) -> bytes:
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except (gdb.MemoryError, OverflowError) as error:
        raise Failure("unreadable-memory", str(error))


def _file_name(text: str) -> bytes:
    """What GDB has decoded as UTF-8, whichever encoding Python gives to files."""
    return text.encode(errors="surrogateescape")


def core_file() -> Optional[bytes]:
    if not re.search(r"^\* +\d+ +core ", quietly("info connections"), re.MULTILINE):
        return None
    with setting("host-charset", "UTF-8"):
        found = CORE_FILE.search(quietly("info files"))
    return _file_name(found[1]) if found else None


def require_stopped() -> None:
    if gdb.selected_thread() is None:
        raise Failure("no-target", "There is no program to look at. Stop one with `run` or "
                      "`attach`, load a core with `core-file`, or start `provenance replay`.")
    if any(thread.is_running() for thread in gdb.selected_inferior().threads()):
        raise Failure("no-target", "The program is running. Stop it with `interrupt -a`.")
    architecture = gdb.newest_frame().architecture().name()
    if not architecture.startswith("i386:x86-64"):
        raise Failure("unsupported", f"Provenance reads x86-64 programs, not {architecture}.")


def _register(frame: gdb.Frame, name: str) -> int:
    try:
        return int(frame.read_register(name)) & WORD_MASK
    except (ValueError, gdb.error):
        if name in OPTIONAL_REGISTERS:
            return 0
        raise


def threads(registers: list[str]) -> list[tuple[int, list[int]]]:
    """Each thread's id and registers, the selected thread first."""
    require_stopped()
    selected = gdb.selected_thread()
    found = [(thread_id(selected), [_register(gdb.newest_frame(), name) for name in registers])]
    others = [thread for thread in gdb.selected_inferior().threads() if thread != selected]
    if not others:
        return found
    selection = Selection.current()
    try:
        for thread in sorted(others, key=lambda thread: thread.num):
            try:
                thread.switch()
                values = [_register(gdb.newest_frame(), name) for name in registers]
                found.append((thread_id(thread), values))
            except gdb.error as error:
                # A replay may list a thread that does not exist at this moment.
                if "remote failure reply" not in str(error):
                    raise
    finally:
        selection.restore()
    return found


def _is_what_gdb_read(path: str, name: str) -> bool:
    """The file may be on another machine, or have been rebuilt since GDB loaded it."""
    try:
        with open(path, "rb") as file:
            start = file.read(BUILD_ID_REACH)
    except OSError:
        return False
    build_ids = [objfile.build_id for objfile in gdb.objfiles()
                 if any_bytes(lambda: objfile.filename) == name]
    return all(bytes.fromhex(build_id) in start for build_id in build_ids if build_id)


def _images() -> Iterator[Image]:
    program = any_bytes(lambda: gdb.selected_inferior().progspace.filename)
    if not program:
        raise Failure("no-target", "GDB has no executable for this program. Name it with `file`.")
    for address, library in dict(TEXT_SECTION.findall(quietly("info files"))).items():
        name = library or program
        path = os.fsdecode(_file_name(name.removeprefix("target:")))
        if _is_what_gdb_read(path, name):
            yield Image(os.path.abspath(path), path, int(address, 16), not library)
        elif not library:
            raise Failure("bad-file", f"{path} is gone, or is not the file that GDB loaded. "
                          "Name a local copy of the program as it ran with `file`.")


def images() -> list[Image]:
    # In the C locale, GDB would refuse to give Python a file name that is not ASCII.
    with setting("host-charset", "UTF-8"):
        return list(_images())


def _as_address(value: gdb.Value) -> int:
    code = value.type.strip_typedefs().code
    if code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR):
        return int(value) & WORD_MASK
    if code != gdb.TYPE_CODE_FLT and value.address is not None:
        return int(value.address)
    raise gdb.error(f"a value of type {value.type} is not an address")


def _evaluate(expression: str) -> int:
    try:
        return _as_address(gdb.parse_and_eval(expression))
    except gdb.error as error:
        # A symbol with no DWARF, such as a static closure's, stands for its address.
        if "has unknown type" not in str(error) or not re.fullmatch(r"[\w']+", expression):
            raise
        return int(gdb.parse_and_eval(f"&{expression}"))


def evaluate(expression: str) -> int:
    """In the selected frame, and in its language if GDB can parse that."""
    if ASSIGNMENT.search(expression):
        raise Failure("usage", f"`{expression}` would change the program, which a query never "
                      "does. Use `print` for that.")
    unknown = '"unknown"' in quietly("show language").replace("auto; currently ", "")
    language = "c" if unknown else str(gdb.parameter("language"))
    try:
        with setting("may-call-functions", "off"), setting("language", language):
            return _evaluate(expression)
    except gdb.error as error:
        raise Failure("not-an-object", f"GDB cannot evaluate `{expression}`: "
                      f"{str(error).rstrip('.')}. Give an address, a register such as $rdi, "
                      "TYPE@N, or an expression with no function calls.")
