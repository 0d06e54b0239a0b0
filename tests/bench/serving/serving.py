"""Times continuous batching and prompt lookup on SmolLM2-135M, through the command line.

Usage: serving.py BUILD_FOLDER batch|quoting|free ROUNDS [FLAG]...

The flags go to `gradus generate`. In each round the two sides take turns, each in a new process. A time runs from the
first request to the last answer, without loading.
"""

import json
import random
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CODE = """def read_prices(path):
    prices = {}
    with open(path) as file:
        for line in file:
            name, price = line.strip().split(",")
            prices[name] = float(price)
    return prices


def total_cost(order, prices, discount=0.0):
    total = 0.0
    for name, count in order.items():
        if name not in prices:
            raise KeyError("no price for " + name)
        total += prices[name] * count
    return round(total * (1 - discount), 2)
"""
PASSAGE = (
    "The ferry leaves the north pier at seven, unless the tide is too low for the channel. Passengers with bicycles "
    "board first, and must lash them to the rail behind the wheelhouse. The crossing takes fifty minutes in calm "
    "weather. On the island, a bus meets every boat except the last one, so late travellers should book a room near "
    "the harbour or be ready to walk four miles along the dyke."
)
QUOTING = [
    f"Here is a Python file:\n```python\n{CODE}```\nWrite the same file again, with `path` renamed to `filename`.",
    f"Repeat this text word for word:\n{PASSAGE}",
]
FREE = ["Write a short story about a lighthouse keeper.", "Explain why the sky is blue."]

Lines = list[dict[str, Any]]


def mixed_requests(count: int) -> Lines:
    """Prompts of 8 to 64 tokens that share no prefix, and replies of 32 to 128."""
    draw = random.Random(0)
    return [
        {
            "ids": [draw.randrange(100, 40000) for _ in range(draw.randint(8, 64))],
            "options": f"ignore_eos_token,max_new_tokens={draw.randint(32, 128)}",
        }
        for _ in range(count)
    ]


def chats(prompts: list[str]) -> Lines:
    return [{"messages": [{"role": "user", "content": text}], "options": "max_new_tokens=160"} for text in prompts]


def run(command: list[str], lines: Lines) -> tuple[float, str, str]:
    text = "".join(json.dumps(line) + "\n" for line in lines)
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=True)
    seconds, count = re.findall(r"duration ([\d.]+) s.* tokens out (\d+)", done.stderr)[0]
    return int(count) / float(seconds), done.stdout, done.stderr.strip()


def compare(title: str, base: list[str], other: list[str], lines: Lines, rounds: int) -> None:
    pairs = []
    for number in range(rounds):
        order = -1 if number % 2 else 1
        slow, fast = [run(command, lines) for command in (base, other)[::order]][::order]
        if slow[1] != fast[1]:
            sys.exit(f"{title}: the outputs differ")
        pairs.append((slow[0], fast[0]))
    ratios = sorted(after / before for before, after in pairs)
    before, after = (statistics.median(side) for side in zip(*pairs, strict=True))
    print(f"{title}: {before:.0f} and {after:.0f} tokens/s, ratio {statistics.median(ratios):.2f}", end=" ")
    print(f"({ratios[0]:.2f} to {ratios[-1]:.2f})\n  {fast[2]}", flush=True)


def main(program: Path, task: str, rounds: int, flags: list[str]) -> None:
    command = [str(program), "generate", "--model", NAME, "--input", "-", "--json", "--stats", *flags]
    alone = [*command, "--batch-size", "1"]
    if task == "batch":
        compare(task, alone, [*command, "--batch-size", "16"], mixed_requests(16), rounds)
    else:
        compare(task, alone, [*alone, "--lookup"], chats({"quoting": QUOTING, "free": FREE}[task]), rounds)


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "bin" / "gradus", sys.argv[2], int(sys.argv[3]), sys.argv[4:])
