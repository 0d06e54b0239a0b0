"""Threads, tasks and long batches in one running batch."""

import asyncio
import contextlib
import io
import itertools
import multiprocessing
import os
import unittest
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from fixtures import CHECKPOINTS, ENDLESS, option_mixes, plain_case, tiny_chat_model, wait_until_running

import gradus

FOLDER, _ = tiny_chat_model()
PROMPT, GREEDY = plain_case("llama")
PIPELINE = gradus.Pipeline(FOLDER)
TEXT_ONLY = {"suppress_tokens": [0, 1, 2, 3]}


def endless_pipeline(**settings):
    """The tiny T5 has no last position."""
    return gradus.Pipeline(CHECKPOINTS / "t5", FOLDER, **settings)


class Threads(unittest.TestCase):
    def test_calls_run_in_one_batch_that_others_join_and_leave(self):
        pipeline, stop = endless_pipeline(), gradus.Cancellation()
        case = option_mixes("t5")[0]
        with ThreadPoolExecutor(8) as pool:
            calls = [pool.submit(pipeline.generate, [5 + i], cancel=stop, **ENDLESS) for i in range(8)]
            wait_until_running(pipeline, 8)
            (joined,) = pipeline.generate_batch(case["prompts"][:1], **case["options"])
            self.assertFalse(any(call.done() for call in calls))
            stop.request()
        self.assertEqual([each.ids for each in joined], [each["ids"] for each in case["expected"][0]])
        for i, call in enumerate(calls):
            self.assertEqual(call.result().finish_reason, "cancelled")
            self.assertEqual(call.result().ids[:1], pipeline.generate([5 + i], **ENDLESS, max_iterations=1).ids)

    def test_a_call_past_max_batch_waits_and_may_be_cancelled_there(self):
        pipeline, stop = endless_pipeline(max_batch=1), gradus.Cancellation()
        with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
            stack.callback((stop_first := gradus.Cancellation()).request)
            pool.submit(pipeline.generate, [5], cancel=stop_first, **ENDLESS)
            wait_until_running(pipeline, 1)
            second = pool.submit(pipeline.generate, [6], cancel=stop, num_beams=2)
            while pipeline.status().queued == 0:
                self.assertFalse(second.done())
            stop.request()
            self.assertEqual((second.result().ids, second.result().finish_reason), ([], "cancelled"))
        self.assertEqual(pipeline.status().running, 0)

    def test_what_prompts_have_in_common_is_read_once(self):
        pipeline, common = gradus.Pipeline(FOLDER), [5 + i % 50 for i in range(400)]
        with ThreadPoolExecutor(8) as pool:
            results = list(pool.map(lambda i: pipeline.generate([*common, 5 + i], max_new_tokens=3), range(8)))
        self.assertEqual(sorted(each.statistics.tokens_reused for each in results), [0] + [400] * 7)
        self.assertEqual(results[3], gradus.Pipeline(FOLDER).generate([*common, 8], max_new_tokens=3))

    def test_the_cache_keeps_to_its_limit(self):
        # Two layers have keys and values for two heads of 10 floats.
        limit = 64 * 2 * 2 * 2 * 10 * 4
        pipeline = gradus.Pipeline(FOLDER, max_cache_bytes=limit)
        results = pipeline.generate_batch([[5 + i] * 20 for i in range(20)], max_new_tokens=8, min_new_tokens=8)
        self.assertEqual({len(each.ids) for (each,) in results}, {8})
        self.assertTrue(0 < pipeline.status().cache_bytes <= limit)
        with self.assertRaisesRegex(ValueError, "max_cache_bytes"):
            pipeline.generate([5] * 400)

    def test_a_processor_may_call_its_own_pipeline(self):
        def follow(ids, scores):
            scores[PIPELINE.generate(ids, max_new_tokens=1).ids[0] + 1] = 1000

        self.assertEqual(PIPELINE.generate(PROMPT, processor=follow, max_new_tokens=1).ids, [GREEDY[0] + 1])

    def test_the_number_of_threads_is_the_one_asked_for(self):
        def in_new_process(*arguments, **options):
            # LLVM's OpenMP would reuse the idle threads of earlier pipelines.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                return pool.submit(new_threads, *arguments, **options).result()

        # The thread that waited for the call may still be there.
        self.assertIn(in_new_process(1), (1, 2))
        self.assertIn(in_new_process(5), (5, 6))
        self.assertIn(in_new_process(1, threads=7), (7, 8))

    def test_a_forked_child_goes_on_with_its_parent_s_pipeline(self):
        asyncio.run(PIPELINE.agenerate(PROMPT, max_new_tokens=1))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            self.assertEqual(pool.apply_async(in_child).get(60), (GREEDY[:4], GREEDY[:4]))


def new_threads(pipeline_threads, **options):
    pipeline = gradus.Pipeline(FOLDER, threads=pipeline_threads)
    before = set(os.listdir("/proc/self/task"))
    pipeline.generate([5] * 400, max_new_tokens=1, **options)
    return len(set(os.listdir("/proc/self/task")) - before)


def in_child():
    awaited = asyncio.run(PIPELINE.agenerate(PROMPT, max_new_tokens=4))
    return PIPELINE.generate(PROMPT, max_new_tokens=4).ids, awaited.ids


