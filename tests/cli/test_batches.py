"""`gradus generate` on long inputs: batches, speculation, interruptions, and with the argument Ranks, MPI."""

import json
import os
import re
import select
import signal
import subprocess
import unittest

import test_commands as commands
from test_commands import GRADUS, PARITY, answers, run, write

setUpModule = commands.setUpModule

MIXES = ["max_new_tokens=20", "max_new_tokens=3", "do_sample,max_new_tokens=9", "num_beams=3,max_new_tokens=6"]
SEED = ("--options", "seed=5")


def mixed_lines(count):
    return [{"id": i, "prompt": "ab " * (i % 13) + str(i), "options": MIXES[i % 4]} for i in range(count)]


def as_file(name, lines):
    return write(name, "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines).encode())


def start(*arguments):
    command = [GRADUS, "generate", "--model", commands.MODEL, "--json", *arguments]
    return subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, bufsize=0)


class Batches(unittest.TestCase):
    def test_no_way_of_running_changes_the_output(self):
        lines = mixed_lines(40)
        alone = answers("generate", lines, *SEED, "--batch-size", "1")
        self.assertEqual([line["id"] for line in alone], list(range(40)))
        draft = PARITY / "checkpoints" / "llama-3"
        for flags in ([], ["--batch-size", "3"], ["--cache-limit", "1"], ["--lookup"], ["--draft", draft]):
            self.assertEqual(answers("generate", lines, *SEED, *flags), alone, flags)

    def test_a_draft_is_used_in_generate_and_chat(self):
        flags = ("--draft", commands.MODEL, "--stats", "--options", "max_new_tokens=12,min_new_tokens=12")
        for _, errors in (run("generate", "--prompt", "ab", *flags), run("chat", *flags, lines=["hi"])):
            guessed, right = map(int, re.search(r"guessed (\d+) \((\d+) right\)", errors).groups())
            self.assertEqual(right, guessed)
            self.assertGreaterEqual(right, 5)

    def test_a_line_is_answered_before_the_next_is_whole(self):
        with start("--input", "-", "--options", "max_new_tokens=2") as gradus:
            for number, text in enumerate([b'{"id":0,"prompt":"a"}\n\n{"id":1,', b'"prompt":"b"}\n']):
                gradus.stdin.write(text)
                self.assertEqual(json.loads(gradus.stdout.readline())["id"], number)
            gradus.send_signal(signal.SIGINT)
            self.assertEqual(gradus.wait(60), 130)
            self.assertIn(b"--skip 2", gradus.stderr.read())

    def test_it_reads_only_a_window_ahead_of_what_it_has_written(self):
        line = b'{"prompt":"a","id":"%s"}\n' % (b"x" * 1000)
        with start("--input", "-", "--options", "max_new_tokens=1") as gradus:
            taken = 0
            while taken < 5000 and select.select([], [gradus.stdin], [], 1)[1]:
                taken += gradus.stdin.write(line) // len(line)
            output, _ = gradus.communicate()
        self.assertLess(taken, 5000)
        self.assertEqual(len(output.splitlines()), taken)

    def test_after_ctrl_c_skip_completes_the_file(self):
        # The output is far more than a pipe holds, so the run cannot end before the signal.
        path = as_file("long.jsonl", [line | {"id": "x" * 2000} for line in mixed_lines(300)])
        with start("--input", path, *SEED) as gradus:
            first = gradus.stdout.readline()
            gradus.send_signal(signal.SIGINT)
            rest, errors = gradus.communicate()
        self.assertEqual(gradus.returncode, 130)
        written = (first + rest).decode()
        skip = re.search(r"--skip (\d+)", errors.decode())[1]
        self.assertEqual(int(skip), len(written.splitlines()))
        self.assertLess(int(skip), 300)
        more, progress = run("generate", "--input", path, "--json", *SEED, "--skip", skip, "--progress")
        self.assertEqual(written + more, run("generate", "--input", path, "--json", *SEED)[0])
        self.assertIn("300 answered, 0 failed", progress)

    def test_a_line_past_the_limit_fails_alone(self):
        results = answers("generate", ["a", "b" * (2**26 + 1), "a"], "--options", "max_new_tokens=1", status=1)
        self.assertEqual(results[1], {"error": "line 2: longer than the limit of 64 MiB"})
        self.assertEqual(results[0], results[2])

    def test_a_failed_write_ends_the_run(self):
        command = [GRADUS, "generate", "--model", commands.MODEL, "--input", as_file("few.jsonl", mixed_lines(20))]
        with open("/dev/full", "w") as full:
            done = subprocess.run(command, stdout=full, stderr=-1, text=True)
        self.assertEqual((done.returncode, done.stderr), (1, "gradus: standard output: No space left on device\n"))


