"""The server's limits, and the status for each. Once released, this file is never edited."""

import contextlib
import json
import socket
import unittest

from server_case import COMPLETIONS, ServerCase


class Limits(ServerCase):
    def test_max_body_bytes(self):
        self.serve("--max-body-bytes", "100")
        self.assertEqual(self.call("/tokenize", {"prompt": "a" * 50})["count"], 50)
        self.assert_refused(self.send("/tokenize", {"prompt": "a" * 100}), 413)

    def test_headers(self):
        self.serve()
        self.assert_refused(self.send("/health", headers={"X-Long": "a" * 2**20}), 431)

    def test_max_choices(self):
        self.serve("--max-choices", "4")
        self.assertEqual(len(self.texts(["7", "8"], n=2)), 4)
        self.assert_refused(self.send(COMPLETIONS, {"prompt": ["7", "8"], "n": 3}), 400)

    def test_max_connections(self):
        self.serve("--max-connections", "1")
        self.call("/health")
        self.assert_refused(self.send("/health", connection=self.connect()), 503, type="server_error")

    def test_cache_limit(self):
        """A token's keys and values take 512 bytes, so 4,000 take 2 MiB."""
        self.serve("--cache-limit", "1")
        self.assertEqual(self.texts("7"), ["89"])
        self.assert_refused(self.send(COMPLETIONS, {"prompt": "a" * 4000}), 400)

    def test_a_failure_after_a_stream_has_begun_is_an_event(self):
        self.serve("--cache-limit", "1")
        response = self.send(COMPLETIONS, {"prompt": "a", "temperature": 0, "max_tokens": 4000, "stream": True})
        lines = response.read().decode().splitlines()
        first, *_, last = [json.loads(line.removeprefix("data:")) for line in lines if "{" in line]
        self.assertEqual((response.status, "choices" in first), (200, True))
        self.assertLessEqual({"message", "type", "param", "code"}, set(last["error"]))

    def test_idle_timeout(self):
        """The default of 60 seconds would outlast the wait. A connection that is slow to begin is only closed."""
        self.serve("--idle-timeout", "0.1")

        def is_told():
            with socket.create_connection((self.host, self.port), 50) as client, contextlib.suppress(ConnectionError):
                client.sendall(b"GET /health HTTP/1.1\r\n")
                return client.makefile("rb").readline().startswith(b"HTTP/1.1 408")

        self.wait_until(is_told)

    def test_the_batch_and_the_queue_fill_and_a_client_that_leaves_makes_room(self):
        """Each of the two long requests would take many minutes."""
        self.use_model(positions=2**19)
        self.serve("--batch-size", "1", "--max-queued", "1", "--cache-limit", "1024")
        self.assert_refused(self.send(COMPLETIONS, {"prompt": ["7", "8"]}), 400)

        def wait_for(running, queued):
            expected = {"requests_running": running, "requests_queued": queued}
            self.wait_until(lambda: expected.items() <= self.metrics().items())

        clients = [self.connect(), self.connect()]
        for queued, client in enumerate(clients):
            client.request("POST", COMPLETIONS, json.dumps({"prompt": "a", "temperature": 0, "max_tokens": 500_000}))
            wait_for(1, queued)
        self.assert_refused(self.send(COMPLETIONS, {"prompt": "7"}), 429, type="rate_limit_error")
        for client in clients:
            client.close()
        wait_for(0, 0)
        self.assertEqual(self.texts("7"), ["89"])


if __name__ == "__main__":
    unittest.main()
