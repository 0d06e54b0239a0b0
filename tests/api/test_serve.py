"""The command `serve`, its flags and its routes. Once released, this file is never edited."""

import http.client
import json
import re
import subprocess
import unittest

import test_commands

FLAGS = """--host 127.0.0.1 --port 0 --name m --api-key k --allow-origin https://page.example --allow-host box.example
--max-body-bytes 1000 --max-connections 4 --max-choices 2 --max-queued 4 --idle-timeout 100 --no-forced-text
--batch-size 2 --cache-limit 10 --device cpu --weights f32 --threads 1 --options max_new_tokens=2 --plain-content
--lookup --revision main"""
ROUTES = {
    "/health": (None, "status"),
    "/v1/models": (None, "data"),
    "/tokenizer_info": (None, "eos_token"),
    "/tokenize": ({"prompt": "A", "add_special_tokens": False}, "tokens"),
    "/detokenize": ({"tokens": [5]}, "prompt"),
    "/v1/completions": ({"model": "m", "prompt": "A", "echo": True, "logprobs": 1}, "choices"),
    "/v1/chat/completions": ({"messages": [{"role": "user", "content": "A"}], "thinking_budget": 1}, "seed"),
}
METRICS = """requests_queued requests_running cache_bytes cache_prefixes prompt_tokens_total cached_tokens_total
generated_tokens_total drafted_tokens_total accepted_tokens_total responses_total time_to_first_token_seconds
request_duration_seconds"""


class Serve(unittest.TestCase):
    setUp = test_commands.Commands.setUp

    def test_flags_and_routes(self):
        command = [test_commands.GRADUS, "serve", "--model", self.model, *FLAGS.split()]
        command += ["--chat-template", self.model / "chat_template.jinja"]
        server = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.addCleanup(server.kill)
        port = int(re.search(r":(\d+)/v1", server.stderr.readline())[1])
        connection = http.client.HTTPConnection("127.0.0.1", port)
        self.addCleanup(connection.close)

        def call(path, body):
            connection.request(
                "POST" if body else "GET", path, body and json.dumps(body), {"Authorization": "Bearer k"}
            )
            return connection.getresponse().read().decode()

        for path, (body, key) in ROUTES.items():
            self.assertIn(key, json.loads(call(path, body)))
        self.assertLessEqual(set(METRICS.split()), set(re.findall(r"# TYPE gradus_(\w+)", call("/metrics", None))))
        server.terminate()
        self.assertEqual(server.wait(), 0)


if __name__ == "__main__":
    unittest.main()
