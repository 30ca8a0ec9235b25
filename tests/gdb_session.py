"""Helpers for the tests that sit in GDB: its output command by command, and a real terminal."""
import os
import re

import pexpect

from harness import PROGRAM, TIMEOUT, batch, run

PROMPT = r"\(gdb\) $"


def transcript(*command_line, commands, **options):
    """What each command printed, on stdout and stderr together."""
    script = [part for command in (*commands, "echo") for part in (r"echo \n<next>\n", command)]
    result = run("sh", "-c", 'exec "$@" 2>&1', "-", *command_line, *batch(script), status=None,
                 **options)
    outputs = [output.strip() for output in result.stdout.split("\n<next>\n")[1:-1]]
    assert len(outputs) == len(commands), result.stdout[-4000:]
    return outputs


def by_hand(recording, *commands, at=None, **options):
    moment = ["--at", at] if at else []
    return transcript(PROGRAM, "replay", recording.directory, *moment, "--", commands=commands,
                      **options)


def value(output):
    """What `print` printed."""
    return re.fullmatch(r"\$\d+ = (.*)", output, re.DOTALL)[1]


class Terminal:
    """`provenance replay`, as a person has it."""

    def __init__(self, recording, *arguments):
        self.child = pexpect.spawn(
            str(PROGRAM), ["replay", str(recording.directory), *arguments, "--", "-nx"],
            encoding="utf-8", timeout=TIMEOUT, dimensions=(10000, 200),
            env={**os.environ, "TERM": "dumb"})
        self.child.delaybeforesend = None

    def __enter__(self):
        self.until_prompt()
        return self

    def __exit__(self, *exception):
        self.child.close(force=True)

    def until_prompt(self):
        self.child.expect(PROMPT)
        assert "Traceback" not in self.child.before
        return self.child.before.replace("\r\n", "\n").strip()

    def start(self, command):
        self.child.sendline(command)
        self.child.expect_exact(command + "\r\n")

    def ask(self, command):
        self.start(command)
        return self.until_prompt()

    def until_idle(self):
        """All output up to now. A spare Ctrl-C may cancel the next line too, so ask until heard."""
        for attempt in range(TIMEOUT // 2):
            self.child.sendline(rf"echo idle\040{attempt}.\n")
            if self.child.expect([rf"idle {attempt}\.\r\n", pexpect.TIMEOUT], timeout=2) == 0:
                break
        output = self.child.before
        self.until_prompt()
        assert "Traceback" not in output
        return output
