"""Python's calls for many prompts. Once released, this file is never edited."""

import itertools
import unittest

from pipeline_case import PipelineCase


class Batches(PipelineCase):
    def test_the_results_keep_the_order(self):
        for call in (self.pipeline.generate_batch, self.pipeline.generate_each):
            self.assertEqual([each.text for (each,) in call(["5", "8", "7"], batch_size=2)], ["6789", "9", "89"])

    def test_generate_each_takes_prompts_as_it_needs_them(self):
        prompts = iter(["7"] * 10_000)
        results = self.pipeline.generate_each(prompts, batch_size=2)
        self.assertEqual([each.text for (each,) in itertools.islice(results, 3)], ["89"] * 3)
        results.close()
        self.assertEqual(next(prompts, None), "7")

    def test_a_processor_sees_chunks_of_batch_size(self):
        for size, expected in [(1, "5566"), (2, "5656")]:
            seen = []
            options = {"batch_size": size, "max_new_tokens": 2}
            self.pipeline.generate_batch(["5", "6"], processor=lambda ids, _, seen=seen: seen.append(ids[0]), **options)
            self.assertEqual(bytes(seen).decode(), expected)

    def test_distinct_seeds(self):
        options = {"do_sample": True, "max_new_tokens": 40}
        for distinct, seeds in [(False, [3, 3]), (True, [3, 4])]:
            results = self.pipeline.generate_batch(["a", "a"], seed=3, distinct_seeds=distinct, **options)
            alone = [(seed, self.pipeline.generate("a", seed=seed, **options).text) for seed in seeds]
            self.assertEqual([(each.seed, each.text) for (each,) in results], alone)

    def test_progress(self):
        for progress in (False, True):
            with self.standard_error() as path:
                self.pipeline.generate_batch(["5"], progress=progress)
            self.assertEqual(path.stat().st_size > 0, progress)


if __name__ == "__main__":
    unittest.main()
