"""Times this tree's bench_gradus_side in turn with that of another build, such as the last release's.

Usage: release.py THIS OTHER FOLDER [ROUNDS]. FOLDER is a checkpoint. A ratio above 1 means that THIS is faster.
"""

import statistics
import subprocess
import sys

WORK = {
    "prefill of 512": ["read 1 512"],
    "decode, batch 1": ["read 1 32", "step 32"],
    "decode, batch 8": ["read 8 32", "step 16"],
    "decode after 960": ["read 1 960", "step 32"],
    "generate, 4 beams": ["beams 4 32 16"],
}


def seconds(side: subprocess.Popen[str], commands: list[str]) -> float:
    """Of the last command."""
    assert side.stdin and side.stdout
    for command in commands:
        print(command, file=side.stdin, flush=True)
        answer = side.stdout.readline()
    return float(answer)


def main(this: str, other: str, folder: str, rounds: str = "9") -> None:
    for weights, cache in [("stored", "f32"), ("q8", "f16"), ("q4", "f16")]:
        ours, theirs = (
            subprocess.Popen(
                [program, folder, weights, "2", cache], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            for program in (this, other)
        )
        with ours, theirs:
            for name, commands in WORK.items():
                ratios = [seconds(theirs, commands) / seconds(ours, commands) for _ in range(int(rounds))]
                print(
                    f"{weights}, {name}: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
