"""What a user's tools see of the package: its types, docstrings, reprs and pickles."""

import ast
import contextlib
import copy
import dataclasses
import inspect
import multiprocessing
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Literal
from unittest import mock

from fixtures import CHECKPOINTS, ROOT, plain_case, tiny_chat_model

import gradus

FOLDER, TOKENIZER = tiny_chat_model()
PROMPT, GREEDY = plain_case("llama")
PIPELINE = gradus.Pipeline(FOLDER)
PROGRAM = """import dataclasses, gradus
@dataclasses.dataclass
class Person:
    age: int
pipeline = gradus.Pipeline("m")
pipeline.generate("a", max_new_tokens=2, temperature=1, stop_strings=["b"], seed=None, draft="lookup")
pipeline.generate("a", temprature=1)  # call-arg
pipeline.chat().say("a", top_k="5")  # arg-type
pipeline.score("a", ["b"], top_k=5)  # call-arg
age: int = pipeline.generate([{"role": "user", "content": "a"}], grammar=Person).parsed.age
name: str = pipeline.generate_batch(["a"], grammar=Person)[0][0].parsed.age  # assignment
pipeline.generate("a").parsed["anything"]
"""


@dataclasses.dataclass
class Answer:
    word: Literal["yes"]


def revived(value):
    return pickle.loads(pickle.dumps(value))


class Pickles(unittest.TestCase):
    def test_a_new_process_gets_a_pipeline_and_a_grammar_and_gives_a_completion(self):
        grammar = gradus.Grammar.json_schema(Answer, max_whitespace=0)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            self.assertEqual(pool.submit(PIPELINE.generate, PROMPT, max_new_tokens=5).result().ids, GREEDY[:5])
            reply = pool.submit(PIPELINE.generate, "a", grammar=grammar).result()
        self.assertEqual((reply.text, reply.parsed), ('{"word":"yes"}', Answer("yes")))

    def test_a_pipeline_keeps_its_arguments_in_any_working_directory(self):
        with contextlib.chdir(CHECKPOINTS):
            pipeline = gradus.Pipeline("llama", os.path.relpath(FOLDER), weights="q8", adapter="lora")
        self.assertEqual(revived(pipeline).generate("ab", max_new_tokens=5), pipeline.generate("ab", max_new_tokens=5))
        self.assertLess(len(pickle.dumps(pipeline)), 2000)

    def test_an_adapter_from_the_hub_stays_at_its_commit(self):
        cache = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, HF_HUB_CACHE=str(cache), HF_HUB_OFFLINE="1"))
        repository = cache / "models--owner--lora"
        shutil.copytree(CHECKPOINTS / "lora", repository / "snapshots" / ("a" * 40))
        (repository / "refs").mkdir()
        (repository / "refs" / "main").write_text("a" * 40)
        pipeline = gradus.Pipeline(FOLDER, adapter="owner/lora")
        (repository / "refs" / "main").write_text("b" * 40)
        again = revived(revived(pipeline))
        self.assertEqual(again.generate("ab", max_new_tokens=5), pipeline.generate("ab", max_new_tokens=5))
        self.assertNotIn(bytes(cache), pickle.dumps(again))

    def test_a_copy_of_a_pipeline_shares_its_batch(self):
        for duplicate in (copy.copy, copy.deepcopy):
            pipeline = gradus.Pipeline(FOLDER)
            duplicate(pipeline).generate([5] * 40, max_new_tokens=1)
            self.assertEqual(pipeline.status().prefixes, 1)

    def test_tokenizers(self):
        self.assertEqual(revived(gradus.Tokenizer.load(FOLDER)).encode("abé"), TOKENIZER.encode("abé").ids)
        self.assertEqual(revived(PIPELINE.tokenizer).encode_history(["a"], 99), TOKENIZER.encode("<s>user:a|A:").ids)
        ranked = revived(gradus.Tiktoken({b"a": 0, b"b": 1, b"ab": 2}, {"!": 3}, "[ab]+"))
        self.assertEqual((ranked.encode("ab!a"), ranked.encode_single_piece(b"abb")), ([2, 3, 0], [2, 1]))

    def test_grammars_and_vocabularies(self):
        listed = gradus.Vocabulary({0: b"1", 1: b"2", 2: b"1"}, special_tokens=[2])
        for vocabulary, one in [(listed, 0), (gradus.Vocabulary.from_tokenizer(TOKENIZER), TOKENIZER.token_to_id("1"))]:
            for grammar in [
                gradus.Grammar.regex("1", eager=True),
                gradus.Grammar.kbnf("s ::= '1';", start_symbol="s"),
                gradus.Grammar.gbnf('s ::= "1"', start_symbol="s", eager=True),
                gradus.Grammar.json_schema({"const": 1}, max_whitespace=0, eager=True),
            ]:
                engine = gradus.Engine(revived(grammar), revived(vocabulary))
                engine.compute_allowed_token_ids()
                self.assertEqual(engine.get_allowed_token_ids_from_last_computation(), [one])
                self.assertIs(engine.try_accept_new_token(one), gradus.AcceptTokenResult.Finished)


