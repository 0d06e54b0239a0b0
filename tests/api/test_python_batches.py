"""The size and the seeds of Python's batches. Once released, this file is never edited."""

import unittest
from pathlib import Path

import gradus


class Batches(unittest.TestCase):
    def test_batch_size_and_distinct_seeds(self):
        pipeline = gradus.Pipeline(Path(__file__).parents[1] / "parity" / "checkpoints" / "llama")
        results = pipeline.generate_batch([[5], [6]], batch_size=1, do_sample=True, seed=3, distinct_seeds=True)
        self.assertEqual([each.seed for (each,) in results], [3, 4])


if __name__ == "__main__":
    unittest.main()
