"""A chat's commands and history, on a terminal. Once released, this file is never edited."""

import contextlib
import os
import pty
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from command_case import GRADUS, CommandCase
from counting_case import PATIENCE
from counting_model import COUNT_MESSAGES


def read_to_the_end(terminal):
    shown = b""
    with contextlib.suppress(OSError):  # Linux reports the end as an error.
        while more := os.read(terminal, 4096):
            shown += more
    return shown.decode()


class ChatCommands(CommandCase):
    def chat(self, keys, *flags):
        """Gives the replies, and what the terminal shows."""
        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        os.write(terminal, keys.encode())
        command = [GRADUS, "chat", "--model", self.model, "--options", "max_new_tokens=1", *flags]
        how = {"stdin": device, "stdout": subprocess.PIPE, "stderr": device, "env": os.environ | {"TERM": "xterm"}}
        with ThreadPoolExecutor() as pool:
            shown = pool.submit(read_to_the_end, terminal)
            try:
                done = subprocess.run(command, **how, text=True, timeout=PATIENCE, start_new_session=True, check=True)
            finally:
                os.close(device)
        return done.stdout.split(), shown.result()

    def test_three_commands_end_it(self):
        for command in ("/exit", "/quit", "/bye"):
            self.assertEqual(self.chat(f"5\n{command}\n7\n/exit\n")[0], ["6"])

    def test_help_lists_the_commands(self):
        for command in ("/help", "/?"):
            replies, shown = self.chat(f"{command}\n/exit\n")
            self.assertEqual(replies, [])
            self.assertIn("/clear", shown)

    def test_clear_and_say(self):
        self.use_model(template=COUNT_MESSAGES)
        self.assertEqual(self.chat("a\n/say /clear\n/clear\na\n/exit\n")[0], ["2", "4", "2"])

    def test_from_a_pipe_a_command_is_a_turn(self):
        self.assertEqual(self.words("chat", "--options", "max_new_tokens=1", text="/exit\n/help\n5\n"), ["a", "a", "6"])

    def test_history(self):
        self.chat("first\n/exit\n")
        self.chat("second\n/exit\n", "--no-history")
        kept = (self.folder / "gradus" / "history").read_text()
        self.assertEqual(("first" in kept, "second" in kept), (True, False))


if __name__ == "__main__":
    unittest.main()
