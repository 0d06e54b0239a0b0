"""The chat's keys, pasting and commands, through a pseudo-terminal."""

import json
import os
import re
import shutil
import signal
import tempfile
import unittest
from pathlib import Path

import test_commands as commands
from terminal import Terminal
from test_commands import GRADUS, run

UP, DOWN, RIGHT, LEFT, HOME, END = (f"\x1b[{letter}" for letter in "ABCDHF")
DELETE, PAGE_UP, WORD_LEFT, ALT_ENTER, BACKSPACE = "\x1b[3~", "\x1b[5~", "\x1b[1;5D", "\x1b\r", "\x7f"
PROMPT = r"\n> "
# With no cache on the portable kernels, a whole reply would take minutes.
ENDLESS = ["--device", "emulated", "--options", "max_new_tokens=480,suppress_tokens=[0,1,2,3],!use_cache", "--stats"]


def ctrl(letter):
    return chr(ord(letter) - ord("@"))


def setUpModule():
    """The template of TELLER refuses each message but `go`, and so shows the very text that was sent."""
    global TELLER
    commands.setUpModule()
    TELLER = shutil.copytree(commands.MODEL, commands.FOLDER / "teller")
    refusal = "raise_exception('<<' ~ messages[-1].content | tojson(ensure_ascii=true) ~ '>>')"
    (TELLER / "chat_template.jinja").write_text("{{ 'go' if messages[-1].content == 'go' else " + refusal + " }}")


def messages_in(output):
    return [json.loads(text) for text in re.findall(r'<<(".*")>>', output)]


class Case(unittest.TestCase):
    def setUp(self):
        self.home = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.history = self.home / ".local/state/gradus/history"

    def start(self, *flags, model=None, stdout=None, **variables):
        environment = {name: value for name, value in os.environ.items() if "SAN_" in name or "LD_" in name}
        environment |= {"HOME": str(self.home), "TERM": "xterm", "LANG": "C.UTF-8"} | variables
        chat = Terminal([GRADUS, "chat", "--model", model or TELLER, *flags], environment, stdout)
        self.addCleanup(chat.close)
        chat.wait_for(PROMPT)
        return chat

    def sent(self, chat, keys=""):
        """The one message that these keys and Enter send."""
        chat.type(keys + "\r")
        (message,) = messages_in(chat.wait_for(r'">>.*' + PROMPT))
        return message

    def check_given_back(self, chat):
        self.assertEqual((chat.modes(), chat.marks_pastes()), (chat.first_modes, False))


class Keys(Case):
    def test_editing(self):
        chat = self.start()
        for keys, message in [
            (f"ac{LEFT}b{RIGHT}d", "abcd"),
            (f"bc{HOME}a{END}d", "abcd"),
            ("bc\x1b[1~a\x1b[4~d", "abcd"),
            (f"bc{ctrl('A')}a{ctrl('E')}d", "abcd"),
            (f"abx{BACKSPACE}c{HOME}{DELETE}{PAGE_UP}", "bc"),
            (f"one two{ctrl('W')}three", "one three"),
            (f"one three{WORD_LEFT}two ", "one two three"),
            (f"one two{WORD_LEFT}{ctrl('K')}{HOME}{ctrl('Y')} ", "two one "),
            (f"wrong{ctrl('U')}right", "right"),
            (f"ab{HOME}{ctrl('D')}", "b"),
            (f"one{ALT_ENTER}\ttwo", "one\n\ttwo"),
            (f"ab{ALT_ENTER}cd{UP}1{DOWN}2", "ab1\ncd2"),
            ("\r  \r  kept ", "  kept "),
            ("long " * 2000, "long " * 2000),
        ]:
            self.assertEqual(self.sent(chat, keys), message)

    def test_characters_are_whole_in_any_locale(self):
        for variables in ({}, {"LANG": "C"}, {"LC_ALL": "xx_XX.none"}, {"TERM": "dumb"}):
            chat = self.start(**variables)
            self.assertEqual(self.sent(chat, f"größe\u00a0東京🎁x{LEFT}{BACKSPACE}{LEFT}é"), "größe\u00a0東é京x")
            self.assertEqual(b"\x1b" in chat.shown, "TERM" not in variables)

    def test_ctrl_c_clears_a_line_and_on_an_empty_one_ends_the_chat(self):
        chat = self.start()
        for half in ("half", f"half{ALT_ENTER}typed{UP}", f"half{ctrl('R')}x"):
            chat.type(half + ctrl("C"))
            self.assertEqual(messages_in(chat.wait_for(r"(?s)\^C.*?" + PROMPT)), [])
            self.assertEqual(self.sent(chat, "whole"), "whole")
        self.assertEqual(self.sent(chat, UP * 3), "whole")
        chat.type(ctrl("C"))
        self.assertEqual(chat.status(), 130)
        self.check_given_back(chat)

    def test_ctrl_c_stops_a_reply_and_the_chat_goes_on(self):
        chat = self.start(*ENDLESS)
        chat.type("go\r")
        chat.wait_for(r"go\r\n.")
        chat.type(ctrl("C"))
        self.assertLess(int(chat.wait_for(r"tokens out \d+,").split()[-1][:-1]), 480)
        chat.wait_for(PROMPT)
        self.assertEqual(self.sent(chat, "next"), "next")

    def test_keys_that_come_before_the_program_starts(self):
        command = [GRADUS, "chat", "--model", TELLER, "--no-history"]
        chat = Terminal(command, os.environ, early="one\ngröße\r" + ctrl("D"))
        self.addCleanup(chat.close)
        chat.status()
        self.assertEqual(messages_in(chat.shown.decode()), ["one", "größe"])

    def test_replies_can_go_to_a_file(self):
        with open(self.home / "replies", "w") as replies:
            chat = self.start("--regex", "yes", stdout=replies.fileno())
        chat.type(f"o{LEFT}g\r")
        chat.wait_for(PROMPT)
        chat.type(ctrl("D"))
        self.assertEqual((chat.status(), (self.home / "replies").read_text()), (0, "yes\n"))