class Seeds(unittest.TestCase):
    DRAW = "do_sample,temperature=5,max_new_tokens=20,min_new_tokens=20,suppress_tokens=[0,1,2,3]"

    def draw(self, lines, options="", *flags):
        return answers("generate", lines, "--options", f"{self.DRAW},{options}", *flags)

    def test_unseeded_prompts_are_independent_and_each_seed_gives_its_own_alone(self):
        results = self.draw(["a"] * 3)
        self.assertEqual(len({result["sequences"][0]["text"] for result in results}), 3)
        for result in results:
            self.assertEqual(self.draw(["a"], f"seed={result['seed']}"), [result])
        output, errors = run("generate", "--prompt", "a", "--prompt", "a", "--options", self.DRAW)
        seeds = re.fullmatch(r"prompt 1: seed (\d+)\nprompt 2: seed (\d+)\n", errors).groups()
        alone = [self.draw(["a"], f"seed={seed}")[0]["sequences"][0]["text"] for seed in seeds]
        self.assertEqual(output.splitlines(), alone)

    def test_a_given_seed_is_shared_unless_distinct_seeds_is_set(self):
        lines = [{"prompt": "a"}, {"prompt": "a", "options": "seed=90"}, {"prompt": "a"}]
        for options, flags, seeds in [
            ("seed=5", [], [5, 90, 5]),
            ("seed=5,distinct_seeds", [], [5, 90, 7]),
            ("seed=5,distinct_seeds", ["--skip", "2"], [7]),
        ]:
            self.assertEqual([result["seed"] for result in self.draw(lines, options, *flags)], seeds)
        first, _, third = self.draw(lines, "!distinct_seeds")
        self.assertEqual(first, third)

    def test_the_message_on_resuming_gives_the_rest_of_the_same_run(self):
        lines = [{"prompt": "a"}, {"prompt": "a"}, {"prompt": "a", "options": "!do_sample"}]
        with start("--input", "-", "--options", self.DRAW) as gradus:
            gradus.stdin.write(b'{"prompt": "a"}\n')
            first = json.loads(gradus.stdout.readline())
            gradus.send_signal(signal.SIGINT)
            skip, options = re.search(r"--skip (\d+) and the options (\S+)", gradus.stderr.read().decode()).groups()
        self.assertEqual(options, f"seed={first['seed']},distinct_seeds")
        self.assertEqual([first, *self.draw(lines, options, "--skip", skip)], self.draw(lines, options))

    def test_the_turns_of_an_unseeded_chat_are_independent(self):
        lines = ["hi", "/clear", "hi"]
        output, errors = run("chat", "--options", self.DRAW, lines=lines)
        self.assertEqual(len(set(output.splitlines())), 2)
        options = re.search(r"the options (\S+)", errors)[1]
        self.assertEqual(run("chat", "--options", f"{self.DRAW},{options}", lines=lines)[0], output)


class Ranks(unittest.TestCase):
    def on_ranks(self, count, *arguments, model=None):
        command = [
            os.environ["MPIEXEC"],
            "-n",
            str(count),
            GRADUS.with_name("gradus_mpi"),
            "generate",
            "--threads",
            "1",
        ]
        return subprocess.run(
            [*command, "--model", model or commands.MODEL, *arguments], capture_output=True, text=True
        )

    def test_the_ranks_write_one_process_s_file(self):
        lines = mixed_lines(75)
        lines[7], lines[20] = "{broken", {"ids": [999]}
        for ranks, count in ((2, 75), (3, 8)):
            flags = ("--input", as_file("shared.jsonl", lines[:count]), "--json", "--batch-size", "2", *SEED)
            done = self.on_ranks(ranks, *flags)
            self.assertEqual((done.returncode, done.stdout), (1, run("generate", *flags, status=1)[0]))

    def test_a_prompt_s_seed_does_not_depend_on_its_rank(self):
        path = write("equal.csv", b"n,prompt\n" + b"1,a\n" * 5)
        flags = ("--input", path, "--json", "--options", "do_sample,seed=5,distinct_seeds,max_new_tokens=9")
        self.assertEqual(self.on_ranks(2, *flags).stdout, run("generate", *flags)[0])

    def test_each_rank_does_its_share(self):
        flags = ("--input", write("plain.txt", b"a\nbb\nccc\n"), "--options", "max_new_tokens=4")
        done = self.on_ranks(2, *flags, "--stats")
        self.assertEqual((done.returncode, done.stdout), (0, run("generate", *flags)[0]))
        self.assertEqual(sorted(re.findall(r"tokens in (\d+)", done.stderr)), ["2", "4"])

    def test_a_rank_that_fails_ends_the_job(self):
        done = self.on_ranks(2, "--input", commands.FOLDER / "missing.txt")
        self.assertNotEqual(done.returncode, 0)


if __name__ == "__main__":
    unittest.main(defaultTest=["Batches", "Seeds"])
