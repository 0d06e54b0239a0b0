"""gradus.Pipeline, on tiny checkpoints."""

import copy
import dataclasses
import itertools
import math
import signal
import subprocess
import sys
import threading
import time
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy
from fixtures import CHECKPOINTS, ENDLESS, option_mixes, plain_case, tiny_chat_model, wait_until_running

import gradus

FOLDER, TOKENIZER = tiny_chat_model()
PROMPT, GREEDY = plain_case("llama")
PIPELINE = gradus.Pipeline(FOLDER)


def spy(rows):
    return lambda ids, scores: rows.append(ids)


class Generation(unittest.TestCase):
    def test_options_give_transformers_tokens(self):
        for name in ("gpt2", "llama", "t5", "bart"):
            pipeline = gradus.Pipeline(CHECKPOINTS / name)
            for case in option_mixes(name)[:25]:
                actual = pipeline.generate_batch(case["prompts"], **case["options"])
                expected = [[each["ids"] for each in sequences] for sequences in case["expected"]]
                self.assertEqual([[each.ids for each in sequences] for sequences in actual], expected, case["options"])

    def test_text_in_and_out(self):
        result = PIPELINE.generate("abé", max_new_tokens=numpy.int64(9))
        self.assertEqual(result, PIPELINE.generate(numpy.array(TOKENIZER.encode("abé").ids), max_new_tokens=9))
        self.assertEqual((result.text, result.finish_reason), (TOKENIZER.decode(result.ids), "length"))
        self.assertAlmostEqual(result.score, sum(result.logprobs), places=4)
        self.assertEqual(list(PIPELINE.stream("abé", max_new_tokens=9)), list(result.text))

    def test_the_config_is_config_json_s(self):
        sizes = ("llama", "stored", 67, 24, 4, 2, 2, 37, 512, False)
        self.assertEqual(dataclasses.astuple(PIPELINE.model.config), (*sizes, (1,), 0, None, 2))
        self.assertEqual(PIPELINE.config.eos_token_id, 1)

    def test_each_field_of_a_generation_config_counts(self):
        self.assertEqual(dataclasses.astuple(gradus.GenerationConfig()), (2048, 512, True, 0, 0.7, 0.95, 1.0, 0))
        config = gradus.GenerationConfig(len(PROMPT) + 5, len(PROMPT), do_sample=False, num_threads=1)
        with self.assertWarns(UserWarning):
            self.assertEqual(PIPELINE.generate([9, 9, 9, *PROMPT], config).ids, GREEDY[:5])
        drawn = {"do_sample": True, "top_k": 9, "top_p": 0.9, "temperature": 3.0, "repetition_penalty": 1.5}
        result = PIPELINE.generate(PROMPT, gradus.GenerationConfig(60, **drawn))
        self.assertEqual(result, PIPELINE.generate(PROMPT, max_length=60, seed=result.seed, **drawn))
        self.assertEqual(PIPELINE.generate(PROMPT, gradus.GenerationConfig(), do_sample=False).ids[:5], GREEDY[:5])

    def test_a_prompt_that_is_cut_is_a_warning_at_the_caller_s_line(self):
        config = gradus.GenerationConfig(do_sample=False)
        for call in (PIPELINE.generate, PIPELINE.stream, lambda ids, config: PIPELINE.generate_batch([ids], config)):
            with self.assertWarnsRegex(UserWarning, "600 tokens is cut to its last 512") as caught:
                call([5] * 600, config)
            self.assertEqual(caught.filename, __file__)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            PIPELINE.generate([5] * 512, config)

    def test_next_tokens_one_by_one(self):
        ids = list(PROMPT)
        for _ in GREEDY:
            ids.append(PIPELINE.model.generate_next_token(ids, gradus.GenerationConfig(do_sample=False)))
        self.assertEqual(ids, PROMPT + GREEDY)

    def test_another_tokenizer_and_weight_format(self):
        pipeline = gradus.Pipeline(CHECKPOINTS / "llama", FOLDER / "tokenizer.json", weights="q8")
        rounded, exact = (each.generate("ab", max_new_tokens=1) for each in (pipeline, PIPELINE))
        self.assertEqual((rounded.text, pipeline.config.dtype), (exact.text, "q8"))
        self.assertTrue(0 < abs(rounded.score - exact.score) < 0.1)

    def test_a_grammar(self):
        grammar = gradus.Grammar.regex("[0-9]{3}é")
        self.assertRegex(PIPELINE.generate("a", grammar=grammar, num_beams=3).text, r"\A[0-9]{3}é\Z")
        self.assertFalse(PIPELINE.generate("a", grammar=grammar, max_new_tokens=2).complete)

    def test_a_processor_edits_or_returns_scores(self):
        def count_up(ids, scores):
            scores[ids[-1] + 1] = 1000

        def count_down(ids, scores):
            return numpy.where(numpy.arange(len(scores)) == ids[-1] - 1, scores, -math.inf)

        self.assertEqual(PIPELINE.generate([20], processor=count_up, max_new_tokens=3).ids, [21, 22, 23])
        self.assertEqual(PIPELINE.generate([20], processor=count_down, max_new_tokens=3).ids, [19, 18, 17])

    def test_failures_are_ordinary_exceptions(self):
        generate = PIPELINE.generate
        for kind, message, action in [
            (FileNotFoundError, "config.json", lambda: gradus.Pipeline(FOLDER.parent)),
            (FileNotFoundError, "no tokenizer", lambda: gradus.Pipeline(CHECKPOINTS / "t5").generate("a")),
            (
                NotImplementedError,
                "encoder",
                lambda: gradus.Pipeline(CHECKPOINTS / "t5").model.generate_next_token([5]),
            ),
            (ValueError, "'q3' is not one of", lambda: gradus.Pipeline(FOLDER, weights="q3")),
            (ValueError, "the nearest is 'temperature'", lambda: generate("a", temprature=2)),
            (ValueError, "top_p: 2 is not", lambda: generate("a", gradus.GenerationConfig(top_p=2))),
            (ValueError, "67", lambda: generate([67])),
            (ValueError, "-1 is not a token id", lambda: generate([-1])),
            (ValueError, "513", lambda: next(PIPELINE.stream("a" * 513))),
            (ValueError, "one sequence", lambda: PIPELINE.stream("a", num_return_sequences=2)),
            (ValueError, "given 67 scores, but returned 1", lambda: generate("a", processor=lambda *_: [0.0])),
            (ZeroDivisionError, "zero", lambda: generate("a", processor=lambda *_: 1 / 0)),
            (StopIteration, "", lambda: generate("a", processor=lambda *_: next(iter([])))),
            (ValueError, "messages", lambda: PIPELINE.tokenizer.encode_chat([{"role": "user", "content": "\ud800"}])),
            (TypeError, "not bytes", lambda: generate(b"a")),
            (TypeError, "list of prompts", lambda: PIPELINE.generate_batch("ab")),
            (TypeError, "GenerationConfig, not int", lambda: generate("a", 20)),
            (TypeError, "Grammar, not str", lambda: generate("a", grammar="[0-9]")),
        ]:
            with self.subTest(message), self.assertRaisesRegex(kind, message):
                action()