class Pasting(Case):
    def test_a_block_is_one_turn_and_waits_for_enter(self):
        chat = self.start()
        chat.type("Mend this: ")
        chat.paste("def f():\n\n\treturn 'é東'\r\n/clear\n")
        self.assertEqual(self.sent(chat, "Thanks"), "Mend this: def f():\n\n\treturn 'é東'\n/clear\nThanks")

    def test_at_any_length(self):
        chat = self.start()
        for block in ("x" * 100_000, "".join(f"line {i} of größe\n" for i in range(20_000)) + "end"):
            chat.paste(block)
            self.assertEqual(self.sent(chat), block)
            self.assertEqual(self.sent(chat, UP), block)
        self.assertEqual(self.sent(self.start(), UP), block)

    def test_pasted_controls_are_text_to_the_editor_and_to_the_terminal(self):
        chat = self.start()
        block = f"a{LEFT}\x1b]0;title\x07\x9b2J" + "".join(map(ctrl, "CDSUZ\\")) + BACKSPACE
        chat.paste(block)
        self.assertEqual(self.sent(chat), block)
        self.assertNotRegex(chat.shown, b"\x1b]0|\xc2\x9b")
        chat.paste("a\0b\udcffc")
        self.assertEqual(self.sent(chat), "a\ufffdb\ufffdc")

    def test_a_block_that_is_pasted_during_a_reply_waits_unseen(self):
        chat = self.start(*ENDLESS)
        chat.type("go\r")
        chat.wait_for(r"go\r\n.")
        block = "Q" * 3000 + "\nQ"
        chat.paste(block)
        chat.type(ctrl("C"))
        self.assertNotIn("Q", chat.wait_for(PROMPT))
        self.assertEqual(self.sent(chat), block)

    def test_a_long_line_is_not_lost_to_the_history(self):
        chat = self.start()
        self.sent(chat, "earlier")
        for _ in range(2):
            chat.paste("x" * 3000)
            self.assertEqual(self.sent(chat, UP + DOWN + ctrl("P") + ctrl("N") + ctrl("R") * 2), "x" * 3000)
        self.assertEqual(self.sent(chat, UP + UP), "earlier")


