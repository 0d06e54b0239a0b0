"""A sampler that takes a phrase back once it has written it, in forks of one prompt."""

import numpy

import gradus

pipeline = gradus.Pipeline("HuggingFaceTB/SmolLM2-135M-Instruct")
words = pipeline.tokenizer
random = numpy.random.default_rng(0)


def sample_without(phrase: str, state: gradus.State, count: int) -> tuple[str, int]:
    """Gives the text, and how often it had to go back."""
    start, rollbacks = len(state), 0
    banned: dict[tuple[int, ...], list[int]] = {}
    while len(state) < start + count:
        logits = state.logits()
        logits[banned.get(tuple(state.ids), [])] = -numpy.inf
        state.append(numpy.argmax(logits / 0.5 + random.gumbel(size=len(logits))))
        ids = state.ids
        if phrase in words.decode(ids[start:]):
            first = max(i for i in range(start, len(ids)) if phrase in words.decode(ids[i:]))
            banned.setdefault(tuple(ids[:first]), []).append(ids[first])
            state.truncate(first)
            rollbacks += 1
    return words.decode(state.ids[start:]), rollbacks


prompt = pipeline.start("The most famous tower in Paris is called the")
for _ in range(3):
    text, rollbacks = sample_without("Eiffel Tower", prompt.fork(), 12)
    print(rollbacks, repr(text))
