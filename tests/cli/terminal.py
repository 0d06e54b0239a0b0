"""A program on a pseudo-terminal, as a shell would start it there. Every wait is for output."""

import contextlib
import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
from collections.abc import Mapping, Sequence
from pathlib import Path

PATIENCE = 300

# The program must be a foreground job under a session's leader, or the terminal's signals would not reach or stop it.
SHELL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGTTOU, signal.SIG_IGN)
if (job := os.fork()) == 0:
    os.setpgid(0, 0)
    os.tcsetpgrp(0, os.getpid())
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTOU, signal.SIGPIPE, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)
    os.execv(sys.argv[1], sys.argv[1:])
while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
    os.write(0, b"[stopped]")
os.write(0, b"[ended with %d]" % os.waitstatus_to_exitcode(status))
"""


class Terminal:
    def __init__(
        self, command: Sequence[str | Path], environment: Mapping[str, str], stdout: int | None = None, early: str = ""
    ) -> None:
        """`early` is typed before the program starts."""
        self.keyboard, self.device = pty.openpty()
        termios.tcsetwinsize(self.device, (24, 80))
        os.set_blocking(self.keyboard, False)
        self.first_modes = self.modes()
        self.shown = b""
        self.seen = 0
        self.type(early)
        self.shell = subprocess.Popen(
            [sys.executable, "-Sc", SHELL, *command],
            stdin=self.device,
            stdout=stdout or self.device,
            stderr=self.device,
            env=environment,
            start_new_session=True,
        )

    def close(self) -> None:
        os.close(self.keyboard)  # This hangs up, which ends the shell and its job.
        os.close(self.device)
        self.shell.wait(PATIENCE)

    def modes(self) -> list[object]:
        return list(termios.tcgetattr(self.device))

    def marks_pastes(self) -> bool:
        return self.shown.rfind(b"\x1b[?2004h") > self.shown.rfind(b"\x1b[?2004l")

    def signal(self, number: signal.Signals) -> None:
        os.killpg(os.tcgetpgrp(self.keyboard), number)

    def exchange(self, unsent: bytes = b"") -> bytes:
        """Writes what the terminal takes, and reads what it shows. Gives what is still to write."""
        readable, writable, _ = select.select([self.keyboard], [self.keyboard] if unsent else [], [], PATIENCE)
        assert readable or writable, f"nothing more came after {self.shown[-2000:]!r}"
        with contextlib.suppress(BlockingIOError):
            if readable:
                self.shown += os.read(self.keyboard, 65536)
            if writable:
                unsent = unsent[os.write(self.keyboard, unsent[:4096]) :]
        return unsent

    def type(self, keys: str) -> None:
        unsent = keys.encode(errors="surrogateescape")
        while unsent:
            unsent = self.exchange(unsent)

    def paste(self, text: str) -> None:
        """As xterm does: a line ends with CR, and there are marks only if the program has asked for them."""
        text = re.sub(r"(?<!\r)\n", "\r", text)
        self.type(f"\x1b[200~{text}\x1b[201~" if self.marks_pastes() else text)

    def wait_for(self, pattern: str) -> str:
        """Gives the output from the last match to the end of this one."""
        while not (found := re.compile(pattern.encode()).search(self.shown, self.seen)):
            assert b"[ended with" not in self.shown[self.seen :], f"no {pattern!r} in {self.shown[self.seen :]!r}"
            self.exchange()
        start, self.seen = self.seen, found.end()
        return self.shown[start : self.seen].decode()

    def status(self) -> int:
        """The exit status, or minus the signal that ended the program."""
        return int(self.wait_for(r"\[ended with -?\d+\]").rpartition(" ")[2][:-1])
