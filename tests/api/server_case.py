"""The base of the tests that start a server, on loopback. Once released, this file is never edited."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Mapping
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import Any

from command_case import GRADUS
from counting_case import PATIENCE, CountingCase
from counting_model import user

CHAT, COMPLETIONS = "/v1/chat/completions", "/v1/completions"


class ServerCase(CountingCase):
    def serve(self, *flags: str | Path, host: str = "127.0.0.1") -> None:
        """The port is bound here first, without listening, so that no other program is given it meanwhile."""
        reserved = self.enterContext(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind((host, 0))
        self.host, self.port = reserved.getsockname()
        command: list[str | Path] = [GRADUS, "serve", "--model", self.model, "--host", host, "--port", str(self.port)]
        self.server = self.enterContext(subprocess.Popen([*command, "--threads", "1", *flags]))
        self.addCleanup(self.server.kill)
        self.connection = self.connect()
        self.wait_until(self.is_listening)

    def is_listening(self) -> bool:
        self.assertIsNone(self.server.poll())
        try:
            self.connection.connect()
        except ConnectionRefusedError:
            return False
        return True

    def wait_until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def connect(self) -> HTTPConnection:
        connection = HTTPConnection(self.host, self.port, timeout=PATIENCE)
        self.addCleanup(connection.close)
        return connection

    def send(
        self,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        *,
        method: str = "",
        connection: HTTPConnection | None = None,
    ) -> HTTPResponse:
        connection = connection or self.connection
        text = None if body is None else json.dumps(body)
        method = method or ("GET" if body is None else "POST")
        connection.request(method, path, text, {"Content-Type": "application/json", **(headers or {})})
        return connection.getresponse()

    def call(self, path: str, body: object = None, headers: Mapping[str, str] | None = None) -> Any:
        response = self.send(path, body, headers)
        answer = json.load(response)
        self.assertEqual(response.status, 200, answer)
        return answer

    def chat(self, text: str, **fields: Any) -> Any:
        return self.call(CHAT, {"messages": user(text), "temperature": 0} | fields)

    def say(self, text: str, **fields: Any) -> Any:
        return self.chat(text, **fields)["choices"][0]["message"]

    def complete(self, prompt: object, **fields: Any) -> Any:
        return self.call(COMPLETIONS, {"prompt": prompt, "temperature": 0} | fields)

    def texts(self, prompt: object, **fields: Any) -> list[str]:
        return [choice["text"] for choice in self.complete(prompt, **fields)["choices"]]

    def chunks(self, path: str, **fields: Any) -> list[Any]:
        response = self.send(path, {"stream": True, "temperature": 0} | fields)
        self.assertEqual((response.status, response.headers.get_content_type()), (200, "text/event-stream"))
        lines = response.read().decode().splitlines()
        *events, last = [line.removeprefix("data:").strip() for line in lines if line.startswith("data:")]
        self.assertEqual(last, "[DONE]")
        return [json.loads(event) for event in events]

    def metrics(self) -> dict[str, float]:
        lines = self.send("/metrics").read().decode().splitlines()
        samples = [line.rsplit(" ", 1) for line in lines if line.startswith("gradus_")]
        return {name.removeprefix("gradus_"): float(value) for name, value in samples}

    def assert_refused(self, response: HTTPResponse, status: int, **expected: str) -> None:
        answer = json.load(response)
        self.assertEqual(response.status, status, answer)
        self.assertLessEqual({"message", "type", "param", "code"}, set(answer["error"]))
        self.assertTrue(answer["error"]["message"])
        self.assertEqual({key: answer["error"][key] for key in expected}, expected)
