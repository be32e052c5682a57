"""Secrets that are known by their own shape: providers' keys, web tokens and private keys."""

import re
from collections.abc import Iterator

from context_harness.redact.values import Span, is_placeholder, is_random, pattern, places

# Literals, one of which a key must hold, and the key's shape.
_PROVIDERS = (
    ("sk-", r"sk-(?:(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}|(?:[a-z]{2,8}-)?[A-Za-z\d]{20}[\w-]*)"),
    ("k_live_ k_test_", r"[sr]k_(?:live|test)_[A-Za-z\d]{12,}"),
    ("ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z\d]{20,}"),
    ("github_pat_", r"github_pat_[A-Za-z\d]{20}\w*"),
    ("glpat- glrt- gldt- glptt-", r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("AKIA ASIA", r"A[KS]IA[A-Z\d]{16}(?![A-Za-z\d])"),
    ("ABSK bedrock-api-key-", r"(?:ABSK|bedrock-api-key-)[A-Za-z\d+/]{60,}=*"),
    ("AIza", r"AIza[\w-]{30,}"),
    ("ya29. GOCSPX- 1//0", r"(?:ya29\.(?:c\.)?|GOCSPX-|1//0)[\w-]{24,}"),
    ("xox xapp-", r"(?:xox[abeprs]|xapp)-[A-Za-z\d-]{15,}"),
    ("/services/T", r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}"),
    ("/webhooks/", r"(?<=/api/webhooks/)\d{15,}/[\w-]{40,}"),
    ("hf_ npm_ gsk_ r8_ xai- pplx-", r"(?:hf_|npm_|gsk_|r8_|xai-|pplx-)[A-Za-z\d]{30,}"),
    ("whsec_ shpat_ shpss_ ntn_ sbp_", r"(?:whsec|shpat|shpss|ntn|sbp)_[A-Za-z\d+/]{24,}=*"),
    ("_v1_ lin_api_ PMAK-", r"(?:do[opr]_v1_|lin_api_|PMAK-\w{24}-)[A-Za-z\d]{30,}"),
    ("pypi-Ag dckr_pat_ sb_secret_ nvapi-", r"(?:pypi-Ag|dckr_pat_|sb_secret_|nvapi-)[\w-]{24,}"),
    ("hvs. ATATT sntry glsa_", r"(?:hvs\.|ATATT3|sntry[su]_|glsa_)[\w+/=-]{40,}"),
    ("dapi", r"dapi[a-f\d]{32}"),
    ("SG.", r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    (":AA", r"(?:(?<=bot)|\b)\d{8,10}:AA[\w-]{30,}"),  # Telegram
    ("AGE-SECRET", r"AGE-SECRET-KEY-1[A-Z\d]{50,}"),
    ("eyJ", r"eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*(?:\.[\w-]{8,})*"),
    ("LS0tLS1CRUdJTi", r"LS0tLS1CRUdJTi(?=.{0,16}(?:UFJJVkFU|UklWQVRF|SVZBVEUg))[A-Za-z\d+/]+=*"),  # an encoded PEM
)
_LITERALS = [(literal, shape) for literals, shape in _PROVIDERS for literal in literals.split()]
# A key starts a word, though an escape such as \n, %3D or a colour code may touch it.
_WORD_START = r"(?:(?<![A-Za-z\d-])|(?<=\\[nrt])|(?<=%[23][\dA-D])|(?<=[\d\[]m)|(?<=bot)|(?<=[\s:]-)|(?<=^-))"

_KEY_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+/-"
_MASK = bytes(ord("a" if byte in _KEY_BYTES else " ") for byte in range(256))
_SHORTEST_KEY = b"a" * 20
_LONGEST_PREFIX = 6  # before a dot or colon, as in `ya29.c.`


def shaped_secrets(text: str, plain: bytes) -> Iterator[Span]:
    runs = _long_runs(plain)
    if runs:
        # Scanning only the long words for each provider costs a tenth of scanning the text.
        long_words = " ".join([text[max(start - _LONGEST_PREFIX - 1, 0) : end] for start, end in runs])
        for shape in {shape for literal, shape in _LITERALS if literal in long_words}:
            keys = pattern(f"(?m){_WORD_START}(?:{shape})").finditer(text)
            yield from (key.span() for key in keys if not _is_mock_up(key[0]))
        yield from _stray_key_lines(text, [run for run in runs if 40 <= run[1] - run[0] <= 78])
    if b"PRIVATE KEY" in plain:
        yield from _private_keys(text, plain)


def _long_runs(plain: bytes) -> list[Span]:
    masked = plain.translate(_MASK) + b" "
    runs = []
    start = masked.find(_SHORTEST_KEY)
    while start >= 0:
        end = masked.find(b" ", start)
        runs.append((start, end))
        start = masked.find(_SHORTEST_KEY, end)
    return runs


def _is_mock_up(key: str) -> bool:
    """Tell `ghp_xxxxxxxx…` and `sk-ant-your-key-here` from a key."""
    return not key[-12:].strip("xX-_") or (
        key.islower() and key[-12:].replace("-", "").isalpha() and is_placeholder(key)
    )


# One line of a key's body, after whatever quotes, escapes, comment signs or armour headers lead to it.
_BODY_LINE = (
    r"(?:\\+[nr]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*|(?<=\s)\+|^[ \t]*(?://|\d+[\t:→])|b(?=[\"'])"
    r"|[\s\"'`,.#*>\\-]){0,200}+([A-Za-z\d+/=]+)"
)
# The short line before END: alone, as a hunk or an output's tail may show it, or behind a log's prefix.
_LAST_LINE = (
    r"(?m)(?:^[ \t\"'+-]{0,40}|\\n)([A-Za-z\d+/]{4,}+=*)(?:\\n|[\s\"'+,]){0,60}-{0,6}\Z"
    r"|(?:[A-Za-z\d+/]{64}|REDACTED\])\r?\n.{0,100} ([A-Za-z\d+/]{4,}+=*)\r?\n.{0,100}\Z"
)
_ENDS_LINE = r"\\+[nr]|[\"'`]|[ \t\r]*(?:$|-----END)"


def _private_keys(text: str, plain: bytes) -> Iterator[Span]:
    """Yield each line of a key's body. Code that only mentions the BEGIN line has no body."""
    for at in places(b"PRIVATE KEY", plain):
        armour = pattern(r"(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)? ?-+").search(text, max(at - 26, 0), at + 24)
        if armour and armour[1] == "BEGIN":
            yield from _body(text, armour.end(), first=True)
        elif armour:
            line = pattern(_LAST_LINE).search(text, max(armour.start() - 400, 0), armour.start())
            if line and line.lastindex and not (line[line.lastindex].isalpha() and line[line.lastindex].islower()):
                yield line.span(line.lastindex)


def _body(text: str, at: int, *, first: bool) -> Iterator[Span]:
    while line := pattern("(?m)" + _BODY_LINE).match(text, at):
        at = line.end()
        whole = len(line[1]) >= 16 and (is_random(line[1]) or _ends_line(text, at) or text.startswith("...", at))
        if whole or line[1].startswith(("MI", "b3Bl")) or (not first and len(line[1]) >= 4 and _ends_line(text, at)):
            yield line.span(1)
        if not whole and not text.startswith("\n=", at):  # PGP ends with a checksum line.
            return
        first = False


def _ends_line(text: str, at: int) -> "re.Match[str] | None":
    return pattern("(?m)" + _ENDS_LINE).match(text, at)


def _stray_key_lines(text: str, runs: list[Span]) -> Iterator[Span]:
    """Yield lines of a key whose BEGIN line is out of view, as in a hunk, or cut off from them by a log's prefixes."""
    done = 0
    for start, end in runs:
        escaped = text[start - 1 : start + 1] == "\\n"
        start += escaped or text[start] in "+-"
        line = text[start:end]
        if start < done or "_" in line or "-" in line or line.islower() or line.isupper() or not is_random(line):
            continue
        lead = text[max(start - 200, 0) : start].rpartition("\n")[2]
        alone = not lead.strip(" \t+-") and pattern(r"(?m)=*\r?$").match(text, end)
        in_key_width = len(line) in (63, 64, 70) and (escaped or lead.endswith((" ", "\t", '"', "'", "+", "→")))
        if not alone and not (
            in_key_width and not pattern(r"[=:][ \"']*\Z").search(lead[-4:]) and _ends_line(text, end)
        ):
            continue
        spans = list(_body(text, start, first=False))
        done = spans[-1][1] if spans else end
        armour = text[max(start - 120, 0) : start].rpartition("-----BEGIN ")
        if not armour[1] or "PRIVATE" in armour[2]:  # Certificates and public keys are no secret.
            yield from spans
