"""Makes the tiny checkpoints and expected values of the parity tests, so that those need no torch.

Needs the packages of tests/parity/requirements.txt.
Name any of `tiny`, `families`, `variants`, `mixes` and `real`, or none for all.
"""

import sys
from pathlib import Path

import families
import option_mixes
import real_models
import tiny_models
import torch
import transformers
import variants

if __name__ == "__main__":
    here = Path(__file__).parent
    parts = sys.argv[1:] or ["tiny", "families", "variants", "mixes", "real"]
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call, unused-ignore]
    (here / "expected").mkdir(exist_ok=True)
    with torch.no_grad():
        if "tiny" in parts:
            tiny_models.write_all(here / "checkpoints")
        if "families" in parts:
            families.write_all(here / "checkpoints", here / "expected" / "families.jsonl")
        if "variants" in parts:
            variants.write_all(here / "checkpoints", here / "expected" / "variants.jsonl")
        if "mixes" in parts:
            option_mixes.write_all(here / "checkpoints", here / "expected" / "option_mixes.jsonl")
        if "real" in parts:
            real_models.write_all(here / "expected")
