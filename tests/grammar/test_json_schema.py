"""JSON Schema against Python's jsonschema. Usage: test_json_schema.py DRIVER real|random|conditions [COUNT]"""

import json
import random
import re
import sys

import jsonschema
from driver import Driver, instance_text, load_schemas

# Every byte, and tokens that run over the ends of keys, strings, numbers and containers.
PIECES = '{"|":|": |":"|", "|",|"}|"]|},|}]|]}|[{|[]|{}|""|true|null|se,|0,|1}|.5|e-|12|ab|a"|"a|"a":|é|\\"|\\u00'
TOKENS = [bytes([byte]) for byte in range(256)] + [piece.encode() for piece in PIECES.split("|")] + [b""]


def validator_of(schema):
    return jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)(schema)


def ask(driver, schema, values, walks, seed, language="json_schema"):
    first_byte = driver.tokens.index(b"\0")
    texts = [[first_byte + byte for byte in instance_text(value).encode()] for value in values]
    return driver.ask(language=language, text=json.dumps(schema), follow=texts, walks=walks, seed=seed, max_tokens=5000)


def check_walks(driver, schema, reply):
    """Returns how many walks finished."""
    validator = validator_of(schema)
    for walk in reply["walks"]:
        text = driver.text_of(walk["tokens"])
        assert walk["outcome"] in ("finished", "cut"), (walk["outcome"], text, schema)
        if walk["outcome"] == "finished":
            problem = jsonschema.exceptions.best_match(validator.iter_errors(json.loads(text.decode())))
            assert problem is None, (problem, text)
    return sum(walk["outcome"] == "finished" for walk in reply["walks"])


def required_keys(node):
    if not isinstance(node, dict | list):
        return set()
    own = node.get("required") if isinstance(node, dict) else None
    children = node.values() if isinstance(node, dict) else node
    return set(own if isinstance(own, list) else []).union(*map(required_keys, children))


def real_schemas(driver, walks=5):
    rows = load_schemas()
    right = finished = walked = 0
    for seed, row in enumerate(rows):
        # Byte by byte, a random walk would never spell a required key in an object that takes any.
        driver.use([instance_text(key)[1:].encode() for key in sorted(required_keys(row["schema"]))] + TOKENS)
        reply = ask(driver, row["schema"], [test["data"] for test in row["tests"]], walks, seed)
        if "error" in reply:
            print(row["name"], "refused:", reply["error"])
            continue
        pairs = zip(row["tests"], reply["followed"], strict=True)
        wrong = [(test, len(result["mask_us"])) for test, result in pairs if test["valid"] != result["accepted"]]
        for test, taken in wrong:
            assert test["valid"], (row["name"], "accepts the invalid", test["data"])
            print(row["name"], "rejects a valid instance at", instance_text(test["data"]).encode()[: taken + 1][-60:])
        right += not wrong
        walked += walks
        finished += check_walks(driver, row["schema"], reply)
        strict = ask(driver, row["schema"], [], 2, seed, "strict_schema")
        assert "error" not in strict, (row["name"], strict["error"])
        check_walks(driver, row["schema"], strict)
    print(f"{right} of {len(rows)} schemas are fully right; {finished} of {walked} walks finished, all valid")
    assert right >= len(rows) * 370 / 400
    assert finished >= walked * 0.9


KEYS = ["a", "b", "ab", "c\n"]
STRINGS = ["", "a", "b", "ab", "ba", "abc", "é", '"', "a\nb"]
NUMBERS = [-10, -1, 0, 1, 2, 3, 6, 10, 99, 100, -1.5, 0.25, 0.5, 2.5, 10.75, 1e-7, 1.5e-5]
PATTERNS = ["^a", "b", "^(a|b)$", "^[ab]+$", "^[^x]{2}$", "a$|^b", "^(?!ab)", '["é]']
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_value(rng, depth=2):
    kind = rng.randrange(7 if depth else 3)
    if kind < 3:
        return rng.choice([[None, True, False], NUMBERS, STRINGS][kind])
    if kind < 5:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {key: random_value(rng, depth - 1) for key in rng.sample([*KEYS, "x", "ax"], rng.randrange(4))}


def random_schema(rng, depth=3, inside=False):
    """A reference to the root is only put inside a value, where it cannot loop."""
    if rng.random() < 0.08:
        return rng.choice([True, False, {"$ref": "#"} if inside else True])

    def same():
        return random_schema(rng, depth - 1, inside)

    def inner():
        return random_schema(rng, depth - 1, True)

    makers = {
        "type": lambda: rng.sample(TYPES, rng.randint(1, 3)),
        "enum": lambda: [random_value(rng, 1) for _ in range(4)],
        "const": lambda: random_value(rng),
        "pattern": lambda: rng.choice(PATTERNS),
        "multipleOf": lambda: rng.choice([2, 3, 10]),
        "required": lambda: rng.sample(KEYS, rng.randint(1, 2)),
        "dependentRequired": lambda: {rng.choice(KEYS): [rng.choice(KEYS)]},
    }
    for bound in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"]:
        makers[bound] = lambda: rng.choice(NUMBERS)
    for count in ["minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"]:
        makers[count] = lambda: rng.randrange(4)
    if depth > 0:
        makers |= dict.fromkeys(["not", "if", "propertyNames"], same)
        makers |= dict.fromkeys(["items", "contains", "additionalProperties"], inner)
        makers |= dict.fromkeys(["allOf", "anyOf", "oneOf"], lambda: [same() for _ in range(rng.randint(2, 3))])
        makers["prefixItems"] = lambda: [inner(), inner()]
        makers["properties"] = lambda: {key: inner() for key in rng.sample(KEYS, 2)}
        makers["patternProperties"] = lambda: {rng.choice(["^a", "b", "^(a|b)$"]): inner()}
        makers["dependentSchemas"] = lambda: {rng.choice(KEYS): same()}
    schema = {keyword: makers[keyword]() for keyword in rng.sample(list(makers), rng.randint(1, 4))}
    if "if" in schema:
        schema |= {"then": same(), "else": same()}
    if depth == 3 and rng.random() < 0.1:  # Negated, or over containers, it would only be refused.
        items = rng.choice([{"type": "string"}, {"enum": ["a", 1, None]}, {"type": "integer", "minimum": 0}])
        schema |= {"uniqueItems": True, "items": items}
    return schema


