"""2,000 mixed requests from 32 clients, some of which leave, read slowly or send rubbish."""

import collections
import concurrent.futures
import contextlib
import json
import random
import socket
import tempfile
import time
import unittest
from pathlib import Path

from servers import BIN, raw_post, response_on, serve, tiny_model, tool, user, wait_until

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "maximum": 99}}, "required": ["n"]}
CHAT_FIELDS = [
    {"temperature": 0},
    {"n": 3, "logprobs": True, "top_logprobs": 2},
    {"num_beams": 3},
    {"stop": ["a", "b1"], "top_p": 0.8},
    {"response_format": {"type": "json_schema", "json_schema": {"name": "n", "schema": SCHEMA}}},
    {"tools": [tool("f", "d", flag={"type": "boolean"})], "tool_choice": "required", "max_tokens": 120},
]
TEXT_FIELDS = [{"echo": True, "logprobs": 2}, {"n": 2, "repetition_penalty": 1.3}]


def request_of(number):
    draw = random.Random(number)
    text = "a beginning that many prompts share " * draw.randrange(3) + "abc"[: draw.randint(1, 3)]
    body = {"seed": number, "max_tokens": draw.randint(1, 40), "stream": draw.random() < 0.5}
    if number % 4 == 0:
        return "/v1/completions", body | {"prompt": [text, "d"]} | draw.choice(TEXT_FIELDS)
    return "/v1/chat/completions", body | {"messages": user(text)} | draw.choice(CHAT_FIELDS)


def without_ids(value):
    if isinstance(value, dict):
        return {key: without_ids(item) for key, item in value.items() if key != "id"}
    return [without_ids(item) for item in value] if isinstance(value, list) else value


def choices_of(response):
    status, body, _ = response
    assert status == 200, body
    if isinstance(body, dict):
        return without_ids(body["choices"])
    *events, done = body.removeprefix("data: ").split("\n\ndata: ")
    assert done == "[DONE]\n\n", done
    return [without_ids(json.loads(event)["choices"]) for event in events]


class SlowReader:
    """A socket, as http.client reads one."""

    def __init__(self, connection):
        self.file = connection.makefile("rb", buffering=16)

    def makefile(self, _mode):
        return self

    def __getattr__(self, name):
        time.sleep(0.001)
        return getattr(self.file, name)


class Stress(unittest.TestCase):
    def act(self, number):
        draw = random.Random(-number)
        which = draw.randrange(len(self.solo))
        path, body = request_of(which)
        data = raw_post(path, body)
        (manner,) = draw.choices(["plain", "slow", "leaves", "half", "broken"], [60, 10, 15, 5, 10])
        with self.server.connect() as connection:
            if manner == "half":
                connection.sendall(data[: draw.randrange(len(data))])
            elif manner == "broken":
                text = json.dumps(body).encode()
                connection.sendall(raw_post(path, text[: draw.randrange(len(text))] + draw.randbytes(3) + b"\xff"))
                self.assertEqual(response_on(connection)[0], 400)
            elif manner == "leaves":
                connection.sendall(raw_post(path, body | {"max_tokens": 400, "min_new_tokens": 400}))
                connection.settimeout(draw.choice([0.001, 0.02]))
                with contextlib.suppress(socket.timeout):
                    connection.recv(200)
            else:
                connection.sendall(data)
                response = response_on(SlowReader(connection) if manner == "slow" else connection)
                self.assertEqual(choices_of(response), self.solo[which], body)
        return manner

    def resident_megabytes(self):
        wait_until(lambda: self.server.metric("requests_running") + self.server.metric("requests_queued") == 0)
        return int(Path(f"/proc/{self.server.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024

    def test_each_finished_request_equals_its_solo_answer_and_memory_stays_level(self):
        model = tiny_model(Path(self.enterContext(tempfile.TemporaryDirectory())))
        # AddressSanitizer holds freed memory back, up to this much.
        self.server = self.enterContext(serve(model, environment={"ASAN_OPTIONS": "quarantine_size_mb=16"}))
        self.solo = [choices_of(self.server.call(*request_of(number))) for number in range(120)]
        manners, memory = collections.Counter(), []
        with concurrent.futures.ThreadPoolExecutor(32) as clients:
            for start in range(0, 2000, 500):
                manners.update(clients.map(self.act, range(start, start + 500)))
                memory.append(self.resident_megabytes())
        print(f"{BIN}: {dict(manners)}; MB after each 500: {memory}")
        self.assertGreater(self.server.metric('responses_total{status="499"}'), 50)
        self.assertEqual(self.server.metric('responses_total{status="500"}'), 0)
        self.assertLess(memory[-1], 1.25 * memory[0] + 4)


if __name__ == "__main__":
    unittest.main()
