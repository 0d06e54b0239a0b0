"""The command line, on a tiny checkpoint with a tokenizer of single characters."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

import jsonschema
import numpy
from tokenizers import Tokenizer, decoders, models, normalizers

GRADUS = Path(os.environ["GRADUS_BIN"]) / "gradus"
PARITY = Path(__file__).resolve().parents[1] / "parity"
CHARACTERS = 'abcdefghijklmnopqrstuvwxyz0123456789 :|.,{}[]"-+!?()ABCDEFGHIJK'


def setUpModule():
    global FOLDER, MODEL, TOKENIZER
    FOLDER = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    MODEL = shutil.copytree(PARITY / "checkpoints" / "llama", FOLDER / "model")
    specials = ["<pad>", "</s>", "<eot>", "<s>"]
    TOKENIZER = Tokenizer(models.BPE({piece: i for i, piece in enumerate([*specials, *CHARACTERS])}, []))
    TOKENIZER.add_special_tokens(specials)
    TOKENIZER.decoder = decoders.Fuse()
    TOKENIZER.save(str(MODEL / "tokenizer.json"))
    (MODEL / "chat_template.jinja").write_text("<s>{% for m in messages %}{{ m.role }}:{{ m.content }}|{% endfor %}A:")


def run(command, *arguments, lines=b"", model=None, status=0):
    if isinstance(lines, list):
        lines = "".join((line if isinstance(line, str) else json.dumps(line)) + "\n" for line in lines).encode()
    done = subprocess.run([GRADUS, command, "--model", model or MODEL, *arguments], input=lines, capture_output=True)
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done.stdout.decode(), done.stderr.decode()


def answers(command, lines, *arguments, **keywords):
    flags = ["--json"] if command == "generate" else []
    output, _ = run(command, "--input", "-", *flags, *arguments, lines=lines, **keywords)
    return [json.loads(line) for line in output.splitlines()]


def write(name, content):
    (FOLDER / name).write_bytes(content)
    return FOLDER / name


class Generate(unittest.TestCase):
    def test_gives_transformers_tokens_for_ids_with_no_tokenizer(self):
        cases = [json.loads(line) for line in (PARITY / "expected" / "option_mixes.jsonl").read_text().splitlines()]
        cases = [case for case in cases if case["model"] == "t5"][:20]
        lines = [{"ids": prompt, "options": case["options"]} for case in cases for prompt in case["prompts"]]
        expected = [[each["ids"] for each in sequences] for case in cases for sequences in case["expected"]]
        for device in ("cpu", "emulated"):
            actual = answers("generate", lines, "--device", device, model=PARITY / "checkpoints" / "t5")
            self.assertEqual([[each["ids"] for each in line["sequences"]] for line in actual], expected)

    def test_text_is_the_decoded_ids_however_it_is_asked_for(self):
        options = ("--options", "max_new_tokens=9")
        (one,), (two,) = (
            line["sequences"] for line in answers("generate", [{"prompt": "ab"}, {"prompt": "c"}], *options)
        )
        self.assertEqual(set(one), {"ids", "text", "logprobs", "score", "finish_reason"})
        self.assertEqual(one["text"], TOKENIZER.decode(one["ids"]))
        self.assertEqual(run("generate", "--prompt", "ab", *options)[0], one["text"] + "\n")
        both = f"{one['text']}\n{two['text']}\n"
        self.assertEqual(run("generate", "--prompt", "ab", "--prompt", "c", *options)[0], both)
        for content in (
            b"ab\nc\n",
            b"\xef\xbb\xbfab\r\n\r\n  \r\nc",
            b'\xef\xbb\xbf{"prompt":"ab"}\r\n\n{"prompt":"c"}',
        ):
            self.assertEqual(run("generate", "--input", write("prompts.txt", content), *options)[0], both)
        self.assertIn("UTF-16", run("generate", "--input", write("wide.txt", "ab\n".encode("utf-16")), status=1)[1])

    def test_a_bad_line_gets_an_error_in_its_place(self):
        good = {"ids": [5, 6], "id": "kept", "x_prompt": "kept too"}
        bad = {
            "{not json": "not valid JSON",
            '{"promt": "a", "id": 7}': "promt",
            '{"ids": [5, 999]}': "999",
            '{"ids": [-1]}': "token ids",
            '{"prompt": ""}': "no tokens",
            '{"prompt": "a", "ids": [5]}': "exactly one",
            '{"prompt": "a", "options": "top_q=1"}': "top_",
        }
        results = answers("generate", [good, *bad, good], "--options", "max_new_tokens=3", status=1)
        self.assertEqual(results[0], results[-1])
        self.assertEqual((results[0]["id"], results[2]["id"]), ("kept", 7))
        self.assertEqual(results[0]["x_prompt"], "kept too")
        for number, (result, cause) in enumerate(zip(results[1:-1], bad.values(), strict=True), 2):
            self.assertIn(f"line {number}: ", result["error"])
            self.assertIn(cause, result["error"])

    def test_a_drawn_seed_is_reported(self):
        (first,) = answers("generate", [{"prompt": "a"}], "--options", "do_sample")
        self.assertEqual(
            answers("generate", [{"prompt": "a"}], "--options", f"do_sample,seed={first['seed']}"), [first]
        )

    def test_drawn_seeds_count_on_across_batches_and_a_line_can_turn_sampling_off(self):
        lines = [{"prompt": "a"}, {"prompt": "b"}, {"prompt": "a", "options": "!do_sample"}]
        first, second, plain = answers("generate", lines, "--options", "do_sample,top_p=0.9", "--batch-size", "1")
        self.assertEqual(first["seed"] + 1, second["seed"])
        self.assertEqual([plain], answers("generate", lines[:1]))

    def test_the_first_line_decides_the_format(self):
        self.assertEqual(len(answers("generate", ["a", '{"b', "c"], "--options", "max_new_tokens=1")), 3)
        self.assertIn("JSON Lines", run("generate", "--input", write("list.txt", b'[\n"a"\n]'), status=1)[1])

    def test_statistics(self):
        _, errors = run("generate", "--prompt", "abc", "--stats", "--options", "max_new_tokens=4,min_new_tokens=4")
        self.assertRegex(errors, r"first token .* iterations 4, tokens in 3 .* tokens out 4, .* tokens/s")

    def test_grammars(self):
        schema = {"type": "array", "items": {"enum": ["a", 12]}, "minItems": 2, "maxItems": 3}
        path = write("schema.json", b"\xef\xbb\xbf" + json.dumps(schema).encode())
        drawn = "do_sample,seed=1,num_return_sequences=5,max_new_tokens=400"
        for each in answers("generate", [{"prompt": "a"}], "--json-schema", path, "--options", drawn)[0]["sequences"]:
            jsonschema.validate(json.loads(each["text"]), schema)
        kbnf, gbnf = write("g.kbnf", b'start ::= "yes" | "no";'), write("g.gbnf", b'root ::= "yes" | "no"')
        for flags in (("--regex", "yes|no"), ("--kbnf", kbnf), ("--gbnf", gbnf)):
            self.assertIn(run("generate", "--prompt", "a", *flags)[0], ("yes\n", "no\n"))
            self.assertIn(run("chat", *flags, lines=["hi"])[0], ("yes\n", "no\n"))
        (cut,) = answers("generate", [{"prompt": "a"}], "--regex", "a{9}", "--options", "max_new_tokens=2")
        self.assertFalse(cut["sequences"][0]["complete"])

    def test_misuse(self):
        self.assertIn("--prompt", run("generate", status=2)[1])
        self.assertIn("temperature", run("generate", "--prompt", "a", "--options", "temprature=1", status=1)[1])
        self.assertIn("GPU", run("generate", "--prompt", "a", "--device", "cuda", status=1)[1])
        self.assertIn("missing.txt", run("generate", "--input", FOLDER / "missing.txt", status=1)[1])
        with open("/dev/full", "w") as full:
            done = subprocess.run([GRADUS, "generate", "--model", MODEL, "--prompt", "a"], stdout=full, stderr=-1)
        self.assertEqual((done.returncode, b"standard output" in done.stderr), (1, True))


class OtherCommands(unittest.TestCase):
    def test_tokenize(self):
        text, chat = answers("tokenize", [{"text": "a b</s>"}, {"messages": [{"role": "user", "content": "hi"}]}])
        self.assertEqual(text, {"ids": TOKENIZER.encode("a b</s>").ids, "text": "a b</s>"})
        self.assertEqual(chat["text"], "<s>user:hi|A:")

    def test_score_agrees_with_generate(self):
        (made,) = answers("generate", [{"prompt": "ab"}], "--options", "max_new_tokens=5")[0]["sequences"]
        (scored,) = answers("score", [{"prompt": "ab", "continuation": made["ids"]}])
        self.assertEqual(scored["logprobs"], made["logprobs"])
        self.assertAlmostEqual(scored["perplexity"], numpy.exp(-numpy.mean(made["logprobs"])), places=4)

    def test_score_takes_the_options_that_bear_on_it(self):
        lines = [{"prompt": "ab", "continuation": "cde"}]
        exact, rounded = (answers("score", lines, "--options", text)[0] for text in ("threads=1", "kv_cache_f16"))
        self.assertNotEqual(exact, rounded)
        numpy.testing.assert_allclose(rounded["logprobs"], exact["logprobs"], atol=0.05)
        self.assertIn("top_k", run("score", "--input", "-", "--options", "top_k=3", status=1)[1])

    def test_fewer_bits_move_the_scores_more(self):
        def logprobs(weights):
            lines = [{"prompt": "ab", "continuation": CHARACTERS}]
            return numpy.array(answers("score", lines, "--weights", weights)[0]["logprobs"])

        exact = logprobs("stored")
        f32, q8, q6, q4 = (numpy.abs(logprobs(weights) - exact).mean() for weights in ("f32", "q8", "q6", "q4"))
        self.assertTrue(0 == f32 < q8 < q6 < q4, (f32, q8, q6, q4))

    def test_match(self):
        lines = [
            {"regex": "ab+", "texts": ["abb", "a", "ba"]},
            {"json_schema": {"type": "integer", "maximum": 9}, "texts": ["9", "10"]},
            {"kbnf": 'start ::= "a";', "texts": ["a", "aa"]},
            {"gbnf": "root ::= (", "texts": []},
        ]
        regex, schema, kbnf, broken = answers("match", lines, status=1)
        self.assertEqual(regex["accepted"], [True, False, False])
        self.assertEqual(len(regex["mask_us"]), 5)
        self.assertEqual([schema["accepted"], kbnf["accepted"]], [[True, False]] * 2)
        self.assertIn("column", broken["error"])

    def test_a_tokenizer_that_adds_a_space_does_not_change_the_text(self):
        folder = shutil.copytree(MODEL, FOLDER / "spaced")
        spaced = Tokenizer.from_file(str(MODEL / "tokenizer.json"))
        spaced.normalizer = normalizers.Prepend(" ")
        spaced.save(str(folder / "tokenizer.json"))
        self.assertEqual(answers("match", [{"regex": "ab", "texts": ["ab"]}], model=folder)[0]["accepted"], [True])
        lines = [{"prompt": [5], "continuation": "ab"}]
        self.assertEqual(answers("score", lines, model=folder), answers("score", lines))

    def test_chat_answers_as_generate_does(self):
        options = ("--options", "max_new_tokens=6,suppress_tokens=[0,1,2,3]")
        output, errors = run("chat", "--stats", *options, lines=["hi", "more", "/clear", "hi"])
        first, _, again = output.splitlines()
        self.assertEqual([first + "\n", again + "\n"], [run("generate", "--chat", "--prompt", "hi", *options)[0]] * 2)
        self.assertIn(f"({len('.user:hi|A:') - 2} cached)", errors.splitlines()[1])

    def test_ctrl_c_stops_a_reply_and_then_the_chat(self):
        # With no cache on the portable kernels, a whole reply would take minutes.
        options = "max_new_tokens=480,suppress_tokens=[0,1,2,3],!use_cache"
        command = [GRADUS, "chat", "--model", MODEL, "--device", "emulated", "--options", options, "--stats"]
        with subprocess.Popen(command, stdin=-1, stdout=-1, stderr=-1, bufsize=0) as chat:
            chat.stdin.write(b"hi\n")
            chat.stdout.read(1)
            chat.send_signal(signal.SIGINT)
            self.assertLess(len(chat.stdout.readline()), 400)
            chat.stderr.readline()
            self.assertIsNone(chat.poll())
            chat.send_signal(signal.SIGINT)
            self.assertEqual(chat.wait(30), 130)


if __name__ == "__main__":
    unittest.main()