class Package(unittest.TestCase):
    def test_the_stub_is_current(self):
        def definitions(path):
            nodes = ast.parse(path.read_text()).body
            return [ast.unparse(node) for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)]

        with tempfile.TemporaryDirectory() as folder:
            fresh = Path(folder, "_native.pyi")
            subprocess.run([sys.executable, "-m", "nanobind.stubgen", "-qm", "gradus._native", "-o", fresh], check=True)
            self.assertEqual(definitions(Path(gradus.__file__).with_name("_native.pyi")), definitions(fresh))

    def test_one_version(self):
        self.assertIn(f'\nversion = "{gradus.__version__}"\n', (ROOT / "pyproject.toml").read_text())

    def test_the_typed_options_are_the_library_s(self):
        listed = (ROOT / "include/gradus/generation/options/list.hpp").read_text()
        names = re.findall(r"^  GRADUS_OPTION\((\w+)", listed, re.MULTILINE)
        self.assertCountEqual(gradus.GenerationOptions.__annotations__, names)

    def test_mypy_finds_just_the_mistakes(self):
        folder = self.enterContext(tempfile.TemporaryDirectory())
        command = [sys.executable, "-m", "mypy", "--strict", "-c", PROGRAM]
        report = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
        found = re.findall(r"^(.*): error: .*\[([\w-]+)\]$", report, re.MULTILINE)
        marked = [line.partition("  # ")[2] for line in PROGRAM.splitlines()]
        self.assertEqual(found, [(f"<string>:{number}", code) for number, code in enumerate(marked, 1) if code], report)

    def test_every_public_class_and_function_has_a_docstring_and_every_object_a_repr(self):
        public = {name: getattr(gradus, name) for name in gradus.__all__ if name != "Processor"}
        for name, each in public.items():
            self.assertRegex(each.__doc__ or "", rf"\A(?!{name}\().", name)
            self.assertFalse(inspect.isclass(each) and each.__repr__ is object.__repr__, name)
            for member, value in vars(each).items():
                if not member.startswith("_") and (inspect.isroutine(value) or isinstance(value, property)):
                    self.assertTrue(getattr(each, member).__doc__, f"{name}.{member}")

    def test_reprs(self):
        reply = PIPELINE.generate("a", grammar=gradus.Grammar.regex("xy"))
        for value, text in [
            (PIPELINE, f"Pipeline '{FOLDER}', llama, stored"),
            (PIPELINE.tokenizer, "ChatTokenizer of 67 tokens"),
            (PIPELINE.start("abc"), "State of 3 tokens"),
            (gradus.Grammar.regex("xy"), "Grammar.regex 'xy'"),
            (reply, "Completion 'xy', 3 tokens, eos"),
        ]:
            self.assertEqual(repr(value), f"<gradus.{text}>")


if __name__ == "__main__":
    unittest.main()
