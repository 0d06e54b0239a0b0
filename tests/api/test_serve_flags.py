"""The flags of `serve` that change its answers. Once released, this file is never edited."""

import json
import math
import unittest

from counting_case import PATIENCE
from counting_model import LOGPROBS, write_adapter
from server_case import ServerCase


class Flags(ServerCase):
    def test_host(self):
        self.serve(host="127.0.0.2")
        self.assertEqual(self.texts("7"), ["89"])

    def test_the_name_is_that_of_the_model_by_default(self):
        self.serve()
        self.assertEqual(self.complete("7")["model"], str(self.model))

    def test_options_are_defaults(self):
        self.serve("--options", "max_new_tokens=2")
        self.assertEqual((self.texts("5"), self.texts("5", max_tokens=3)), (["67"], ["678"]))

    def test_chat_template(self):
        self.serve("--chat-template", self.file("other.jinja", "7"))
        self.assertEqual(self.say("5")["content"], "89")

    def test_plain_content(self):
        for flags, count in [([], 4), (["--plain-content"], 4), (["--no-plain-content"], 1)]:
            self.serve(*flags)
            self.assertEqual(self.chat("</s>", max_tokens=1)["usage"]["prompt_tokens"], count)

    def test_adapter_and_formats(self):
        def logprob(*flags):
            self.serve(*flags)
            (choice,) = self.complete("5z", echo=True, logprobs=0, max_tokens=0)["choices"]
            return choice["logprobs"]["token_logprobs"][1]

        self.assert_near([logprob("--adapter", write_adapter(self.folder / "adapter"))], [math.log(0.55)])
        self.assert_near([logprob("--device", "cpu", "--weights", "f32", "--activations", "f32")], LOGPROBS[3:])
        for flag in ("--weights", "--activations"):
            self.assertTrue(1e-4 < abs(logprob(flag, "bf16") - LOGPROBS[3]) < 0.3)

    def test_tokens_are_guessed(self):
        for flags in (["--lookup"], ["--draft", self.model]):
            self.serve(*flags)
            self.assertEqual(self.texts("a" * 20), ["a" * 16])
            now = self.metrics()
            self.assertTrue(0 < now["accepted_tokens_total"] <= now["drafted_tokens_total"])

    def test_forced_text(self):
        schema = {"type": "json_schema", "json_schema": {"name": "n", "schema": {"const": {"abcdefgh": None}}}}
        for flags, guesses in [([], True), (["--forced-text"], True), (["--no-forced-text"], False)]:
            self.serve(*flags)
            self.assertEqual(json.loads(self.say("5", response_format=schema)["content"]), {"abcdefgh": None})
            self.assertEqual(self.metrics()["drafted_tokens_total"] > 0, guesses)

    def test_sigterm_ends_it(self):
        self.serve()
        self.call("/health")
        self.server.terminate()
        self.assertEqual(self.server.wait(PATIENCE), 0)


if __name__ == "__main__":
    unittest.main()
