"""The C interface, on tiny checkpoints."""

import ctypes
import json
import os
import queue
import re
import subprocess
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_void_p

import c_api
from c_api import Backend, GenerateParams, TextParams, call, ids_array, library
from fixtures import CHECKPOINTS, ROOT, plain_case, tiny_chat_model

FOLDER, TOKENIZER = tiny_chat_model()
PROMPT, GREEDY = plain_case("llama")
ENDLESS = {"capacity": 1_000_000, "ignore_eos_token": 1}


class Case(unittest.TestCase):
    def setUp(self):
        self.backend = Backend(FOLDER)

    @contextmanager
    def fails(self, status, message):
        with self.assertRaisesRegex(c_api.Failure, message) as caught:
            yield
        self.assertEqual(caught.exception.status, status)


class Generation(Case):
    def test_the_callback_sees_transformers_tokens_with_their_text(self):
        seen = []

        def note(token, user_data):
            seen.append((token.id, token.text[: token.length].decode(), token.is_last, user_data, token.logprob < 0))
            return 0

        self.assertEqual(self.backend.generate(PROMPT, note, max_new_tokens=len(GREEDY)), GREEDY)
        ends = [0] * (len(GREEDY) - 1) + [1]
        texts = [TOKENIZER.decode([each]) for each in GREEDY]
        self.assertEqual(seen, [(*each, 1234, True) for each in zip(GREEDY, texts, ends, strict=True)])

    def test_each_call_uses_its_own_arguments(self):
        def sample(**settings):
            return self.backend.generate(PROMPT, capacity=len(GREEDY), ignore_eos_token=1, **settings)

        self.assertEqual(sample(temperature=5, seed=1), sample(temperature=5, seed=1))
        self.assertNotEqual(sample(temperature=5, seed=1), sample(temperature=5, seed=2))
        self.assertEqual(sample(temperature=5, top_k=1), GREEDY)
        self.assertEqual(sample(temperature=5, top_p=1e-6), GREEDY)
        self.assertEqual(len(set(sample(frequency_penalty=1000))), len(GREEDY))
        self.assertEqual(self.backend.generate(PROMPT, capacity=3), GREEDY[:3])

    def test_the_callback_ends_a_request(self):
        verdicts = iter([0, 1])
        self.assertEqual(self.backend.generate(PROMPT, lambda *_: next(verdicts)), GREEDY[:2])

    def test_threads_share_a_backend(self):
        backend = Backend(CHECKPOINTS / "llama", workers=2, threads=1, max_batch=3)
        lengths = list(range(1, len(GREEDY) + 1))
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda length: backend.generate(PROMPT, lambda *_: 0, length), lengths))
        self.assertEqual(results, [GREEDY[:length] for length in lengths])

    def test_cancellation_a_full_queue_and_shutdown(self):
        backend = Backend(CHECKPOINTS / "t5", max_batch=1, max_queued=1, refuse_when_full=1)
        cancellation = c_void_p()
        call("cancellation_create", byref(cancellation))
        self.addCleanup(library.gradus_cancellation_free, cancellation)
        tokens = queue.SimpleQueue()
        with ThreadPoolExecutor(3) as pool:
            running = pool.submit(backend.generate, [5], lambda token, _: tokens.put(token.id) or 0, **ENDLESS)
            tokens.get(timeout=60)
            others = as_completed(pool.submit(backend.generate, [6], cancellation=cancellation) for _ in range(2))
            with self.fails(c_api.BUSY, "max_queued"):
                next(others).result()
            library.gradus_cancellation_request(cancellation)
            self.assertEqual(next(others).result(), [])
            library.gradus_backend_shutdown(backend.handle)
            with self.fails(c_api.CANCELLED, "shut down"):
                running.result()

    def test_weight_formats(self):
        def first_logprob(weights):
            seen = []
            Backend(FOLDER, weights=weights).generate(PROMPT, lambda token, _: seen.append(token.logprob) or 1)
            return seen[0]

        exact = first_logprob(b"f32")
        self.assertEqual(first_logprob(b"stored"), exact)
        self.assertAlmostEqual(first_logprob(b"q8"), exact, delta=0.1)
        self.assertEqual(len({first_logprob(name) for name in (b"f32", b"f16", b"bf16", b"q8", b"q6", b"q4")}), 6)


class Text(Case):
    def test_encodes_text_and_chats(self):
        self.assertEqual(self.backend.encode("abé".encode()), TOKENIZER.encode("abé").ids)
        messages = json.dumps([{"role": "user", "content": "hi"}]).encode()
        self.assertEqual(self.backend.encode(messages, "encode_chat"), TOKENIZER.encode("<s>user:hi|A:").ids)

    def test_parameters_choose_variables_and_special_tokens(self):
        messages = json.dumps([{"role": "user", "content": "hi"}]).encode()
        ids = self.backend.encode(messages, "encode_chat", variables=b'{"mood": "!"}')
        self.assertEqual(ids, TOKENIZER.encode("<s>!user:hi|A:").ids)
        self.assertEqual(self.backend.encode(b"<s>"), [3])
        self.assertEqual(self.backend.encode(b"<s>", plain_special_tokens=1), TOKENIZER.encode("s").ids)
        params, length = TextParams(ctypes.sizeof(TextParams), keep_special_tokens=1), c_size_t()
        text = ctypes.create_string_buffer(8)
        call("decode", self.backend.handle, ids_array([3]), 1, byref(params), text, 8, byref(length))
        self.assertEqual(text.value, b"<s>")

    def test_a_small_buffer_gives_the_size_and_is_left_alone(self):
        ids, length = ids_array(TOKENIZER.encode("<s>abé").ids), c_size_t()
        text = ctypes.create_string_buffer(b"-----")
        for buffer, capacity in ((None, 0), (text, 3)):
            with self.fails(c_api.BUFFER_TOO_SMALL, "needs room for 4"):
                call("decode", self.backend.handle, ids, len(ids), None, buffer, capacity, byref(length))
            self.assertEqual((length.value, text.value), (4, b"-----"))
        call("decode", self.backend.handle, ids, len(ids), None, text, 4, byref(length))
        self.assertEqual(text.value.decode(), "abé-")


