"""Runs the programs in examples/topics. GPT-2's text is transformers', from tests/parity/expected/examples.json."""

import json
import math
import os
import subprocess
import sys
import unittest
from pathlib import Path

BIN = Path(os.environ["GRADUS_BIN"])
EXPECTED = json.loads((Path(__file__).resolve().parents[1] / "parity" / "expected" / "examples.json").read_text())


def lines(name):
    return subprocess.run([BIN / f"topic_{name}"], stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()


class Offline(unittest.TestCase):
    def test_layers(self):
        """The tokens turn to (1, 0), (0, 1) and (-1, 0). Each scores 1 with itself, and 0 with the one before it."""
        own = math.e / (1 + math.e)
        for ours, expected in zip(lines("layers"), [1, 0, 1 - own, own, -own, 1 - own], strict=True):
            self.assertAlmostEqual(float(ours), expected, delta=1e-5)


class WithModels(unittest.TestCase):
    def test_generation(self):
        whole, streamed, draws, paris, banana, sizes, rounded, first, second, as_text = lines("generation")
        self.assertEqual([whole, streamed, as_text], [EXPECTED["greedy_loop"]] * 3)
        self.assertEqual(draws, "the same draw")
        self.assertLess(100 * float(paris), float(banana))
        self.assertEqual(sizes, "[1, 1, 50257]")
        self.assertEqual([rounded, first, second], [" the capital", " the capital", " 4,"])

    def test_text(self):
        whole, chunks, *chat, same, allowed, accepted, kbnf, gbnf = lines("text")
        self.assertEqual([whole, chunks.replace("|", "")], ["Good morning 🌍"] * 2)
        self.assertTrue(chunks.startswith("Good| morning|"))
        turns = "<|im_start|>system\nBe brief.<|im_end|>\n<|im_start|>user\nIs ice cold?<|im_end|>\n"
        self.assertEqual(["\n".join(chat), same], [turns + "<|im_start|>assistant", "the same text"])

        *tokens, refused = allowed.split()
        self.assertLessEqual({"Y", "N", "Yes", "No"}, set(tokens))
        self.assertLessEqual(set(tokens), {"Y", "Ye", "Yes", "N", "No"})
        self.assertEqual([refused, accepted], ["rejected", "ongoing"])
        self.assertEqual([kbnf, gbnf], ["finished rejected ", "ongoing rejected "])  # Only KBNF ends eagerly.


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[1] / "support"))
    import published

    published.main(BIN, "examples")
