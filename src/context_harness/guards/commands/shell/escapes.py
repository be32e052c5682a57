"""Backslash escapes, as $'...', printf and most languages' strings have them."""

import re

_ESCAPE = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U000([0-9a-fA-F]{5})|([0-7]{1,3})|(.))"
_SURROGATES = range(0xD800, 0xE000)
_LETTERS = dict(zip("abefnrtv\\'\"\n", [*"\a\b\x1b\f\n\r\t\v\\'\"", ""], strict=True))


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, _character, text) if "\\" in text else text


def _character(match: re.Match[str]) -> str:
    if match[5]:
        return _LETTERS.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return match[0] if code in _SURROGATES else chr(code)
