"""The command line on GGUF files, against our own models with the same weights and against transformers' records."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import huggingface_hub
import numpy
from write_gguf import write_gguf

GRADUS = Path(os.environ["GRADUS_BIN"]) / "gradus_gguf"
PARITY = Path(__file__).resolve().parents[1] / "parity"
PROMPTS = [[4 + (7 * i * length) % 50 for i in range(length)] for length in (1, 5, 23, 40, 270)]


def setUpModule():
    global FOLDER, LLAMA
    FOLDER = Path(tempfile.mkdtemp())
    unittest.addModuleCleanup(shutil.rmtree, FOLDER)
    LLAMA = write_gguf(PARITY / "checkpoints" / "llama", FOLDER / "llama.gguf")


def run(command, model, *arguments, text="", status=0):
    done = subprocess.run([GRADUS, command, "--model", model, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == status, (done.returncode, done.stdout, done.stderr)
    return done


def answers(command, model, lines, *arguments):
    flags = ["--json", "--threads", "1"] if command == "generate" else []
    text = "".join(json.dumps(line) + "\n" for line in lines)
    done = run(command, model, "--input", "-", *flags, *arguments, text=text)
    assert done.stderr == "", done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def tokens(results):
    return [[each["ids"] for each in line["sequences"]] for line in results]


def assert_same_sequences(actual, expected):
    def logprobs(results):
        return [value for line in results for each in line["sequences"] for value in each["logprobs"]]

    unittest.TestCase().assertEqual(tokens(actual), tokens(expected))
    numpy.testing.assert_allclose(logprobs(actual), logprobs(expected), atol=1e-3)


class Tiny(unittest.TestCase):
    def test_greedy_and_beam_tokens_are_our_own_models(self):
        mixes = ("max_new_tokens=30", "max_new_tokens=16,num_beams=4,num_return_sequences=3")
        lines = [{"ids": prompt, "options": mix} for prompt in PROMPTS for mix in mixes]
        for name in ("llama", "llama-bf16-tied", "qwen3"):
            with self.subTest(name):
                folder = PARITY / "checkpoints" / name
                file = write_gguf(folder, FOLDER / f"{name}-copy.gguf")
                assert_same_sequences(answers("generate", file, lines), answers("generate", folder, lines))

    def test_mixes_of_options_give_transformers_tokens(self):
        cases = [json.loads(line) for line in (PARITY / "expected" / "option_mixes.jsonl").read_text().splitlines()]
        cases = [case for case in cases if case["model"] == "llama"][:40]
        lines = [{"ids": prompt, "options": case["options"]} for case in cases for prompt in case["prompts"]]
        expected = [[each["ids"] for each in sequences] for case in cases for sequences in case["expected"]]
        self.assertEqual(tokens(answers("generate", LLAMA, lines)), expected)

    def test_speculation_rolls_the_cache_back(self):
        draft = write_gguf(PARITY / "checkpoints" / "qwen3", FOLDER / "draft.gguf")
        lines = [{"ids": prompt * 2, "options": "max_new_tokens=30"} for prompt in PROMPTS[:4]]
        plain = answers("generate", LLAMA, lines)
        for flags in (["--lookup"], ["--draft", draft], ["--draft", LLAMA]):
            assert_same_sequences(answers("generate", LLAMA, lines, *flags), plain)

    def test_a_grammar_holds(self):
        (result,) = answers(
            "generate", LLAMA, [{"prompt": "ab"}], "--regex", "[0-9]{4}[A-F]", "--options", "num_beams=2"
        )
        self.assertRegex(result["sequences"][0]["text"], r"\A[0-9]{4}[A-F]\Z")

    def test_a_file_is_known_by_its_first_bytes_too(self):
        blob = FOLDER / "sha256-0123"
        blob.write_bytes(LLAMA.read_bytes())
        self.assertEqual(run("generate", blob, "--prompt", "1", "--regex", "12").stdout.strip(), "12")

    def test_refusals_name_their_cause(self):
        (FOLDER / "cut.gguf").write_bytes(LLAMA.read_bytes()[:-999])
        encoder = write_gguf(
            PARITY / "checkpoints" / "llama", FOLDER / "encoder.gguf", changes={"llama.attention.causal": False}
        )
        # SentencePiece puts a space first, for which this vocabulary has no token.
        spaceless = write_gguf(
            PARITY / "checkpoints" / "llama", FOLDER / "spaceless.gguf", changes={"tokenizer.ggml.model": "llama"}
        )
        for model, flags, cause in [
            (FOLDER / "missing.gguf", [], "no such file"),
            (FOLDER / "cut.gguf", [], "not within the file bounds"),
            (encoder, [], "only a decoder"),
            (spaceless, [], "cannot tokenize"),
            (LLAMA, ["--weights", "f16"], "--weights"),
            (LLAMA, ["--options", "kv_cache_fp8"], "kv_cache_fp8"),
            (LLAMA, ["--draft", PARITY / "checkpoints" / "llama"], "--draft"),
            (LLAMA, ["--gguf-cache-tokens", "5"], "cache_tokens"),
        ]:
            self.assertIn(cause, run("generate", model, "--prompt", "a", *flags, status=1).stderr)


class Published(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        try:
            cls.folder = huggingface_hub.snapshot_download(
                "HuggingFaceTB/SmolLM2-135M-Instruct",
                allow_patterns=["model.safetensors", "*config.json", "tokenizer*"],
            )
        except OSError as error:
            if os.environ.get("CI"):
                raise
            raise unittest.SkipTest(f"SKIPPED, for want of a download: {error}") from error
        cls.file = write_gguf(Path(cls.folder), FOLDER / "smollm2.gguf")

    def test_greedy_and_beam_tokens_are_our_own_models(self):
        mixes = ("max_new_tokens=16", "max_new_tokens=12,num_beams=3,num_return_sequences=2")
        lines = [{"prompt": text, "options": mix} for text in ("The tide is", "def add(a, b):") for mix in mixes]
        assert_same_sequences(answers("generate", self.file, lines), answers("generate", self.folder, lines))

    def test_a_chat_is_transformers(self):
        turns = json.loads((PARITY / "expected" / "SmolLM2-135M-Instruct.json").read_text())["turns"][:2]
        done = run("chat", self.file, "--threads", "1", text="".join(turn["user"] + "\n" for turn in turns))
        self.assertEqual(done.stdout, "".join(turn["text"] + "\n" for turn in turns))

    def test_the_tokens_are_our_own_tokenizers(self):
        lines = [
            {"text": "if a:\n    b = 'café 🦊' * 1234<|im_end|>"},
            {"messages": [{"role": "user", "content": "Hi"}]},
        ]
        self.assertEqual(answers("tokenize", self.file, lines), answers("tokenize", self.folder, lines))


if __name__ == "__main__":
    unittest.main(verbosity=2)