class History(Case):
    def test_arrows_and_search(self):
        chat = self.start()
        for message in ("apple", "pear", "pear", "plum"):
            self.sent(chat, message)
        self.assertEqual(self.sent(chat, UP * 3 + "s"), "apples")
        self.assertEqual(self.sent(chat, "draft" + UP + UP + DOWN + DOWN), "draft")
        self.assertEqual(self.sent(chat, "new" + DOWN + UP + DOWN + "er" + DOWN), "newer")
        self.assertEqual(self.sent(chat, UP * 20 + DOWN), "pear")
        self.assertEqual(self.sent(chat, ctrl("R") + "lu"), "plum")
        self.assertEqual(self.sent(chat, ctrl("R") + "app" + ctrl("R")), "apple")

    def test_it_lasts_and_two_chats_keep_each_other_s(self):
        one, two = self.start(), self.start()
        self.sent(one, f"back\\slash größe{ALT_ENTER}\t\\040")
        self.sent(two, "second")
        self.assertEqual(self.sent(self.start(), UP + UP), "back\\slash größe\n\t\\040")
        self.assertEqual(self.history.stat().st_mode & 0o777, 0o600)
        self.assertEqual(os.listdir(self.history.parent), ["history"])

    def test_where_it_is_kept(self):
        self.sent(self.start(), "kept")
        chat = self.start("--no-history")
        self.assertEqual(self.sent(chat, UP + "secret"), "secret")
        self.assertEqual(self.sent(chat, UP), "secret")
        self.sent(self.start(XDG_STATE_HOME=str(self.home / "state")), "elsewhere")
        self.assertNotRegex(self.history.read_text(), "secret|elsewhere")
        self.assertIn("elsewhere", (self.home / "state/gradus/history").read_text())

    def test_a_file_that_cannot_be_written_is_named_once(self):
        (self.home / ".local").touch()
        chat = self.start()
        self.assertEqual([self.sent(chat, keys) for keys in ("one", UP + "!")], ["one", "one!"])
        self.assertEqual(chat.shown.count(f"not saved: {self.history}: Not a directory".encode()), 1)


class Commands(Case):
    def answer(self, chat, line):
        chat.type(line + "\r")
        return chat.wait_for(PROMPT)

    def test_help_and_what_is_not_sent(self):
        chat = self.start()
        for line, shown in [
            ("/help", "/clear"),
            (" /HELP ", "Ctrl-R"),
            ("/?", "/exit"),
            ("/claer", "/claer is not a command"),
            ("/set system Be brief", "/set is not a command"),
            ("/", "/help lists"),
            ("/clear all", "takes nothing"),
            ("/say", "needs a text"),
        ]:
            output = self.answer(chat, line)
            self.assertEqual((shown in output, messages_in(output)), (True, []), output)
        chat.type("/exit\r")
        self.assertEqual(chat.status(), 0)

    def test_what_is_sent_although_it_starts_with_a_slash(self):
        chat = self.start()
        for message in ("/usr/bin is what?", "// a comment", "/* another */", "and/or"):
            self.assertEqual(self.sent(chat, message), message)
        self.assertEqual(self.sent(chat, "/say /clear"), "/clear")
        self.assertEqual(self.sent(chat, f"/say  a{ALT_ENTER}b"), " a\nb")
        chat.paste("/tmp\n/var")
        self.assertEqual(self.sent(chat), "/tmp\n/var")

    def test_only_clear_forgets_the_chat(self):
        chat = self.start("--regex", "a", "--stats", model=commands.MODEL)
        output = "".join(self.answer(chat, line) for line in ("hi", "/help", "/nope", "hi", "/clear", "hi"))
        prompts = ["<s>user:hi|A:", "<s>user:hi|assistant:a|user:hi|A:", "<s>user:hi|A:"]
        lengths = [len(commands.TOKENIZER.encode(prompt).ids) for prompt in prompts]
        self.assertEqual([int(count) for count in re.findall(r"tokens in (\d+)", output)], lengths)

    def test_in_a_script_every_line_but_clear_is_a_turn(self):
        replies, _ = run("chat", "--regex", "a", lines=["/help", "/clear", "/claer", "/bye", "/"])
        self.assertEqual(replies, "a\n" * 4)


class Leaving(Case):
    def test_the_terminal_is_given_back(self):
        for leave, status in [
            (lambda chat: chat.type(ctrl("D")), 0),
            (lambda chat: chat.type("/quit\r"), 0),
            (lambda chat: chat.signal(signal.SIGINT), 130),
            (lambda chat: chat.signal(signal.SIGTERM), -signal.SIGTERM),
        ]:
            chat = self.start()
            self.assertTrue(chat.marks_pastes() and chat.modes() != chat.first_modes)
            leave(chat)
            self.assertEqual(chat.status(), status)
            self.check_given_back(chat)

    def test_so_it_is_after_a_failure(self):
        chat = Terminal([GRADUS, "chat", "--model", self.home, "--no-history"], os.environ)
        self.addCleanup(chat.close)
        self.assertEqual(chat.status(), 1)
        self.check_given_back(chat)

    def test_and_for_the_time_of_a_suspension(self):
        chat = self.start()
        for _ in range(2):
            chat.type("half" + ctrl("Z"))
            chat.wait_for(r"\[stopped\]")
            self.check_given_back(chat)
            chat.signal(signal.SIGCONT)
            chat.wait_for("> half")
            chat.paste(" and\nhalf")
            self.assertEqual(self.sent(chat), "half and\nhalf")


if __name__ == "__main__":
    unittest.main()
