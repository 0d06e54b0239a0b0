"""Who may call the server. Once released, this file is never edited."""

import os
import unittest

from server_case import ServerCase

MODELS = "/v1/models"


class Access(ServerCase):
    def assert_key_is(self, key):
        self.call(MODELS, headers={"Authorization": f"Bearer {key}"})
        self.call("/health")
        for headers in ({}, {"Authorization": "Bearer other"}):
            self.assert_refused(self.send(MODELS, headers=headers), 401, code="invalid_api_key")

    def test_any_key_is_accepted_by_default(self):
        self.serve()
        self.call(MODELS, headers={"Authorization": "Bearer other"})

    def test_the_key_of_the_flag(self):
        self.serve("--api-key", "one")
        self.assert_key_is("one")

    def test_the_key_of_the_environment(self):
        os.environ["GRADUS_API_KEY"] = "two"
        self.serve()
        self.assert_key_is("two")

    def test_origins(self):
        page = "https://page.example"
        self.serve()
        self.assert_refused(self.send(MODELS, headers={"Origin": page}), 403, code="origin_not_allowed")
        self.serve("--allow-origin", page, "--allow-origin", "https://second.example")
        self.assert_refused(self.send(MODELS, headers={"Origin": "https://other.example"}), 403)
        for method in ("GET", "OPTIONS"):
            response = self.send(MODELS, headers={"Origin": page}, method=method)
            response.read()
            self.assertEqual((response.status, response.headers["Access-Control-Allow-Origin"]), (200, page))

    def test_hosts(self):
        self.serve("--allow-host", "box.example")
        for name in ("box.example", "localhost"):
            self.call(MODELS, headers={"Host": name})
        self.assert_refused(self.send(MODELS, headers={"Host": "other.example"}), 403, code="host_not_allowed")

    def test_a_star_allows_all(self):
        self.serve("--allow-host", "*", "--allow-origin", "*")
        self.call(MODELS, headers={"Host": "other.example", "Origin": "https://other.example"})


if __name__ == "__main__":
    unittest.main()
