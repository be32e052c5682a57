import json
import os
import random

import pytest

from context_harness.base.errors import HarnessError
from context_harness.install import jsonc
from context_harness.install.jsonc import loads

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "400"))
SCALARS = [1, -2.5e3, True, None, "", "é", 'a "quoted" // text', "/* not a comment */", "back\\slash", "}],"]
GAPS = ["", "", " ", "\n", "\n  ", "\n\t", "\n\n    ", " /* a, ] */ ", ' // "b", }\n', "\n// c\n  ", "/* d\n // */"]


def random_value(rng, depth=0):
    kind = rng.randrange(1 if depth == 0 else 0, 3) if depth < 3 else 0
    if kind == 0:
        return rng.choice(SCALARS)
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return items if kind == 1 else {f"k{index}": item for index, item in enumerate(items)}


def scribble(rng, value):
    """Write a value with space, comments and trailing commas wherever they may stand."""

    def gap():
        return rng.choice(GAPS)

    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=rng.random() < 0.5)
    if isinstance(value, dict):
        items = [f'"{key}"{gap()}:{gap()}{scribble(rng, inner)}' for key, inner in value.items()]
    else:
        items = [scribble(rng, inner) for inner in value]
    inside = ",".join(gap() + item + gap() for item in items) + ("," if items and rng.random() < 0.3 else "") + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def containers(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from containers(inner, (*path, key))


def cases():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        document = random_value(rng)
        text = rng.choice(["", "\ufeff"]) + rng.choice(GAPS) + scribble(rng, document) + rng.choice(GAPS)
        yield rng, document, text.replace("\n", rng.choice(["\n", "\r\n"]))


def comments(text):
    return [text.count(mark) for mark in ("/* a, ] */", '// "b", }', "// c", "/* d")]


def test_any_layout_is_read_as_its_data():
    for _, document, text in cases():
        assert loads(text) == document, text


def test_adding_changes_only_that_and_removing_restores_every_byte():
    for rng, document, original in cases():
        text, added = original, []
        for index in range(3):
            path, container = rng.choice(list(containers(document)))
            key, value = f"new{index}" if isinstance(container, dict) else len(container), random_value(rng, 2)
            edited = jsonc.put(text, (*path, key), value)
            container.update({key: value}) if isinstance(container, dict) else container.append(value)
            assert loads(edited) == document, text
            remaining = iter(edited)
            assert all(character in remaining for character in text), text
            assert "\r\n" not in text or "\n" not in edited.replace("\r\n", ""), text
            text, added = edited, [(*path, key), *added]
        for path in added:
            text = jsonc.remove(text, path)
        assert text == original


def test_removing_any_scalar_keeps_the_other_data_and_the_comments_around_it():
    for rng, document, text in cases():
        path, container = rng.choice(list(containers(document)))
        if not container:
            continue
        key = rng.choice(list(container) if isinstance(container, dict) else range(len(container)))
        removed = container.pop(key)

        edited = jsonc.remove(text, (*path, key))

        assert loads(edited) == document, text
        if isinstance(container, list) and not isinstance(removed, dict | list):
            assert comments(edited) == comments(text), text


def test_damaged_text_is_read_as_json_reads_it_or_refused():
    for rng, document, _ in cases():
        text = json.dumps(document)
        at = rng.randrange(len(text))
        text = text[:at] + rng.choice(["", '"', "{", "]", ",", ":", "\\", "0", "\0"]) + text[at + rng.randrange(2) :]
        try:
            expected = json.loads(text)
        except ValueError:
            if ",]" not in text.replace(" ", "") and ",}" not in text.replace(" ", "") and "/" not in text:
                with pytest.raises(HarnessError):
                    loads(text)
        else:
            assert loads(text) == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", '{\n  "b": [\n    2\n  ]\n}'),
        ('{"a": 1}', '{"a": 1, "b": [2]}'),
        ('{\n\t"a": 1 // why\n}', '{\n\t"a": 1, // why\n\t"b": [\n\t\t2\n\t]\n}'),
        ('{\r\n "a": 1,\r\n}', '{\r\n "a": 1,\r\n "b": [\r\n  2\r\n ],\r\n}'),
    ],
)
def test_an_addition_follows_the_files_own_style(before, after):
    assert jsonc.put(before, ("b", 0), 2) == after


def test_of_repeated_keys_the_one_that_counts_is_edited():
    assert jsonc.put('{"a": [1], "a": [2]}', ("a", 1), 3) == '{"a": [1], "a": [2, 3]}'


@pytest.mark.parametrize(
    ("text", "line"),
    [('{\n"a": 1\n"b": 2}', 3), ("{\n'a': 1}", 2), ('{"a": 1} x', 1), ("[,]", 1), ("{\n/* open", 2), ("[" * 5000, 1)],
    ids=["no comma", "single quotes", "text after", "lone comma", "open comment", "too deep"],
)
def test_a_mistake_names_its_line(text, line):
    with pytest.raises(HarnessError, match=f"^line {line} "):
        loads(text)
