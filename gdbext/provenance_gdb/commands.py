"""`provenance QUERY` and `find-retainer`, made from the library's table of queries."""
import contextlib
import ctypes
import os
import re
from typing import Callable, Optional, Union

import gdb

from . import abi, replay
from .bridge import Answer, Bridge
from .tools import gdb_error, is_remote, quietly, write

# Quotes count only around a whole word: a Haskell name may end in one, and C uses them too.
WORD = re.compile(r"""'([^']*)'(?!\S)|"([^"]*)"(?!\S)|(\S+)""")


def _debuggee() -> abi.Debuggee:
    number = gdb.selected_inferior().connection_num
    if number is not None and number == replay.connection_number():
        return abi.Debuggee.OUR_REPLAY
    if is_remote() and "enabled" in quietly("show remote reverse-continue-packet"):
        return abi.Debuggee.REVERSIBLE
    return abi.Debuggee.PLAIN


def _name_results(results: list[tuple[int, int]]) -> None:
    pointer = gdb.lookup_type("unsigned long").pointer() if results else None
    for name, address in [*results, *(("", first) for _, first in results[:1])]:
        assert pointer
        gdb.set_convenience_variable(f"pv{name}", gdb.Value(address).cast(pointer))


class Queries:
    """Keeps a bridge for as long as GDB's events say that it holds."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._bridge: Optional[Bridge] = None
        self._subject: object = None
        self._files_changed = False
        self._changed = True
        self._busy = False
        gdb.events.cont.connect(self._note_change)
        gdb.events.stop.connect(self._note_change)
        gdb.events.memory_changed.connect(self._note_change)
        gdb.events.register_changed.connect(self._note_change)
        gdb.events.inferior_call.connect(self._note_change)
        gdb.events.new_objfile.connect(self._note_file_change)
        gdb.events.clear_objfiles.connect(self._note_file_change)
        gdb.events.exited.connect(self._note_file_change)

    def _note_change(self, event: object) -> None:
        self._changed = True

    def _note_file_change(self, event: object) -> None:
        self._files_changed = True

    def _current_subject(self) -> object:
        inferior = gdb.selected_inferior()
        return inferior.num, inferior.pid, inferior.connection_num, len(gdb.objfiles())

    def _current_bridge(self) -> Bridge:
        subject = self._current_subject()
        if self._bridge is None or subject != self._subject or self._files_changed:
            old, self._bridge = self._bridge, Bridge(self._library, _debuggee())
            self._subject = subject
            if old:
                old.close()
        return self._bridge

    def answer(self, call: Callable[[Bridge], Answer]) -> Answer:
        if self._busy:
            raise gdb.GdbError("A query cannot start while another is under way.")
        try:
            self._busy = True
            answer = call(self._current_bridge())
            # C knows of the changes that it made itself, and keeps the name of its moment.
            if gdb.selected_thread() is not None:
                self._subject = self._current_subject()
                self._changed = self._files_changed = False
            return answer
        except Exception as error:
            raise gdb_error(f"The query failed: {str(error) or type(error).__name__}")
        finally:
            self._busy = False

    def ask(self, words: list[str], from_tty: bool) -> None:
        terminal = 2 if from_tty and os.isatty(2) else None
        answer = self.answer(lambda bridge: bridge.ask(words, self._changed, terminal))
        write(answer.out)
        gdb.flush()
        _name_results(answer.results)
        if answer.status:
            raise gdb_error(answer.err.strip() or "The query failed.")
        write(answer.err, gdb.STDERR)
        if answer.moved:
            gdb.execute("frame")

    def complete(self, words: list[str], tail: str) -> Union[int, list[str]]:
        """GDB replaces only `tail`, which is what follows any punctuation in the last word."""
        def candidates(census: Optional[bytes]) -> list[str]:
            lines = abi.text_from(self._library.pv_bridge_complete, *abi.argv(words), census)
            return lines.split("\n")

        need, *found = candidates(None)
        if need == "files":
            return gdb.COMPLETE_FILENAME
        if need == "types" and not words[-1].startswith(("$", "*", "&", "0")):
            with contextlib.suppress(gdb.GdbError, KeyboardInterrupt):
                census = self.answer(
                    lambda bridge: bridge.ask(["census", "--json"], self._changed, None))
                found = candidates(census.out.encode())[1:]
        if need == "types" and not found:
            return gdb.COMPLETE_EXPRESSION
        return [word[len(words[-1]) - len(tail):] for word in found]


_queries: Optional[Queries] = None


def _words(argument: str) -> list[str]:
    return ["".join(parts) for parts in WORD.findall(argument)]


class QueryCommand(gdb.Command):
    def __init__(self, queries: Queries, name: str, query: str, help_text: str) -> None:
        self.__doc__ = help_text.rstrip()
        super().__init__(name, gdb.COMMAND_DATA)
        self._queries = queries
        self._query = query

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        self._queries.ask([self._query, *_words(argument)], from_tty)

    def complete(self, text: str, word: Optional[str]) -> Union[int, list[str]]:
        words = _words(text) + ([""] if not text or text[-1].isspace() else [])
        return self._queries.complete([self._query, *words], word or "")


class ProvenanceCommand(gdb.Command):
    """Ask who allocated a heap object, and why it is still alive.
Usage: provenance QUERY [ARGS] [--json]"""

    def __init__(self, queries: Queries) -> None:
        super().__init__("provenance", gdb.COMMAND_DATA, prefix=True)
        self._queries = queries

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        words = _words(argument)
        if not words or words[0] in ("help", "--help"):
            gdb.execute(" ".join(["help provenance", *words[1:]]))
        else:
            self._queries.ask(words, from_tty)


def run_errand(errand: str, terminal: Optional[int]) -> Answer:
    assert _queries
    return _queries.answer(lambda bridge: bridge.run_errand(errand, terminal))


def define(library: ctypes.CDLL) -> None:
    global _queries
    queries = _queries = Queries(library)
    ProvenanceCommand(queries)
    for index, query in enumerate(abi.names(library.pv_bridge_query_name)):
        help_text = abi.text_from(library.pv_bridge_query_help, index)
        QueryCommand(queries, f"provenance {query}", query, help_text)
        if query == "retainers":
            QueryCommand(queries, "find-retainer", query,
                         f"{help_text.rstrip()}\n\n`find-retainer` is `provenance retainers`.")