class Batches(unittest.TestCase):
    def draw(self, count, **options):
        options |= {"do_sample": True, "temperature": 5.0, "max_new_tokens": 20, "min_new_tokens": 20}
        return PIPELINE.generate_batch(["a"] * count, num_return_sequences=2, **options)

    def test_unseeded_prompts_are_independent_and_each_seed_gives_its_own_alone(self):
        for batch_size in (1, 4, 32):
            with self.subTest(batch_size):
                results = self.draw(5, batch_size=batch_size)
                self.assertEqual(len({tuple(each.ids) for sequences in results for each in sequences}), 10)
                self.assertEqual([self.draw(1, seed=sequences[0].seed)[0] for sequences in results], results)

    def test_a_given_seed_is_shared_unless_distinct_seeds_is_set(self):
        alone = [self.draw(1, seed=seed)[0] for seed in range(7, 12)]
        for batch_size in (1, 4, 32):
            with self.subTest(batch_size):
                self.assertEqual(self.draw(5, seed=7, batch_size=batch_size), alone[:1] * 5)
                self.assertEqual(self.draw(5, seed=7, distinct_seeds=True, batch_size=batch_size), alone)

    def test_no_more_rows_than_the_batch_size_are_under_way(self):
        for options, together in [({}, 32), ({"batch_size": 5}, 5), ({"batch_size": 7, "num_beams": 3}, 2)]:
            pipeline, stop = gradus.Pipeline(CHECKPOINTS / "t5"), gradus.Cancellation()
            with ThreadPoolExecutor() as pool:
                batch = pool.submit(pipeline.generate_batch, [[5]] * 40, cancel=stop, **ENDLESS, **options)
                wait_until_running(pipeline, together)
                pipeline.generate([5], max_new_tokens=20, min_new_tokens=20)
                status = pipeline.status()
                stop.request()
            self.assertEqual((status.running, status.queued, len(batch.result())), (together, 0, together))

            rows = []
            prompts = [[5 + i] for i in range(40)]
            PIPELINE.generate_batch(prompts, processor=spy(rows), max_new_tokens=2, min_new_tokens=2, **options)
            first_steps = itertools.takewhile(lambda ids: len(ids) == 1, rows)
            self.assertEqual(len({ids[0] for ids in first_steps}), together)

    def test_a_processor_sees_each_row_at_each_step_in_order(self):
        rows, prompts = [], [[5 + i] * (1 + 70 * i) for i in range(6)]
        results = PIPELINE.generate_batch(
            prompts, processor=spy(rows), batch_size=4, max_new_tokens=9, min_new_tokens=9
        )
        self.assertEqual([ids[0] for ids in rows], [5, 6, 7, 8] * 9 + [9, 10] * 9)
        counts = [(each.statistics.tokens_in, each.statistics.tokens_out) for (each,) in results]
        self.assertEqual(counts, [(len(prompt), 9) for prompt in prompts])

    def test_a_processor_changes_no_seed(self):
        for seeds in ({"seed": 7}, {"seed": 7, "distinct_seeds": True}):
            self.assertEqual(self.draw(5, batch_size=4, processor=spy([]), **seeds), self.draw(5, **seeds))
        results = self.draw(5, batch_size=4, processor=spy([]))
        self.assertEqual(len({sequences[0].seed for sequences in results}), 5)
        self.assertEqual([self.draw(1, seed=sequences[0].seed)[0] for sequences in results], results)

    def test_a_cancelled_batch_takes_no_more_prompts(self):
        def prompts():
            yield from ["ab"] * 4
            stop.request()
            yield "ab"
            self.fail("a prompt was taken after the cancellation")

        for processor in (None, spy([])):
            stop = gradus.Cancellation()
            how = {"cancel": stop, "processor": processor, "batch_size": 3, "max_new_tokens": 1}
            self.assertEqual(len(PIPELINE.generate_batch(prompts(), **how)), 5)
            self.assertIsNone(next(PIPELINE.generate_each(itertools.repeat("ab"), **how), None))

    def test_the_time_limit_is_the_whole_call_s(self):
        def slow_at_first(ids, scores):
            time.sleep(0.3 if ids == [5] else 0)

        results = PIPELINE.generate_batch([[5], [6]], batch_size=1, processor=slow_at_first, max_time=0.2)
        self.assertEqual([(each.finish_reason, len(each.ids)) for (each,) in results], [("time", 1)] * 2)

    def test_failures_say_where(self):
        with self.assertRaisesRegex(ValueError, r"prompts\[3\]: the prompt has no tokens"):
            PIPELINE.generate_batch([[5], [5], [5], []], batch_size=2, max_new_tokens=1)
        with self.assertRaisesRegex(ValueError, r"prompts\[1\]: .*67"):
            PIPELINE.generate_batch([[5], [67]], max_new_tokens=1)
        with self.assertRaisesRegex(ValueError, r"prompts\[2:4\]: .*67"):
            PIPELINE.generate_batch([[5], [5], [5], [67]], processor=spy([]), batch_size=2, max_new_tokens=1)
        with self.assertRaisesRegex(ValueError, "batch_size"):
            PIPELINE.generate_batch([[5]], batch_size=0)


