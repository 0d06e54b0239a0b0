"""Seeded texts that vary in the ways tokenizers are sensitive to."""

import random
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache

PROSE = """
the of and to in a is that for it as was with be by on not he this are or his from at which but have an had they you
were their one all we can her has there been if more when will would who so no harbour lantern keeper weather morning
quietly remembered unbelievable internationalization It's don't we'll they've I'm he'd you're SHOUTED McDonald O'Neil
I'LL 'S 'ſ naïve café Zürich straße señor œuvre İstanbul привет мир Ελλάδα λόγος שלום مرحبا بالعالم नमस्ते क्षत्रिय தமிழ்
สวัสดี 你好 世界 こんにちは カタカナ ｶﾞｷﾞ 안녕하세요 Việt ﬁnal Ａｂｃ ½ ① ™ … ٣٤٥ Ⅻ x² 3.14159 1,000,000 2024-02-29
"""
WORDS = PROSE.split()

CODE = [
    "def {a}({b}, *args):\n    if {b}:\n\t\treturn [{n}]\n\n",
    'for (int i = 0; i < {n}; ++i) {{ {a}[i] += "{b}\\n"; }}\r\n',
    "x = {a} ? {b} : ' c' ... ;;  // {n}\n",
    '<div class="{a}">&amp; {b}</div>\n      <br/>',
    '{{"{a}": [{n}, -0.{n}e+7], "{b}": null}}',
    "SELECT {a}_{b} FROM t WHERE id<>0x{n};",
    "https://example.org/{a}?q={b}&n={n}#top",
    "## {a}\n\n| {b} |---|\n```\n========\n",
]

SPACES = [" ", "  ", "    ", "\t", "\n", "\n\n", "\r\n", " \n ", "\r", "\v", "\f", "\x1c", "\x85", "\xa0", "\u1680"]
SPACES += ["\u180e", "\u2003", "\u200b", "\u200d", "\u2028", "\u2029", "\u202f", "\u3000", "\ufeff", "▁", "\0", "\x7f"]

EMOJI = ["🦊", "👍🏽", "👨\u200d👩\u200d👧", "🇫🇷🇯🇵", "❤\ufe0f", "1\ufe0f\u20e3", "🏳\ufe0f\u200d🌈", "©\ufe0f", "\ufffd"]

# Latin, marks, Greek to Arabic, Indic, Thai to Georgian, jamo, symbols, kana, Han, Hangul, ligatures, full width,
# mathematical letters, emoji, rare Han, private use.
BLOCKS = [(0x21, 0x7E), (0xA1, 0x2FF), (0x300, 0x36F), (0x370, 0x6FF), (0x900, 0xDFF), (0xE00, 0x10FF)]
BLOCKS += [(0x1100, 0x11FF), (0x1E00, 0x2BFF), (0x3000, 0x33FF), (0x4E00, 0x9FFF), (0xAC00, 0xD7A3), (0xFB00, 0xFDFF)]
BLOCKS += [(0xFF00, 0xFFEF), (0x1D400, 0x1D7FF), (0x1F300, 0x1F9FF), (0x20000, 0x200FF), (0xE000, 0xE0FF)]


@cache
def characters_of(block: tuple[int, int]) -> list[str]:
    """Only characters of Unicode 3.2, Python's one fixed version, so that every Python makes the same texts."""
    every = [chr(point) for point in range(block[0], block[1] + 1)]
    return [c for c in every if unicodedata.ucd_3_2_0.category(c) != "Cn"] or every


def make_text(rng: random.Random, markers: Sequence[str]) -> str:
    def prose() -> str:
        return " ".join(rng.choices(WORDS, k=rng.randint(1, 12))) + rng.choice(["", ".", ",", "?!", " ."])

    def code() -> str:
        return rng.choice(CODE).format(a=rng.choice(WORDS), b=rng.choice(WORDS), n=rng.getrandbits(rng.randint(1, 40)))

    def script() -> str:
        return "".join(rng.choices(characters_of(rng.choice(BLOCKS)), k=rng.randint(1, 10)))

    def marked() -> str:
        return rng.choice(WORDS) + "".join(rng.choices(characters_of((0x300, 0x36F)), k=rng.randint(1, 3)))

    def decomposed() -> str:
        return unicodedata.ucd_3_2_0.normalize("NFD", rng.choice(WORDS) + script())

    def spaces() -> str:
        return "".join(rng.choices(SPACES, k=rng.randint(1, 4)))

    def emoji() -> str:
        return "".join(rng.choices(EMOJI, k=rng.randint(1, 3)))

    def repeated() -> str:
        return rng.choice(["a", "ab", "0", "=", "-", ".", " ", "\n", "ha", "界"]) * rng.randint(2, 150)

    def marker() -> str:
        whole = rng.choice(markers)
        return rng.choice([whole, whole, whole + whole, whole[:-1]])

    makers: list[Callable[[], str]] = [prose, prose, code, script, script, marked, decomposed, spaces, emoji, repeated]
    if markers:
        makers.append(marker)
    parts = [rng.choice(["", " ", " ", "  ", "\n"]) + rng.choice(makers)() for _ in range(rng.randint(0, 7))]
    return "".join(parts)


def make_texts(count: int, markers: Sequence[str] = (), seed: int = 0) -> list[str]:
    """`markers`, the added tokens of a tokenizer, are mixed in whole and cut short."""
    rng = random.Random(seed)
    return [make_text(rng, markers) for _ in range(count)]