class Speculation(unittest.TestCase):
    def test_a_model_that_drafts_for_itself_is_always_right(self):
        result = PIPELINE.generate(PROMPT, draft=gradus.Pipeline(FOLDER), max_new_tokens=len(GREEDY))
        self.assertEqual(result.ids, GREEDY)
        self.assertTrue(0 < result.statistics.tokens_drafted == result.statistics.tokens_accepted)

    def test_lookup_guesses_what_repeats(self):
        repeating = gradus.Grammar.regex("(abcdefg){4}")
        result = PIPELINE.generate("abcdefg", grammar=repeating, draft="lookup")
        self.assertEqual(result.text, "abcdefg" * 4)
        self.assertGreater(result.statistics.tokens_accepted, 14)
        with self.assertRaisesRegex(TypeError, "draft: .*'lookup'"):
            PIPELINE.generate("a", draft="gpt2")


class Tasks(unittest.IsolatedAsyncioTestCase):
    async def test_more_tasks_than_threads_each_get_their_own(self):
        lengths = [1 + i % len(GREEDY) for i in range(300)]
        results = await asyncio.gather(*(PIPELINE.agenerate(PROMPT, max_new_tokens=length) for length in lengths))
        self.assertEqual([each.ids for each in results], [GREEDY[:length] for length in lengths])

    async def test_tasks_share_the_batch_and_leave_it_when_cancelled(self):
        pipeline = endless_pipeline()
        tasks = [asyncio.create_task(pipeline.agenerate([5], **ENDLESS)) for _ in range(50)]
        await asyncio.to_thread(wait_until_running, pipeline, 50)
        for task in tasks:
            task.cancel()
        await asyncio.to_thread(wait_until_running, pipeline, 0)
        self.assertTrue(all(task.cancelled() for task in tasks))

    async def test_a_stream_gives_pieces_and_then_its_completion(self):
        stream = PIPELINE.astream(PROMPT, max_new_tokens=len(GREEDY))
        with self.assertRaisesRegex(RuntimeError, "not read to its end"):
            _ = stream.completion
        pieces = [piece async for piece in stream]
        self.assertEqual((pieces, stream.completion.ids), (list(stream.completion.text), GREEDY))

    async def test_leaving_a_stream_ends_it_and_frees_its_chat_at_once(self):
        pipeline = endless_pipeline()
        async for _ in pipeline.astream([5], **ENDLESS, **TEXT_ONLY):
            self.assertEqual(pipeline.status().running, 1)
            break
        await asyncio.to_thread(wait_until_running, pipeline, 0)

        chat = PIPELINE.chat()
        async for piece in chat.astream("a", **TEXT_ONLY):  # noqa: B007
            break
        reply = await chat.asay("b", max_new_tokens=2)
        self.assertEqual([each["content"] for each in chat.messages], ["a", piece, "b", reply.text])

    async def test_failures_reach_the_task_and_leave_a_chat_as_it_was(self):
        chat = PIPELINE.chat()
        with self.assertRaises(ZeroDivisionError):
            await anext(chat.astream("a", processor=lambda *_: 1 / 0))
        with self.assertRaisesRegex(RuntimeError, "StopIteration"):
            await chat.asay("a", processor=lambda *_: next(iter([])))
        with self.assertRaisesRegex(ValueError, "max_context_length"):
            await anext(chat.astream("a" * 600))
        self.assertEqual(chat.messages, [])


class LongBatches(unittest.TestCase):
    def test_prompts_are_taken_only_as_they_are_needed(self):
        taken = itertools.count()
        prompts = (PROMPT + GREEDY[: next(taken) % 5] for _ in itertools.count())
        with contextlib.closing(PIPELINE.generate_each(prompts, batch_size=2, max_new_tokens=1)) as results:
            self.assertEqual([each.ids[0] for (each,) in itertools.islice(results, 100)], GREEDY[:5] * 20)
        self.assertLessEqual(next(taken), 100 + 8 * 2)
        self.assertEqual(PIPELINE.status().running, 0)

    def test_a_prompt_that_ends_makes_room_while_an_earlier_one_runs(self):
        stop = gradus.Cancellation()

        def prompts():
            yield from ([5], [67], [67])  # The model has no such token, so these end at once.
            stop.request()

        results = endless_pipeline().generate_each(prompts(), batch_size=2, cancel=stop, **ENDLESS)
        with contextlib.closing(results):
            self.assertEqual(next(results)[0].finish_reason, "cancelled")

    def test_results_before_a_bad_prompt_are_given(self):
        results = PIPELINE.generate_each([PROMPT, PROMPT, None, PROMPT], max_new_tokens=2)
        self.assertEqual([each.ids for (each,) in itertools.islice(results, 2)], [GREEDY[:2]] * 2)
        with self.assertRaisesRegex(TypeError, r"prompts\[2\]: .*not NoneType"):
            next(results)

    def test_progress_is_shown_on_request_and_not_in_a_log(self):
        for progress, shown in [(True, r"7/7 .*prompt"), (None, r"\A\Z"), (False, r"\A\Z")]:
            with contextlib.redirect_stderr(io.StringIO()) as errors:
                PIPELINE.generate_batch([[5]] * 7, batch_size=2, max_new_tokens=1, progress=progress)
            self.assertRegex(errors.getvalue(), shown)

    def test_results_carry_counts_and_times(self):
        (first, second), *_ = PIPELINE.generate_batch(
            [PROMPT], num_beams=2, num_return_sequences=2, max_new_tokens=3, min_new_tokens=3
        )
        counts = first.statistics
        self.assertEqual((counts.tokens_in, counts.tokens_out, counts), (len(PROMPT), 6, second.statistics))
        self.assertTrue(0 < counts.time_to_first_token <= counts.duration)
        self.assertEqual(counts.tokens_per_second, 6 / counts.duration)


if __name__ == "__main__":
    unittest.main()
