"""Who may call, the limits, and how requests and the server end."""

import json
import re
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

import openai
from servers import BIN, raw_post, response_on, serve, tiny_model, wait_until

SHORT = {"prompt": "a", "max_tokens": 2}
ENDLESS = {"prompt": "a", "max_tokens": 900_000, "ignore_eos": True}


def setUpModule():
    global MODEL
    MODEL = tiny_model(Path(unittest.enterModuleContext(tempfile.TemporaryDirectory())), positions=1_000_000)


class Guards(unittest.TestCase):
    def refused(self, response, status, cause):
        self.assertEqual(response[0], status, response[1])
        self.assertIn(cause, response[1]["error"]["message"])

    def send(self, server, data):
        connection = self.enterContext(server.connect())
        connection.sendall(data)
        return connection

    def test_it_listens_on_loopback_alone(self):
        with serve(MODEL) as server:
            tables = Path("/proc/net").glob("tcp*")
            rows = [line.split() for table in tables for line in table.read_text().splitlines()[1:]]
            listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{server.port:04X}")]
            self.assertEqual(listening, [f"0100007F:{server.port:04X}"])

    def test_a_key_from_a_flag_or_the_environment(self):
        for flags, environment in [(["--api-key", "secret"], {}), ([], {"GRADUS_API_KEY": "secret"})]:
            with serve(MODEL, *flags, environment=environment) as server:
                self.assertRaises(openai.AuthenticationError, server.client.models.list)
                for wrong in ("", "secret", "Bearer ", "Bearer secre", "Bearer secretsecret"):
                    self.refused(server.call("/v1/completions", SHORT, Authorization=wrong), 401, "key")
                self.assertEqual((server.call("/health")[0], server.call("/metrics")[0]), (200, 401))
                self.assertTrue(server.client.with_options(api_key="secret").models.list().data)

    def test_foreign_origins_and_host_names(self):
        page = "https://page.example"
        with serve(MODEL) as server:
            self.refused(server.call("/v1/completions", SHORT, Origin=page), 403, page)
            self.refused(server.call("/v1/models", Origin="null"), 403, "origin")
            for host in ("page.example", "localhost.page.example:80", "127.0.0.1.page.example"):
                self.refused(server.call("/v1/models", Host=host), 403, "host")
            for host in ("LocalHost:1", "127.0.0.1", "[::1]:80"):
                self.assertEqual(server.call("/v1/models", Host=host)[0], 200)
        with serve(MODEL, "--allow-origin", page, "--allow-host", "box.example", "--api-key", "k") as server:
            asked = {"Origin": page, "Access_Control_Request_Headers": "authorization"}
            status, _, headers = server.call("/v1/completions", method="OPTIONS", **asked)
            self.assertEqual((status, headers["Access-Control-Allow-Headers"]), (200, "authorization"))
            allowed = {"Origin": page, "Host": "box.example:1", "Authorization": "Bearer k"}
            for body in (SHORT, SHORT | {"stream": True}, {}):
                self.assertEqual(
                    server.call("/v1/completions", body, **allowed)[2]["Access-Control-Allow-Origin"], page
                )
            status, _, headers = server.call("/v1/models", Origin=page + ".other")
            self.assertEqual((status, headers["Access-Control-Allow-Origin"]), (403, None))

    def test_a_long_body_is_refused_before_it_is_sent(self):
        with serve(MODEL, "--max-body-bytes", "100") as server:
            head = b"POST /tokenize HTTP/1.1\r\nHost: localhost\r\n"
            self.refused(response_on(self.send(server, head + b"Content-Length: 101\r\n\r\n")), 413, "100 bytes")
            chunks = b"Transfer-Encoding: chunked\r\n\r\n" + b"40\r\n%b\r\n" % (b" " * 64) * 2
            self.refused(response_on(self.send(server, head + chunks)), 413, "100 bytes")
            self.refused(server.call("/tokenize", b" " * 3_000_000), 413, "100 bytes")
            self.assertEqual(server.call("/tokenize", b'{"prompt": "a"}'.ljust(100))[0], 200)
            self.refused(server.call("/health", Long="a" * 40_000), 431, "headers")
            self.refused(response_on(self.send(server, b"\x16\x03\x01 hello\r\n\r\n")), 400, "HTTP")
            self.doCleanups()

    def test_headers_are_bounded_wherever_they_stand_and_however_they_arrive(self):
        with serve(MODEL) as server:
            head = b"POST /tokenize HTTP/1.1\r\nHost: localhost\r\n"
            chunked = head + b"Transfer-Encoding: chunked\r\n\r\n"
            body = b'f\r\n{"prompt": "a"}\r\n0\r\n'
            for size, status in [(30_000, 200), (70_000, 431)]:
                trailer = chunked + body + b"Long: " + b"a" * size + b"\r\n\r\n"
                extension = chunked + b"f;" + b"a" * size + body[1:] + b"\r\n"
                self.assertEqual([response_on(self.send(server, x))[0] for x in (trailer, extension)], [status] * 2)

            for size, status in [(32_768, 200), (32_769, 431)]:
                start = b"GET /health HTTP/1.1\r\n"
                connection = self.send(server, start)
                for line in [b"Some: ".ljust(9998, b"a")] * 3 + [b"Last: ".ljust(size - 30_004 - len(start), b"a")]:
                    server.call("/health")  # By its answer, the server has read the line before.
                    connection.sendall(line + b"\r\n")
                connection.sendall(b"\r\n")
                self.assertEqual(response_on(connection)[0], status)
            self.doCleanups()

    def test_a_body_of_unknown_length_is_not_taken_for_a_request(self):
        with serve(MODEL) as server:
            inner = b"GET /health HTTP/1.0\r\n\r\n"
            connection = self.send(server, b"GET /health HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n" + inner)
            self.assertEqual(re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read()), [b"400"])
            self.doCleanups()

    def test_connections_are_bounded(self):
        with serve(MODEL, "--max-connections", "2") as server:
            held = [self.send(server, raw_post("/v1/completions", SHORT)) for _ in range(2)]
            self.assertEqual([response_on(each)[0] for each in held], [200, 200])
            self.refused(server.call("/health"), 503, "max_connections")
            held[0].close()
            wait_until(lambda: server.call("/health")[0] == 200)

    def test_an_idle_client_is_dropped(self):
        with serve(MODEL, "--idle-timeout", "0.3") as server:
            self.assertEqual(self.send(server, b"").recv(1), b"")
            self.refused(response_on(self.send(server, raw_post("/tokenize", SHORT)[:-1])), 408, "idle_timeout")

    def test_a_client_that_stops_reading_loses_its_request(self):
        with serve(MODEL, "--idle-timeout", "2") as server:
            self.send(server, raw_post("/v1/completions", ENDLESS | {"stream": True, "logprobs": 20, "n": 16}))
            wait_until(lambda: server.metric('responses_total{status="499"}') == 1)

    def test_requests_may_follow_each_other_and_wait_for_leave_to_send(self):
        with serve(MODEL) as server:
            last = b"GET /health HTTP/1.0\r\n\r\n"
            connection = self.send(server, raw_post("/v1/completions", SHORT | {"stream": True}) * 2 + last)
            self.assertEqual(connection.makefile("rb").read().count(b"HTTP/1.1 200"), 3)
            head, body = raw_post("/v1/completions", SHORT).split(b"\r\n\r\n")
            connection = self.send(server, head + b"\r\nExpect: 100-continue\r\n\r\n")
            self.assertIn(b" 100 ", connection.recv(100))
            connection.sendall(body)
            self.assertEqual(response_on(connection)[0], 200)
            older = head.replace(b"HTTP/1.1", b"HTTP/1.0") + b"\r\nExpect: 100-continue\r\n\r\n" + body
            self.assertIn(b" 200 ", self.send(server, older).makefile("rb").readline())

    def test_a_full_queue_is_a_429_and_a_closed_connection_cancels(self):
        with serve(MODEL, "--batch-size", "1", "--max-queued", "1") as server:
            with self.assertRaisesRegex(openai.BadRequestError, "max_queued"):
                server.client.completions.create(model="model", prompt=["a", "b"])
            for stream in (False, True):
                running = self.send(server, raw_post("/v1/completions", ENDLESS | {"stream": stream}))
                wait_until(lambda: server.metric("requests_running") == 1)
                queued = self.send(server, raw_post("/v1/completions", ENDLESS | {"stream": stream}))
                wait_until(lambda: server.metric("requests_queued") == 1)
                with self.assertRaises(openai.RateLimitError):
                    server.client.completions.create(model="model", stream=stream, **SHORT)
                queued.close()
                wait_until(lambda: server.metric("requests_queued") == 0)
                running.close()
                wait_until(lambda: server.metric("requests_running") == 0)

    def test_sigterm_finishes_what_runs(self):
        with serve(MODEL) as server:
            idle = self.send(server, b"")
            running = self.send(server, raw_post("/v1/completions", ENDLESS | {"max_time": 2, "stream": True}))
            running.recv(1, socket.MSG_PEEK)
            server.process.terminate()
            self.assertEqual(idle.recv(1), b"")
            *_, last, done = response_on(running)[1].split("data: ")
            self.assertEqual((json.loads(last)["choices"][0]["finish_reason"], done), ("length", "[DONE]\n\n"))
            self.assertEqual(server.process.wait(), 0)

    def test_what_cannot_be_served_fails_at_the_start(self):
        with serve(MODEL) as server:
            for flags, cause in [
                (["--port", str(server.port)], "cannot listen"),
                (["--port", "0", "--api-key", ""], "api_key"),
                (["--port", "0", "--options", "top_p=7"], "top_p"),
                (["--port", "0", "--idle-timeout", "0"], "idle_timeout"),
            ]:
                command = [BIN / "gradus", "serve", "--model", MODEL, *flags]
                done = subprocess.run(command, capture_output=True, text=True, timeout=60)
                self.assertEqual(done.returncode, 1)
                self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    unittest.main()
