"""The statuses and codes of wrong requests. Once released, this file is never edited."""

import unittest

from counting_model import user
from server_case import CHAT, COMPLETIONS, ServerCase


class Errors(ServerCase):
    def setUp(self):
        super().setUp()
        self.serve()

    def test_a_wrong_field_is_named(self):
        for name, value in {"max_tokens": "many", "no_such_field": 1}.items():
            response = self.send(COMPLETIONS, {"prompt": "5", name: value})
            self.assert_refused(response, 400, type="invalid_request_error", param=name)

    def test_a_wrong_body_or_value(self):
        for body in ("text", {}, {"prompt": [1000]}, {"prompt": "5", "top_p": -1}):
            self.assert_refused(self.send(COMPLETIONS, body), 400, type="invalid_request_error")

    def test_a_long_prompt_is_not_cut(self):
        for path, body in [(COMPLETIONS, {"prompt": "a" * 5000}), (CHAT, {"messages": user("a" * 5000)})]:
            self.assert_refused(self.send(path, body), 400, code="context_length_exceeded")

    def test_another_model(self):
        self.assert_refused(self.send("/v1/models/other"), 404, code="model_not_found")
        self.assert_refused(self.send(COMPLETIONS, {"prompt": "5", "model": "other"}), 404, code="model_not_found")

    def test_another_route_or_method(self):
        self.assert_refused(self.send("/no/such/route"), 404, code="unknown_url")
        self.assert_refused(self.send("/health", method="DELETE"), 405)


if __name__ == "__main__":
    unittest.main()
