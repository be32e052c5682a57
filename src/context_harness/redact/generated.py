"""Long random words of no known provider. Most are ids or checksums, so a prefix or a nearby name must say more."""

from collections.abc import Iterator

from context_harness.redact.values import Span, pattern, word_set, words

_SHORTEST = 24
_SHORTEST_AFTER_PREFIX = 32  # The ids of most services are shorter, and their keys longer.
_DIGITS = frozenset("0123456789")
_NEAR = 60  # characters
_TELLING = word_set("key keys apikey secret secrets token tokens password salt psk credentials jwt sid sessionid")
_HARMLESS = word_set(
    "public pub pk publishable site cache idempotency id kid sha md integrity hash digest checksum fingerprint ssh data"
)
#   nfp_…    pscale_pw_…    tskey-auth-…
_PREFIX = r"[a-z][a-z\d]{1,9}[_-](?:[a-z]{2,8}[_-])?"
# Twilio's, Mailgun's and Mailchimp's: what marks them is too common to search a whole text for.
_HEX_KEY = r"(?:SK|key-)[a-f\d]{32}|[a-f\d]{32}-us\d\d?"
#   ?code=…    "d": "…" of a JSON Web Key
_TELLING_PLACE = r"""[?&]code=\Z|"(?:d|p|q|dp|dq|qi)": ?"\Z"""


def generated_secrets(text: str, runs: list[Span]) -> Iterator[Span]:
    """Judge each run of the characters that keys are made of."""
    for start, end in runs:
        word = text[start:end]
        if _is_hex_key(word):
            yield start, end
        if not _is_generated(word[-100:]) or _is_part_of_code(text, start, end):
            continue
        if _has_prefix_of_key(word) or _is_announced(text[max(start - _NEAR, 0) : start]):
            yield start, end + text.startswith("=", end) + text.startswith("==", end)  # with base64's padding


def _is_hex_key(word: str) -> bool:
    is_marked = word.startswith(("SK", "key-")) or "-us" in word[-5:]
    return is_marked and pattern(_HEX_KEY).fullmatch(word) is not None


def _is_part_of_code(text: str, start: int, end: int) -> bool:
    """Tell an escape, a page's anchor, a checksum in go.sum and a call."""
    return text.endswith(("\\", "#", "h1:"), 0, start) or text.startswith("(", end)


def _is_generated(word: str) -> bool:
    """Stricter than `is_random`: no name in camel case, path or hexadecimal address may pass."""
    if len(word) < _SHORTEST or word.islower() or word.isupper() or _DIGITS.isdisjoint(word):
        return False
    if word.startswith("0x") or 8 * sum(map(word.count, "/_-")) > len(word):
        return False
    parts = words(word)
    return sum(map(len, parts)) < 3.2 * len(parts)


def _has_prefix_of_key(word: str) -> bool:
    prefix = pattern(_PREFIX).match(word)
    if not prefix or not _HARMLESS.isdisjoint(words(prefix[0])):
        return False
    return len(word) - prefix.end() >= _SHORTEST_AFTER_PREFIX


def _is_announced(before: str) -> bool:
    """Tell whether the last name that says anything, on this line, is a secret's."""
    line = before.replace("</key>\n", " ").rpartition("\n")[2]  # A property list has the name on the line above.
    if not line.endswith((" ", '"', "'", "`", "=", ">", ":")):
        return False
    names = words(line)
    last = next((at for at in reversed(range(len(names))) if names[at] in _TELLING), None)
    if last is None:
        return bool(pattern(_TELLING_PLACE).search(line))
    return _HARMLESS.isdisjoint(names[max(last - 1, 0) :])
