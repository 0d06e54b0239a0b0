"""Python's tasks, and the batch that they share. Once released, this file is never edited."""

import asyncio
import unittest

from counting_case import PATIENCE
from pipeline_case import PipelineCase

import gradus


def run(work):
    return asyncio.run(asyncio.wait_for(work, PATIENCE))


async def read(stream):
    return "".join([piece async for piece in stream])


class Tasks(PipelineCase):
    def test_a_pipeline(self):
        async def work():
            replies = await asyncio.gather(self.pipeline.agenerate("5"), self.pipeline.agenerate("7"))
            self.assertEqual([each.text for each in replies], ["6789", "89"])
            stream = self.pipeline.astream("5", max_new_tokens=3)
            self.assertIsInstance(stream, gradus.AsyncStream)
            self.assertEqual((await read(stream), stream.completion.text), ("678", "678"))

        run(work())

    def test_a_chat(self):
        chat = self.pipeline.chat()

        async def work():
            return (await chat.asay("5")).text, await read(chat.astream("7"))

        self.assertEqual(run(work()), ("6789", "89"))
        self.assertEqual([each["content"] for each in chat.messages], ["5", "6789", "7", "89"])

    def test_the_batch_fills_and_a_call_that_is_ended_makes_room(self):
        """Each of the two long calls would take many minutes."""
        self.use_model(positions=2**19)
        pipeline = gradus.Pipeline(self.model, threads=1, max_batch=1, max_cache_bytes=2**30)

        async def wait_for(running, queued):
            while ((now := pipeline.status()).running, now.queued) != (running, queued):
                await asyncio.sleep(0.01)

        async def work():
            stream = pipeline.astream("a", max_new_tokens=500_000)
            await anext(stream)
            task = asyncio.create_task(pipeline.agenerate("a", max_new_tokens=500_000))
            await wait_for(1, 1)
            await stream.aclose()
            await wait_for(1, 0)
            task.cancel()
            await wait_for(0, 0)

        run(work())

    def test_the_cache(self):
        """A token's keys and values take 512 bytes, so 4,000 take 2 MiB."""
        pipeline = gradus.Pipeline(self.model, threads=1, max_cache_bytes=2**20)
        self.assertIsInstance(pipeline.status(), gradus.Status)
        self.assertEqual((pipeline.status().prefixes, pipeline.status().cache_bytes), (0, 0))
        for _ in range(2):
            pipeline.generate("a" * 300, max_new_tokens=1)
        self.assertTrue(0 < pipeline.status().cache_bytes <= 2**20)
        self.assertGreater(pipeline.status().prefixes, 0)
        with self.assertRaises(ValueError):
            pipeline.generate("a" * 4000, max_new_tokens=1)


if __name__ == "__main__":
    unittest.main()