class Chats(unittest.TestCase):
    def test_prompts_follow_the_template(self):
        prompt = TOKENIZER.encode("<s>user:a|assistant:b|user:c|A:").ids
        self.assertEqual(PIPELINE.tokenizer.encode_history(["a", "b", "c"], 100), prompt)
        self.assertEqual(PIPELINE.tokenizer.encode_history(["a", "b", "c"], 5), prompt[-5:])
        with self.assertRaisesRegex(ValueError, "odd"):
            PIPELINE.tokenizer.encode_history(["a", "b"], 100)
        ids = PIPELINE.tokenizer.encode_chat([{"role": "tool", "content": "a"}], variables={"mood": "!"})
        self.assertEqual(ids, TOKENIZER.encode("<s>!tool:a|A:").ids)

    def test_a_message_may_be_continued_and_may_stay_text(self):
        messages = [{"role": "user", "content": "a</s>"}]
        begun = PIPELINE.tokenizer.encode_chat(messages, continue_final_message=True)
        self.assertEqual(begun, TOKENIZER.encode("<s>user:a</s>").ids)
        self.assertNotIn(1, PIPELINE.tokenizer.encode_chat(messages, plain_content=True))
        rows = []
        PIPELINE.chat(plain_content=True).say("</s>", max_new_tokens=1, processor=spy(rows))
        self.assertNotIn(1, rows[0])

    def test_a_reply_has_the_best_tokens_on_request(self):
        reply = PIPELINE.chat().say("a", max_new_tokens=3, top_logprobs=2)
        self.assertEqual([best[0] for best in reply.top_logprobs], list(zip(reply.ids, reply.logprobs, strict=True)))

    def test_each_turn_sees_the_last_ones(self):
        chat, rows = PIPELINE.chat("s", variables={"mood": "!"}), []
        first = "".join(chat.stream("a", max_new_tokens=4))
        with self.assertRaises(ZeroDivisionError):
            chat.say("lost", processor=lambda *_: 1 / 0)
        second = chat.say("b", max_new_tokens=2, processor=spy(rows)).text
        self.assertEqual(rows[0], TOKENIZER.encode(f"<s>!system:s|user:a|assistant:{first}|user:b|A:").ids)
        self.assertEqual([each["content"] for each in chat.messages], ["a", first, "b", second])
        chat.clear()
        self.assertEqual(chat.messages, [])

    def test_a_copy_is_a_fork(self):
        for duplicate in (copy.copy, copy.deepcopy):
            chat = PIPELINE.chat("s")
            chat.say("a", max_new_tokens=3)
            fork = duplicate(chat)
            reply = fork.say("b", max_new_tokens=3)
            self.assertEqual((len(chat.messages), len(fork.messages)), (2, 4))
            self.assertEqual(chat.say("b", max_new_tokens=3), reply)

    def test_a_closed_stream_leaves_what_was_read(self):
        chat = PIPELINE.chat()
        stream = chat.stream("a", max_new_tokens=50, suppress_tokens=[0, 1, 2, 3])
        text = "".join(itertools.islice(stream, 3))
        with self.assertRaisesRegex(RuntimeError, "middle of a reply"):
            chat.say("b")
        stream.close()
        self.assertEqual(chat.messages[1], {"role": "assistant", "content": text})


