"""lib/bridge/bridge.h, as ctypes sees it."""
import ctypes
import enum
import os
from ctypes import (CFUNCTYPE, POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64,
                    c_void_p)
from typing import Any, Callable, Optional

import gdb


class ProbeKind(enum.IntEnum):
    CODE = 0
    CHANGE = 1
    ACCESS = 2


class Debuggee(enum.IntEnum):
    PLAIN = 0
    REVERSIBLE = 1
    OUR_REPLAY = 2


class Run(ctypes.Structure):
    _fields_ = [("backward", c_bool), ("interruptible", c_bool), ("step_thread", c_int64),
                ("signals", c_uint64)]


class Stop(ctypes.Structure):
    _fields_ = [("hits", c_uint64), ("signal", c_int), ("interrupted", c_bool),
                ("output", c_char_p)]


class Result(ctypes.Structure):
    _fields_ = [("line", c_size_t), ("number", c_uint64), ("address", c_uint64)]


class Reply(ctypes.Structure):
    _fields_ = [("out", c_char_p), ("err", c_char_p), ("status", c_int), ("moved", c_bool),
                ("results", POINTER(Result)), ("result_count", c_size_t)]


CALLBACKS = {
    "read": CFUNCTYPE(c_bool, c_uint64, c_void_p, c_size_t),
    "list_threads": CFUNCTYPE(c_bool),
    "list_images": CFUNCTYPE(c_bool),
    "evaluate": CFUNCTYPE(c_bool, c_char_p, POINTER(c_uint64)),
    "progress": CFUNCTYPE(c_bool, c_char_p, c_uint64, c_uint64),
    "notice": CFUNCTYPE(c_bool, c_char_p),
    "exchange": CFUNCTYPE(c_bool, c_char_p, POINTER(c_char_p)),
    "add_probe": CFUNCTYPE(c_bool, c_int, c_char_p, c_char_p),
    "clear_probes": CFUNCTYPE(c_bool),
    "resume": CFUNCTYPE(c_bool, POINTER(Run), POINTER(Stop)),
    "is_at_end": CFUNCTYPE(c_bool, POINTER(c_bool)),
}


class Debugger(ctypes.Structure):
    _fields_ = list(CALLBACKS.items())


# Each function's result, and then its parameters.
FUNCTIONS: dict[str, list[Any]] = {
    "pv_bridge_create": [c_void_p, POINTER(Debugger), c_int],
    "pv_bridge_destroy": [None, c_void_p],
    "pv_bridge_ask": [None, c_void_p, c_int, POINTER(c_char_p), c_bool, c_bool, POINTER(Reply)],
    "pv_bridge_complete": [c_size_t, c_int, POINTER(c_char_p), c_char_p, c_char_p, c_size_t],
    "pv_bridge_run_errand": [None, c_void_p, c_char_p, POINTER(Reply)],
    "pv_bridge_set_core": [None, c_void_p, c_char_p],
    "pv_bridge_fail": [None, c_void_p, c_char_p, c_char_p],
    "pv_bridge_add_thread": [c_bool, c_void_p, c_int64, POINTER(c_uint64)],
    "pv_bridge_add_image": [c_bool, c_void_p, c_char_p, c_char_p, c_uint64, c_bool],
    "pv_bridge_register_name": [c_char_p, c_size_t],
    "pv_bridge_query_name": [c_char_p, c_size_t],
    "pv_bridge_query_help": [c_size_t, c_size_t, c_char_p, c_size_t],
}


def load(path: str) -> ctypes.CDLL:
    try:
        # GDB has elfutils' libdw loaded, whose functions have the same names as libdwarf's.
        library = ctypes.CDLL(path, os.RTLD_LOCAL | os.RTLD_DEEPBIND)
    except OSError as error:
        raise gdb.GdbError(f"Provenance cannot load its library: {error}. Build it again.")
    for name, (result, *parameters) in FUNCTIONS.items():
        library_function = getattr(library, name)
        library_function.restype = result
        library_function.argtypes = parameters
    return library


def names(name_at: Callable[[int], Optional[bytes]]) -> list[str]:
    """What a C function gives for 0, 1, and so on up to NULL."""
    found: list[str] = []
    while (name := name_at(len(found))) is not None:
        found.append(name.decode())
    return found


def text_from(function: Callable[..., int], *arguments: Any) -> str:
    """What a C function writes as snprintf does, to a buffer and a size that it takes last."""
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0) + 1)
    function(*arguments, buffer, len(buffer))
    return buffer.value.decode(errors="replace")


def argv(words: list[str]) -> tuple[int, Any]:
    return len(words), (c_char_p * len(words))(*map(os.fsencode, words))
