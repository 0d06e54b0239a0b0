"""Times `gradus serve` on SmolLM2-135M in q8, over loopback.

Usage: server.py BUILD_FOLDER load ROUNDS LLAMA_SERVER GGUF_FILE
       server.py BUILD_FOLDER extraction ROUNDS

`load` has 16 clients that each send a prompt of 256 tokens at once, and read a streamed reply of 64. llama.cpp's server
runs with and without flash attention. `extraction` fills a strict schema, with and without the drafter of forced text.
All servers stay up, and take turns in each round.
"""

import concurrent.futures
import contextlib
import http.client
import json
import os
import random
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CLIENTS, PROMPT, REPLY = 16, 256, 64
THREADS = str(os.cpu_count())
TEXT = {"type": "string", "maxLength": 40}
FIELDS = {"first_name": TEXT, "last_name": TEXT, "age_in_years": {"type": "integer"}, "home_city": TEXT}
FIELDS |= {"occupation": TEXT, "is_married": {"type": "boolean"}}
PEOPLE = [
    "Marie Curie, 36, is a married physicist who lives in Paris.",
    "Tom Baker drives a bus in Leeds, where he lives alone. He is 52.",
    "At 29, Aiko Tanaka of Osaka works as a nurse, like her husband.",
    "Luis Ortega is an unmarried cook from Lima, aged 41.",
]


def post(port: int, path: str, body: Any) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json", "Connection": "close"})
    return connection.getresponse()


@contextlib.contextmanager
def serving(*command: str) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([*command, "--port", str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        try:
            while run.poll() is None:
                with contextlib.suppress(ConnectionError):
                    if post(port, "/v1/completions", {"prompt": "a", "max_tokens": 2}).status == 200:
                        break
                time.sleep(0.1)
            yield port
        finally:
            run.terminate()


def load(port: int, seed: int) -> dict[str, float]:
    def client(number: int) -> float:
        draw = random.Random(seed * CLIENTS + number)
        body = {"prompt": [draw.randrange(100, 40000) for _ in range(PROMPT)], "max_tokens": REPLY, "temperature": 0}
        response = post(port, "/v1/completions", body | stream)
        events = ((time.perf_counter(), json.loads(line[6:])) for line in response if line.startswith(b"data: {"))
        (first, _), *_, (_, last) = events
        assert (last["usage"]["prompt_tokens"], last["usage"]["completion_tokens"]) == (PROMPT, REPLY), last
        return first - start

    stream: dict[str, Any] = {"ignore_eos": True, "stream": True, "stream_options": {"include_usage": True}}
    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as clients:
        start = time.perf_counter()
        waits = list(clients.map(client, range(CLIENTS)))
    speed = CLIENTS * REPLY / (time.perf_counter() - start)
    return {"tokens/s": speed, "median s to first token": statistics.median(waits), "longest": max(waits)}


ANSWERS: dict[str, str] = {}


def extraction(port: int, seed: int) -> dict[str, float]:
    schema = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
    form = {"type": "json_schema", "json_schema": {"name": "person", "strict": True, "schema": schema}}
    start, tokens = time.perf_counter(), 0
    for person in PEOPLE:
        question = (
            f"Record {seed}. {person}\nGive this person's details as JSON."  # The number keeps it out of the cache.
        )
        body = {"messages": [{"role": "user", "content": question}], "response_format": form, "temperature": 0}
        reply = json.load(post(port, "/v1/chat/completions", body))
        text = reply["choices"][0]["message"]["content"]
        assert ANSWERS.setdefault(question, text) == text and list(json.loads(text)) == list(FIELDS)
        tokens += reply["usage"]["completion_tokens"]
    return {"tokens/s": tokens / (time.perf_counter() - start)}


def compare(task: Callable[[int, int], dict[str, float]], sides: dict[str, list[str]], rounds: int) -> None:
    with contextlib.ExitStack() as stack:
        ports = {name: stack.enter_context(serving(*command)) for name, command in sides.items()}
        results: dict[str, list[dict[str, float]]] = {name: [] for name in sides}
        for number in range(rounds):
            for name in list(sides)[:: -1 if number % 2 else 1]:
                results[name].append(task(ports[name], number))
    ours = next(iter(results.values()))
    for name, figures in results.items():
        for key in ours[0]:
            ratios = sorted(a[key] / b[key] for a, b in zip(ours, figures, strict=True))
            beside = f"; first side / this {statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            print(
                f"{name}: {key} {statistics.median(each[key] for each in figures):.2f}{beside * (figures is not ours)}"
            )


def main(build: str, task: str, rounds: str, *peer: str) -> None:
    gradus = [str(Path(build, "bin", "gradus")), "serve", "--model", NAME, "--weights", "q8", "--threads", THREADS]
    if task == "extraction":
        return compare(extraction, {"forced text": gradus, "plain": [*gradus, "--no-forced-text"]}, int(rounds))
    llama = [peer[0], "--model", peer[1], "--threads", THREADS, "--parallel", str(CLIENTS), "--cache-ram", "0"]
    llama += ["--ctx-size", str(CLIENTS * 512), "--no-kv-unified", "--flash-attn"]
    compare(load, {"gradus": gradus, "llama.cpp, flash": [*llama, "on"], "llama.cpp": [*llama, "off"]}, int(rounds))


if __name__ == "__main__":
    main(*sys.argv[1:])
