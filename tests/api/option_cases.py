"""What each option makes the counting model write. Once released, this file is never edited.

A case is a prompt, options, and the set of texts that they give. After "a", "x", "y" or "z", those four have the
probabilities 0.5, 0.25, 0.15 and 0.1. So "a" leads "x" by log 2 = 0.69, and "y" by 1.2.
"""

import statistics
from typing import Any

from counting_model import ids, logits_after

Case = tuple[str, dict[str, Any], set[str]]
A, Y = ids("ay")
SIGMA = statistics.pstdev(logits_after("a"))


def greedy(text: str, prompt: str = "a", **options: object) -> Case:
    return prompt, {"max_new_tokens": len(text), "do_sample": False} | options, {text}


def counted(text: str, **options: object) -> Case:
    """With no option, it would be 6789."""
    return "5", {"do_sample": False} | options, {text}


def drawn(letters: str, **options: object) -> Case:
    """That a token of probability 0.1 is never among 200 draws has a chance of 1e-9."""
    return "a", {"max_new_tokens": 1, "do_sample": True, "seed": 1, "num_return_sequences": 200} | options, set(letters)


def two_beams(texts: list[str], **options: object) -> Case:
    return "a", {"max_new_tokens": len(texts[0]), "num_beams": 2, "num_return_sequences": 2} | options, set(texts)


CASES: list[Case] = [
    counted("6789"),
    counted("67", max_new_tokens=2),
    counted("67", max_length=3),
    counted("67", max_iterations=2),
    counted("6", stop_strings=["78"]),
    counted("6789a", max_new_tokens=6, ignore_eos_token=True),
    counted("6789x", max_new_tokens=5, min_new_tokens=5),
    counted("6789x", max_new_tokens=5, min_length=6),
    counted("67", max_new_tokens=3, forced_eos_token_id=[1]),
    counted("6789aa", max_new_tokens=7, eos_token_id=[0]),
    greedy("aaaaa"),
    greedy("xyz", repetition_penalty=2),
    greedy("yyy", "y", encoder_repetition_penalty=2),
    greedy("aaxa", frequency_penalty=0.4),
    greedy("axaa", presence_penalty=1),
    greedy("axay", no_repeat_ngram_size=2),
    greedy("xxx", encoder_no_repeat_ngram_size=1),
    greedy("xax", "aa", bad_words_ids=[[A, A]]),
    greedy("yyy", sequence_bias=[[[Y], 2.0]]),
    greedy("xxx", suppress_tokens=[A]),
    greedy("xaa", begin_suppress_tokens=[A]),
    greedy("yaa", forced_bos_token_id=Y),
    drawn("axyz"),
    drawn("a", temperature=0.01),
    drawn("ax", top_k=2),
    drawn("axy", top_p=0.8),
    drawn("ax", min_p=0.4),
    drawn("x", typical_p=0.2),  # Its surprise, 1.39, is nearest to the entropy, 1.21.
    drawn("a", epsilon_cutoff=0.3),
    drawn("ax", eta_cutoff=0.3),  # The cutoff is sqrt(0.3) exp(-1.21) = 0.16.
    two_beams(["a", "x"]),
    # The options from here on are new in 0.2.0.
    drawn("ax", top_n_sigma=1 / SIGMA),
    drawn("xyz", xtc_probability=1, xtc_threshold=0.2),
    drawn("yz", xtc_probability=1, xtc_threshold=0.12),
    two_beams(["aa", "xx"], num_beam_groups=2, diversity_penalty=1.0),
    two_beams(["aa"], num_beam_groups=2, diversity_penalty=0.1),
    # Hidden states are alike for equal tokens, and orthogonal otherwise. So each candidate is taken once.
    ("a", {"max_new_tokens": 4, "penalty_alpha": 0.6, "top_k": 4}, {"xyza"}),
    # An early layer's logits are twice the last one's, so the least likely of the plausible tokens gains most.
    greedy("zz", dola_layers=[0]),
    greedy("zz", dola_layers="low"),
    greedy("zz", dola_layers="high"),
    # The penalty is multiplier * base ** (repetition - allowed_length), and "x" wins once that passes 0.69.
    greedy("aax", dry_multiplier=1),
    greedy("aaax", dry_multiplier=1, dry_allowed_length=3),
    greedy("aaax", dry_multiplier=0.5, dry_base=2),
    greedy("aaaax", dry_multiplier=0.5, dry_base=1.25),
    greedy("aaaaa", dry_multiplier=1, dry_sequence_breakers=["a"]),
]
