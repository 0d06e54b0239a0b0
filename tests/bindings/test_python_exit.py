"""A program may end whatever its threads and tasks are doing."""

import subprocess
import sys
import unittest

from fixtures import CHECKPOINTS, tiny_chat_model

FOLDER, _ = tiny_chat_model()
START = f"""
import asyncio, atexit, itertools, threading, time
atexit.register(lambda: at_last())
at_last = lambda: None
import gradus
llama, t5 = gradus.Pipeline({str(FOLDER)!r}), gradus.Pipeline({str(CHECKPOINTS / "t5")!r}, {str(FOLDER)!r})
endless = dict(max_new_tokens=10**5, ignore_eos_token=True, suppress_tokens=[0, 1, 2, 3])
"""
DAEMONS = """
def repeat():
    while True:
        {}
begun = threading.Semaphore(0)
for _ in range(3):
    threading.Thread(target=repeat, daemon=True).start()
for _ in range(30):
    begun.acquire()

class Slow:  # It gives up the GIL while the interpreter is being taken down.
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
import sys
sys.modules["slow"] = Slow()
"""


class Exit(unittest.TestCase):
    def assert_ends(self, program, output=""):
        done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True, timeout=60)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, output, ""))

    def test_with_a_task_that_runs(self):
        self.assert_ends("""
import logging
logging.getLogger("asyncio").disabled = True  # It reports any task that is left pending.
loop = asyncio.new_event_loop()
tasks = [loop.create_task(t5.agenerate([5], **endless)) for _ in range(300)]
while t5.status().running == 0:
    loop.run_until_complete(asyncio.sleep(0))
""")

    def test_with_a_stream_that_is_partly_read(self):
        for last_line in ("", "loop.close()"):
            self.assert_ends(f"""
loop, stream = asyncio.new_event_loop(), t5.astream([5], **endless)
loop.run_until_complete(anext(stream))
{last_line}
""")

    def test_with_daemon_threads_in_the_library(self):
        for line in [
            "t5.generate_batch(itertools.repeat([5]), processor=lambda *_: begun.release(), batch_size=2, **endless)",
            "llama.generate('a', processor=lambda *_: begun.release(), max_new_tokens=2)",
            "state = llama.start('a'); [(state.append(5), state.logits(), begun.release()) for _ in range(400)]",
            "llama.score('a' * 200, ['b']); begun.release()",
            "llama.model.generate_next_token([5, 6]); begun.release()",
            "llama.tokenizer.encode('ab' * 1000); begun.release()",
            "gradus.Grammar.regex('[a-z]{50}'); begun.release()",
        ]:
            with self.subTest(line):
                self.assert_ends(DAEMONS.format(line))

    def test_a_later_exit_handler_may_still_generate(self):
        self.assert_ends("at_last = lambda: print(len(llama.generate('a', max_new_tokens=1).ids))", "1\n")


if __name__ == "__main__":
    unittest.main()
