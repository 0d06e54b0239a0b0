"""Usage: reference.py CHECKPOINT OUTPUT

Saves transformers' float32 log-probabilities for some pages of the Python language reference.
"""

import pydoc_data.topics
import sys
from typing import Any

import numpy as np
import torch
import transformers

TOPICS = ("execmodel", "import", "objects", "exceptions")
LENGTH = 384


def main(checkpoint: str, output: str) -> None:
    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint)
    network: Any = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    texts = [tokenizer(" ".join(pydoc_data.topics.topics[name].split())[:4000]).input_ids[:LENGTH] for name in TOPICS]
    with torch.no_grad():
        expected = [network(torch.tensor([ids])).logits[0].log_softmax(-1).numpy() for ids in texts]
    np.savez(output, ids=np.array(texts), expected=np.stack(expected))


if __name__ == "__main__":
    main(*sys.argv[1:])
