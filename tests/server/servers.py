"""Starts servers on free ports of loopback, and talks to them."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import openai
from tokenizers import Tokenizer, decoders, models

BIN = Path(os.environ["GRADUS_BIN"])
HERE = Path(__file__).resolve().parent
CHARACTERS = 'abcdefghijklmnopqrstuvwxyz0123456789 :|.,{}[]"-_!?()<>/ABCDEFGé'
TINY_TEMPLATE = """<s>{% if tools %}{{ tools[0].function.description }}<tool_call>{}{% endif %}
{%- for m in messages %}{{ raise_exception('no such role') if m.role == 'nobody' }}{{ m.role }}:{{ m.content }}<eot>
{%- endfor %}A:"""


def tiny_model(folder: Path, positions: int = 512) -> Path:
    """The tests' Llama, with a token for each of some characters."""
    model = Path(shutil.copytree(HERE.parent / "parity" / "checkpoints" / "llama", folder / "model"))
    specials = ["<pad>", "</s>", "<eot>", "<s>"]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate([*specials, *CHARACTERS])}, []))
    tokenizer.add_special_tokens(specials)
    tokenizer.decoder = decoders.Fuse()
    tokenizer.save(str(model / "tokenizer.json"))
    (model / "chat_template.jinja").write_text(TINY_TEMPLATE)
    config = json.loads((model / "config.json").read_text())
    (model / "config.json").write_text(json.dumps(config | {"max_position_embeddings": positions}))
    return model


class Server:
    """A program that prints its address, and then serves. It must print nothing more."""

    def __init__(self, *command: str | Path, environment: dict[str, str] | None = None) -> None:
        inherited = {name: value for name, value in os.environ.items() if name != "GRADUS_API_KEY"}
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=inherited | (environment or {})
        )
        assert self.process.stdout
        printed = ""
        while not (found := re.search(r"http://127\.0\.0\.1:(\d+)/v1", printed)):
            printed += (line := self.process.stdout.readline())
            assert line, printed
        self.port, self.url = int(found[1]), found[0]
        self.client = openai.OpenAI(base_url=self.url, api_key="none", max_retries=0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.process.terminate()
        try:
            printed = self.process.communicate(timeout=120)[0]
        finally:
            self.process.kill()
        assert not printed and self.process.returncode in (0, -15), (self.process.returncode, printed)

    def connect(self) -> socket.socket:
        return socket.create_connection(("127.0.0.1", self.port), timeout=300)

    def call(self, path: str, body: Any = None, method: str = "", **headers: str) -> tuple[int, Any, Any]:
        """The status, the body (parsed if it is JSON), and the headers."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        try:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request(method or ("GET" if body is None else "POST"), path, data, named)
            return read(connection.getresponse())
        finally:
            connection.close()

    def metric(self, name: str) -> float:
        found = re.search(rf"^gradus_{re.escape(name)} (\S+)$", self.call("/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0


def serve(model: str | Path, *flags: str | Path, environment: dict[str, str] | None = None) -> Server:
    command: list[str | Path] = [BIN / "gradus", "serve", "--model", model, "--name", "model", "--port", "0"]
    return Server(*command, *flags, environment=environment)


def read(response: http.client.HTTPResponse) -> tuple[int, Any, Any]:
    text = response.read().decode()
    is_json = text and response.headers["Content-Type"] == "application/json"
    return response.status, json.loads(text) if is_json else text, response.headers


def response_on(connection: socket.socket) -> tuple[int, Any, Any]:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return read(response)


def raw_post(path: str, body: Any) -> bytes:
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data


def wait_until(condition: Callable[[], object]) -> None:
    for _ in range(12000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def user(text: str) -> Any:
    return [{"role": "user", "content": text}]


def script(text: str) -> Any:
    """The chat to which scripted_server replies with this text."""
    return user(f"\1{text}\2")


def tool(name: str, description: str = "", **properties: Any) -> Any:
    parameters = {"type": "object", "properties": properties, "required": list(properties)}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": parameters}}


def essence(choice: Any) -> tuple[Any, ...]:
    """All of a chat's choice but its ids."""
    message = choice.message
    calls = [(call.function.name, call.function.arguments) for call in message.tool_calls or []]
    return getattr(message, "reasoning_content", None), message.content, calls, choice.finish_reason


def whole_and_streamed(client: openai.OpenAI, **request: Any) -> Any:
    """A chat's reply, once the SDK has been seen to join its stream to the same."""
    from openai.lib.streaming.chat import ChatCompletionStreamState

    whole = client.chat.completions.create(model="model", **request)
    state: Any = ChatCompletionStreamState()
    options: Any = {"include_usage": True}
    for chunk in client.chat.completions.create(model="model", stream=True, stream_options=options, **request):
        state.handle_chunk(chunk)
    joined = state.current_completion_snapshot
    for one, other in zip(whole.choices, joined.choices, strict=True):
        assert essence(one) == essence(other), (essence(one), essence(other))
        assert one.logprobs == other.logprobs, (one.logprobs, other.logprobs)
        assert all(len(call.id) == 9 for call in other.message.tool_calls or [])
    assert whole.usage.total_tokens == joined.usage.total_tokens
    return whole
