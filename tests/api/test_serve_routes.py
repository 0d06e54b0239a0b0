"""The server's routes that do not generate. Once released, this file is never edited."""

import unittest

from counting_model import END, START, ids
from server_case import COMPLETIONS, ServerCase


class Routes(ServerCase):
    def test_health(self):
        self.serve()
        self.assertEqual(self.call("/health")["status"], "ok")

    def test_models(self):
        self.serve("--name", "owner/m")
        listed = self.call("/v1/models")
        self.assertEqual(listed["object"], "list")
        for card in (*listed["data"], self.call("/v1/models/owner/m"), self.call("/v1/models/owner%2Fm")):
            self.assertEqual((card["id"], card["object"], card["max_model_len"]), ("owner/m", "model", 4096))
            self.assertEqual((type(card["created"]), type(card["owned_by"])), (int, str))
        self.assertEqual(len(listed["data"]), 1)

    def test_tokens(self):
        self.use_model(adds_start=True)
        self.serve("--name", "m")
        info = self.call("/tokenizer_info")
        self.assertEqual((info["bos_token"], info["eos_token"], info["pad_token"]), ("<s>", "</s>", "<pad>"))
        answer = self.call("/tokenize", {"model": "m", "prompt": "ab</s>"})
        self.assertEqual((answer["tokens"], answer["count"]), ([START, *ids("ab"), END], 4))
        self.assertEqual(self.call("/tokenize", {"prompt": "ab", "add_special_tokens": False})["tokens"], ids("ab"))
        self.assertEqual(self.call("/detokenize", {"model": "m", "tokens": ids("ab")})["prompt"], "ab")

    def test_metrics(self):
        self.serve()
        usages = [self.complete("a" * 300, max_tokens=3)["usage"] for _ in range(2)]
        cached = [each["prompt_tokens_details"]["cached_tokens"] for each in usages]
        self.assertTrue(0 == cached[0] < cached[1] <= 300)
        self.assert_refused(self.send(COMPLETIONS, {}), 400)
        expected = {
            "requests_queued": 0,
            "requests_running": 0,
            "prompt_tokens_total": 600,
            "cached_tokens_total": cached[1],
            "generated_tokens_total": 6,
            "drafted_tokens_total": 0,
            "accepted_tokens_total": 0,
            'responses_total{status="400"}': 1,
        }
        positive = ["cache_bytes", "cache_prefixes", 'responses_total{status="200"}']
        for name in ("time_to_first_token_seconds", "request_duration_seconds"):
            expected |= {f"{name}_count": 2, f'{name}_bucket{{le="+Inf"}}': 2}
            positive.append(f"{name}_sum")
        # A request may be counted just after it is answered.
        self.wait_until(lambda: expected.items() <= self.metrics().items())
        now = self.metrics()
        self.assertEqual([name for name in positive if now[name] <= 0], [])


if __name__ == "__main__":
    unittest.main()