class Threads(unittest.TestCase):
    def test_threads_share_a_pipeline(self):
        lengths = range(1, len(GREEDY) + 1)
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(lambda length: PIPELINE.generate(PROMPT, max_new_tokens=length).ids, lengths)
        self.assertEqual(list(results), [GREEDY[:length] for length in lengths])

    def test_python_runs_meanwhile_and_ctrl_c_ends_the_call(self):
        # The timer's thread needs the GIL to send the signal.
        pipeline = gradus.Pipeline(CHECKPOINTS / "t5")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        timer = threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
        begun = time.monotonic()
        with self.assertRaises(KeyboardInterrupt):
            timer.start()
            pipeline.generate([5], **ENDLESS)
        timer.join()
        self.assertLess(time.monotonic() - begun, 30)
        self.assertEqual(threading.active_count(), 1)

    def test_the_cancellation_that_ctrl_c_requests_ends_a_load(self):
        stop = gradus._native.Cancellation()
        stop.request()
        with self.assertRaisesRegex(RuntimeError, "loading was cancelled"):
            gradus._native.Pipeline.load(FOLDER, "q8", "f32", "", None, "", stop)

    def test_a_stream_generates_only_what_is_read(self):
        for stream in (PIPELINE.stream, PIPELINE.chat().stream):
            for processor in (None, spy(rows := [])):
                stop = gradus.Cancellation()
                pieces = stream("a", processor=processor, cancel=stop, max_new_tokens=50, suppress_tokens=[0, 1, 2, 3])
                next(pieces)
                # One that ran ahead would have ended before this has.
                PIPELINE.generate("b", max_new_tokens=400, min_new_tokens=400)
                stop.request()
                with self.assertRaises(StopIteration) as end:
                    next(pieces)
                self.assertEqual((len(end.exception.value.ids), len(rows)), (1, 1 if processor else 0))

    def test_closing_a_stream_leaves_no_thread(self):
        for _ in PIPELINE.stream("a", suppress_tokens=[0, 1, 2, 3]):
            break
        self.assertEqual(threading.active_count(), 1)

    def test_a_program_exits_cleanly_with_an_open_stream_and_never_imports_arrays(self):
        program = f"""
import sys, gradus
stream = gradus.Pipeline({str(FOLDER)!r}).stream("a")
print(len(next(stream)), {{"numpy", "torch"}} & set(sys.modules))
"""
        done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, "1 set()\n", ""))


if __name__ == "__main__":
    unittest.main()
