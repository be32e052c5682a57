import random

import pytest

from context_harness.base.text import decode, without_escapes

PIECES = ["\x1b[32m", "\x1b[39m", "✓", "●", "é", "ñ", "日本", "😀", "ok ", "\n", "\x07"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_always_read_as_it_was_written(encoding):
    rng = random.Random(1)
    for _ in range(300):
        text = "".join(rng.choices(PIECES, k=rng.randrange(40)))

        assert decode(text.encode(encoding)) == text


def test_one_stray_byte_spoils_no_other_letter():
    assert decode("日本 ".encode() + b"caf\xe9 \x81") == "日本 café \ufffd"


def test_what_is_no_unicode_is_read_in_the_code_page():
    assert decode("año: 5 €".encode("cp1252")) == "año: 5 €"
    assert decode("encontró el año".encode("cp850"), code_page="cp850") == "encontró el año"


@pytest.mark.parametrize(
    "escape",
    [
        *("\x1b[1;31m", "\x1b[2J", "\x9b2J", "\x1bc", "\x1b", "\x07", "\x08"),
        *("\x1b]0;title\x07", "\x1b]52;c;aGk=\x1b\\", "\x9d0;title\x9c", "\x1bP+q\x1b\\", "\x1b\x1b[0m"),
    ],
)
def test_an_escape_goes_and_the_lines_stay(escape):
    assert without_escapes(f"é\t{escape} b\n✓") == "é\t b\n✓"