def random_schemas(driver, count=1500):
    compiled = finished = 0
    for seed in range(count):
        rng = random.Random(seed)
        schema = random_schema(rng)
        values = [random_value(rng) for _ in range(40)]
        expected = [validator_of(schema).is_valid(value) for value in values]
        reply = ask(driver, schema, values, 4, seed)
        if "no value is valid" in reply.get("error", ""):
            assert not any(expected), schema
        elif "error" in reply:
            assert re.search("not supported|supported only|more than|too large", reply["error"]), reply
            continue
        else:
            for value, valid, result in zip(values, expected, reply["followed"], strict=True):
                # An exponent is the one spelling that `multipleOf` does not take.
                is_excused = valid and "e-" in instance_text(value) and "multipleOf" in json.dumps(schema)
                assert result["accepted"] == valid or is_excused, (seed, schema, value, valid)
            finished += check_walks(driver, schema, reply)
            if "error" not in (strict := ask(driver, schema, [], 4, seed, "strict_schema")):
                check_walks(driver, schema, strict)
        compiled += 1
    print(f"{compiled} of {count} random schemas were decided; {finished} walks finished, all valid")
    assert compiled >= count * 0.9
    assert finished >= count * 2


MEMBERS = list("abcdefg")
MEMBER_SCHEMAS = [True, True, {"type": "integer"}, {"type": "string"}, {"const": 1}, {"minimum": 2}, {"maxItems": 0}]
MEMBER_VALUES = [1, 1, 2, "a", [], [1]]


def conditional_schema(rng):
    """An object with so many conditions on its members that they are not multiplied out."""

    def part():
        keys = rng.sample(MEMBERS, rng.randint(1, 2))
        return {"properties": {key: rng.choice(MEMBER_SCHEMAS) for key in keys}, "required": keys[rng.randrange(2) :]}

    makers = [
        lambda: {"dependentRequired": {rng.choice(MEMBERS): rng.sample(MEMBERS, rng.randint(1, 2))}},
        lambda: {"dependentSchemas": {rng.choice(MEMBERS): part()}},
        lambda: {"if": part(), "then": part(), "else": rng.choice([True, True, part()])},
        lambda: {rng.choice(["anyOf", "anyOf", "oneOf"]): [part() for _ in range(rng.randint(2, 3))]},
    ]
    conditions = [rng.choice(makers)() for _ in range(rng.randint(0, 7))]
    if conditions and rng.random() < 0.15:
        conditions = [{"not": {"allOf": conditions}}]
    schema = {"type": "object", "properties": dict.fromkeys(rng.sample(MEMBERS, 7), True), "allOf": [{}, *conditions]}
    extras = {"minProperties": rng.randint(1, 6), "maxProperties": 5, "additionalProperties": rng.random() < 0.5}
    return schema | {key: value for key, value in extras.items() if rng.random() < 0.2}


def conditions(driver, count=400):
    """Strict mode takes just the valid values that have their keys in order, and no others unless allowed."""
    driver.use([f'{key}"'.encode() for key in MEMBERS] + TOKENS)
    compiled = accepted = 0
    for seed in range(count):
        rng = random.Random(seed)
        schema = conditional_schema(rng)
        order = [*schema["properties"], "x"]
        key_lists = [rng.sample(order, rng.randint(0, 7)) for _ in range(60)]
        key_lists = [sorted(keys, key=order.index) if rng.random() < 0.7 else keys for keys in key_lists]
        values = [{key: rng.choice(MEMBER_VALUES) for key in keys} for keys in key_lists]

        def is_strict(value, order=order, is_open="additionalProperties" in schema):
            declared = [key for key in order[:-1] if key in value]
            return list(value)[: len(declared)] == declared and (is_open or len(value) == len(declared))

        for language, fits in [("json_schema", lambda _: True), ("strict_schema", is_strict)]:
            expected = [validator_of(schema).is_valid(value) and fits(value) for value in values]
            reply = ask(driver, schema, values, 4, seed, language)
            if "error" in reply:
                assert "more than" in reply["error"] or ("no value" in reply["error"] and not any(expected)), seed
                continue
            assert [result["accepted"] for result in reply["followed"]] == expected, (seed, language, schema)
            check_walks(driver, schema, reply)
            finished = [walk["tokens"] for walk in reply["walks"] if walk["outcome"] == "finished"]
            assert all(fits(json.loads(driver.text_of(tokens))) for tokens in finished), (seed, schema)
            compiled += 1
            accepted += sum(expected)
    print(f"{compiled} of {2 * count} grammars were compiled, and accepted {accepted} values")
    assert compiled >= count * 1.5
    assert accepted >= count * 10


if __name__ == "__main__":
    check = {"real": real_schemas, "random": random_schemas, "conditions": conditions}[sys.argv[2]]
    check(Driver(sys.argv[1], TOKENS), *map(int, sys.argv[3:]))
