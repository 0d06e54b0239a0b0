"""The rows of the tables, and their targets."""

from collections.abc import Iterator
from dataclasses import dataclass

from models import EXPERTS, GPT2, LARGE, SMALL, T5

ALL_BF16 = "all bf16"  # Activations as well as weights. In every other row gradus has its default, float32.
LEAST_BANDWIDTH_SHARE = 0.85
START = "start to first token"


@dataclass(frozen=True)
class Work:
    name: str
    rows: int
    prompt: int
    steps: int = 0  # With none, it is reading the prompt that is timed.
    beams: int = 0

    @property
    def long(self) -> bool:
        return self.prompt > 1024


@dataclass(frozen=True)
class Speed:
    work: Work
    model: str
    weights: str
    target: float
    rounds: int = 5
    least_share: float = 0

    def __str__(self) -> str:
        return f"{self.work.name} {self.model} {self.weights}"

    @property
    def width(self) -> str:
        return self.weights.split()[-1]


@dataclass(frozen=True)
class Fidelity:
    model: str
    engine: str
    weights: str

    def __str__(self) -> str:
        return f"fidelity {self.model} {self.engine} {self.weights}"


@dataclass(frozen=True)
class Memory:
    model: str
    weights: str
    prompt: int

    def __str__(self) -> str:
        return f"memory {self.model} {self.weights} {self.prompt}"


Case = Speed | Fidelity | Memory


def decoder_rows(model: str, formats: tuple[str, ...]) -> Iterator[Speed]:
    """The large model does less of each work, as a round of it takes ten times as long."""
    prompt, alone, together, rounds = (256, 12, 6, 3) if model == LARGE else (512, 24, 12, 5)
    for weights in formats:
        quantised = weights.startswith("q")
        held_higher = quantised and model != GPT2
        share = LEAST_BANDWIDTH_SHARE if held_higher else 0
        yield Speed(Work("decode, batch 1", 1, 16, alone), model, weights, 1.4 if quantised else 1, rounds, share)
        yield Speed(Work("decode, batch 8", 8, 16, together), model, weights, 1.5, rounds)
        yield Speed(Work(f"prefill {prompt}", 1, prompt), model, weights, 1.4 if held_higher else 1.1, rounds)


def speeds() -> list[Speed]:
    after_long, start = Work("decode after 4,096", 1, 4096, 16), Work(START, 1, 8)
    return [
        *decoder_rows(SMALL, ("f32", "bf16", ALL_BF16, "q8", "q4")),
        *decoder_rows(LARGE, ("bf16", ALL_BF16, "q8", "q4")),
        *decoder_rows(GPT2, ("f32", "bf16", "q8", "q4")),
        Speed(Work("decode, batch 1", 1, 16, 24), EXPERTS, "q8", 1.3),
        Speed(Work("prefill 256", 1, 256), EXPERTS, "q8", 1.3, rounds=3),
        Speed(Work("prefill 4,096", 1, 4096), SMALL, "q8", 1.3, rounds=3),
        *(Speed(after_long, SMALL, weights, 1) for weights in ("bf16", "q8")),
        *(Speed(Work("4 beams", 1, 128, 48, beams=4), T5, weights, 1.5) for weights in ("f32", "q8")),
        *(Speed(start, model, "stored", 1 / 1.5) for model in (SMALL, GPT2)),
        *(Speed(start, model, f"packed {width}", 1) for model in (SMALL, LARGE) for width in ("q8", "q4")),
    ]


def fidelities() -> list[Fidelity]:
    both = (SMALL, LARGE)
    rows = {
        ("gradus", "q8"): (*both, GPT2),
        ("gradus", "packed q8"): both,
        ("llama.cpp", "q8"): (*both, GPT2),
        ("OpenVINO", "q8"): (*both, GPT2),
        ("ONNX Runtime", "q8"): (SMALL,),  # It gives logits a token at a time, which is too slow for the large model.
        ("gradus", "q4"): (*both, GPT2),
        ("gradus", "packed q4"): both,
        ("llama.cpp", "q4"): (*both, GPT2),
        ("llama.cpp", "Q4_K_M"): both,
        ("OpenVINO", "q4"): (*both, GPT2),
        ("ONNX Runtime", "q4"): (SMALL,),
    }
    return [Fidelity(model, *row) for row, models in rows.items() for model in models]


def memories() -> list[Memory]:
    prompts = ((SMALL, 400), (SMALL, 4000), (GPT2, 100), (GPT2, 1000))
    return [Memory(model, weights, prompt) for weights in ("f32", "q4") for model, prompt in prompts]


def cases() -> list[Case]:
    return [*speeds(), *fidelities(), *memories()]


def is_quick(case: Case) -> bool:
    if isinstance(case, Speed):
        return case.model == SMALL and not case.work.long and case.weights not in ("f32", "bf16", "stored")
    return isinstance(case, Fidelity) and case.model == SMALL and case.engine == "gradus"
