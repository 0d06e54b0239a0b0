"""Regular expressions against Python's re, and KBNF against the kbnf package. Usage: test_peers.py DRIVER re|kbnf"""

import itertools
import json
import os
import random
import re
import sys

from driver import Driver, skip


def random_regex(rng, depth, asserts):
    """Returns an expression that both dialects and Python read alike."""
    kind = rng.randrange(8 if depth else 3)
    if kind == 0 and asserts:
        return rng.choice(["^", "$", f"(?={random_regex(rng, 1, False)})", f"(?!{random_regex(rng, 1, True)})"])
    if kind < 3:
        return rng.choice(["a", "b", "é", '"', ".", "[ab]", "[^a]", "[b-ü]", r"\x61"])
    if kind < 6:
        return random_regex(rng, depth - 1, asserts) + random_regex(rng, depth - 1, asserts)
    if kind == 6:
        return f"({random_regex(rng, depth - 1, asserts)}|{random_regex(rng, depth - 1, asserts)})"
    return f"(?:{random_regex(rng, depth - 1, False)}){rng.choice(['*', '+', '?', '*?', '{2}', '{0,2}', '{2,}'])}"


def against_re(program, count=400):
    driver = Driver(program, [bytes([byte]) for byte in range(256)] + [b""])
    texts = ["".join(letters) for size in range(4) for letters in itertools.product('abé"', repeat=size)]
    quoted = [json.dumps(text, ensure_ascii=False) for text in texts]
    matches = 0
    for seed in range(count):
        pattern = random_regex(random.Random(seed), 3, asserts=True)
        schema = json.dumps({"pattern": pattern})
        for language, source, fed, find in [
            ("regex", pattern, texts, re.fullmatch),
            ("json_schema", schema, quoted, re.search),
        ]:
            reply = driver.ask(language=language, text=source, follow=[list(text.encode()) for text in fed])
            expected = [find(pattern, text) is not None for text in texts]
            if "error" in reply:
                assert "no text can match" in reply["error"] and not any(expected), (pattern, reply)
            else:
                assert [result["accepted"] for result in reply["followed"]] == expected, (language, pattern)
            matches += sum(expected)
    print(f"{count} patterns agree on {len(texts)} texts each, with {matches} matches")


def random_kbnf(rng):
    """Keeps clear of the package's quirks: `!` only ends the text, and no rule is just itself, on which it hangs."""

    def item(depth):
        kind = rng.randrange(9 if depth else 4)
        if kind < 2:
            return repr("".join(rng.choices("abc", k=rng.randint(1, 3))))
        if kind == 2:
            return rng.choice(["x", "y"])
        if kind == 3:
            return rng.choice(["#'[ab]+'", "#'a?b{1,2}'", "#'c[ab]*c'", "#e'[abc]*cb'", "#'(ab|c)+'"])
        form = ["{} {}", "({} | {})", "[{}] {}", "{{{}}} {}", "({})+ {}"][kind - 4]
        return form.format(item(depth - 1), item(depth - 1))

    return f"start ::= {item(2)} '!'; x ::= {item(2)} 'c' | 'a'; y ::= 'b' {item(2)}; y ::= 'bc';"


def against_kbnf(program, count=300):
    try:
        import kbnf
    except ImportError:
        if os.environ.get("CI"):
            raise
        skip("the kbnf package is not installed")

    tokens = ["".join(letters).encode() for size in (1, 2, 3) for letters in itertools.product("abc!", repeat=size)]
    tokens += [bytes([byte]) for byte in range(256) if byte not in b"abc!"]  # The package warns of missing bytes.
    driver = Driver(program, [*tokens, b""])
    names = {i: repr(token) for i, token in enumerate(tokens)}
    vocabulary = kbnf.Vocabulary({i: kbnf.Token(token) for i, token in enumerate(tokens)}, names)
    # With its compaction on, the package gives wrong masks on a few recursive grammars, unlike itself with it off.
    config = kbnf.Config()
    engine_config = config.engine_config
    engine_config.compaction_enabled = False
    config.engine_config = engine_config
    compared = 0
    for seed in range(count):
        text = random_kbnf(random.Random(seed))
        for walk in driver.ask(language="kbnf", text=text, walks=3, seed=seed, max_tokens=8, masks=True)["walks"]:
            engine = kbnf.Engine(text, vocabulary, config)
            for step, (token, mask) in enumerate(zip(walk["tokens"], walk["masks"], strict=True)):
                engine.compute_allowed_token_ids()
                theirs = engine.get_allowed_token_ids_from_last_computation()
                assert mask == theirs, (
                    text,
                    driver.text_of(walk["tokens"][:step]),
                    [names[i] for i in {*mask} ^ {*theirs}],
                )
                engine.try_accept_new_token(token)
                compared += 1
            assert engine.is_finished() == (walk["outcome"] == "finished"), text
    print(f"{compared} masks of {count} grammars are equal")


if __name__ == "__main__":
    {"re": against_re, "kbnf": against_kbnf}[sys.argv[2]](sys.argv[1], *map(int, sys.argv[3:]))