class Versions(Case):
    def test_an_older_struct_leaves_later_members_at_their_defaults(self):
        older = GenerateParams(GenerateParams.temperature.offset, max_new_tokens=4, temperature=-1, reserved=9)
        self.assertEqual(self.backend.generate(PROMPT, params=older), GREEDY[:4])

    def test_a_newer_struct_works_unless_it_sets_a_new_member(self):
        class Newer(GenerateParams):
            _fields_ = [("novelty", ctypes.c_uint64)]

        newer = Newer(ctypes.sizeof(Newer), max_new_tokens=4)
        self.assertEqual(self.backend.generate(PROMPT, params=newer), GREEDY[:4])
        newer.novelty = 1
        with self.fails(c_api.UNSUPPORTED, "sets a member that gradus .* does not have"):
            self.backend.generate(PROMPT, params=newer)

    def test_a_struct_of_release_0_1_ends_with_its_reserved_member(self):
        released = GenerateParams(GenerateParams.top_logprobs.offset, max_new_tokens=4, top_logprobs=999)
        self.assertEqual(self.backend.generate(PROMPT, params=released), GREEDY[:4])
        with self.fails(c_api.UNSUPPORTED, "sets a member"):
            self.backend.generate(PROMPT, reserved=1)

    def test_only_the_header_s_functions_are_exported(self):
        declared = set(re.findall(r" (gradus_\w+)\(", (ROOT / "examples" / "c_api" / "gradus.h").read_text()))
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", os.environ["GRADUS_C"]], text=True)
        self.assertEqual({line.split()[-1] for line in symbols.splitlines()}, declared)
        self.assertIn(f"VERSION {library.gradus_version().decode()} ", (ROOT / "CMakeLists.txt").read_text())


class Failures(Case):
    def test_each_has_a_code_and_a_cause(self):
        backend, count, invalid = self.backend, c_size_t(), c_api.INVALID_ARGUMENT
        for status, message, action in [
            (c_api.NOT_FOUND, "config.json", lambda: Backend(FOLDER.parent)),
            (invalid, "'q3' is not one of stored, f32", lambda: Backend(FOLDER, weights=b"q3")),
            (invalid, "workers", lambda: Backend(FOLDER, workers=5000)),
            (c_api.LIMIT_EXCEEDED, "max_cache_bytes", lambda: Backend(FOLDER, max_cache_bytes=1).generate([5])),
            (c_api.NOT_FOUND, "no tokenizer", lambda: Backend(CHECKPOINTS / "t5").encode(b"a")),
            (invalid, "UTF-8", lambda: backend.encode(b"\xff")),
            (c_api.BAD_FORMAT, "messages: .*parse error", lambda: backend.encode(b"[", "encode_chat")),
            (c_api.LIMIT_EXCEEDED, "messages", lambda: backend.encode(b"[" * 20_000 + b"]" * 20_000, "encode_chat")),
            (invalid, "prompt.* 67", lambda: backend.generate([67])),
            (invalid, "no tokens|empty", lambda: backend.generate([])),
            (c_api.LIMIT_EXCEEDED, "513", lambda: backend.generate([5] * 513)),
            (invalid, "output span is empty", lambda: backend.generate([5], capacity=0)),
            (invalid, "temperature", lambda: backend.generate([5], temperature=float("nan"))),
            (invalid, "size is 0", lambda: backend.generate([5], params=GenerateParams())),
            (invalid, "model: is null", lambda: call("backend_create", None, None, byref(c_void_p()))),
            (invalid, "backend: is null", lambda: call("encode", None, b"a", 1, None, None, 0, byref(count))),
            (invalid, "text: is null", lambda: call("encode", backend.handle, None, 1, None, None, 0, byref(count))),
            (invalid, "count: is null", lambda: call("encode", backend.handle, b"a", 1, None, None, 0, None)),
        ]:
            with self.subTest(message), self.fails(status, message):
                action()
        self.assertEqual(backend.generate(PROMPT, capacity=2), GREEDY[:2])

    def test_each_thread_has_its_own_message(self):
        with self.fails(c_api.INVALID_ARGUMENT, "created: is null"):
            call("cancellation_create", None)
        seen = []
        thread = threading.Thread(target=lambda: seen.append(library.gradus_last_error()))
        thread.start()
        thread.join()
        self.assertEqual(seen, [b""])


if __name__ == "__main__":
    unittest.main()
