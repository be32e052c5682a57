"""Secrets that are known by their own shape: providers' keys, other long random words, and private keys."""

from collections.abc import Iterator

from context_harness.redact.values import Span, is_placeholder, is_random, pattern, places, word_set, words

# Literals, one of which a key must hold, and the key's shape.
_PROVIDERS = (
    ("sk-", r"sk-(?:(?:ant|proj|svcacct|admin|or|live|test)-[\w-]{16,}|(?:[a-z]{2,8}-)?[A-Za-z\d]{20}[\w-]*)"),
    ("k_live_ k_test_", r"[sr]k_(?:live|test)_[A-Za-z\d]{12,}"),
    ("ghp_ gho_ ghu_ ghs_ ghr_", r"gh[pousr]_[A-Za-z\d]{20,}"),
    ("github_pat_", r"github_pat_[A-Za-z\d]{20}\w*"),
    ("glpat- glrt- gldt- glptt- glcbt- gloas-", r"gl(?:pat|rt|dt|ptt|cbt|oas)-[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("AKIA ASIA", r"A[KS]IA[A-Z\d]{16}(?![A-Za-z\d])"),
    ("ABSK bedrock-api-key-", r"(?:ABSK|bedrock-api-key-)[A-Za-z\d+/]{60,}=*"),
    ("AIza", r"AIza[\w-]{30,}"),
    ("ya29. GOCSPX- 1//0", r"(?:ya29\.(?:c\.)?|GOCSPX-|1//0)[\w-]{24,}"),
    ("xox xapp-", r"(?:xox[abeprs]|xapp)-[A-Za-z\d-]{15,}"),
    ("/services/T", r"(?<=hooks\.slack\.com/services/)T\w+/B\w+/\w{20,}"),
    ("/workflows/T /triggers/", r"(?:(?<=\.slack\.com/workflows/)|(?<=\.slack\.com/triggers/))[A-Z][\w/]{40,}"),
    ("io/v3/ com/v2/", r"(?:(?<=infura\.io/v3/)|(?<=alchemy\.com/v2/))[\w-]{20,}"),
    ("/webhooks/", r"(?<=/api/webhooks/)\d{15,}/[\w-]{40,}"),
    ("hf_ npm_ gsk_ r8_ xai- pplx-", r"(?:hf_|npm_|gsk_|r8_|xai-|pplx-)[A-Za-z\d]{30,}"),
    ("whsec_ shpat_ shpss_ shpca_ ntn_ sbp_", r"(?:whsec|shpat|shpss|shpca|ntn|sbp)_[A-Za-z\d+/]{24,}=*"),
    ("_v1_ lin_api_ PMAK-", r"(?:do[opr]_v1_|lin_api_|PMAK-\w{24}-)[A-Za-z\d]{30,}"),
    ("pypi-Ag dckr_pat_ sb_secret_ nvapi-", r"(?:pypi-Ag|dckr_pat_|sb_secret_|nvapi-)[\w-]{24,}"),
    ("hvs. ATATT sntry glsa_", r"(?:hvs\.|ATATT3|sntry[su]_|glsa_)[\w+/=-]{40,}"),
    ("dapi", r"dapi[a-f\d]{32}"),
    ("pul- sqp_ squ_ sqa_ rubygems_ xkeysib-", r"(?:pul-|sq[pua]_|rubygems_|xkeysib-)[a-f\d]{40}[\w-]*"),
    ("lsv2_ pat-na pat-eu", r"(?:lsv2_(?:pt|sk)_|pat-(?:na|eu)\d-)[a-f\d_-]{32,}"),
    ("sq0 NRAK- HRKU- CCIPAT_ rnd_", r"(?:sq0(?:atp|csp)-|NRAK-|HRKU-|CCIPAT_|rnd_)(?=[a-z_]*+[A-Z\d])[\w-]{22,}"),
    ("AKCp ATBB LTAI", r"AKCp[A-Za-z\d]{60,}|ATBB[A-Za-z\d]{28,}|LTAI[A-Za-z\d]{16,20}\b"),
    ("dp.st dp.pt dp.ct dp.sa", r"dp\.(?:st|pt|ct|sa)\.(?:[\w-]{1,35}\.)?[A-Za-z\d]{40,}"),  # Doppler
    ("sv1.", r"[A-Za-z\d]{14}\.atlasv1\.[\w=-]{60,}"),  # Terraform
    ("Q~", r"[\w.~]{3}\dQ~[\w.~-]{31,34}"),  # Microsoft Entra
    (":APA91b", r"[\w-]{11}:APA91b[\w-]{100,}"),  # Firebase
    ("sk.eyJ", r"sk\.eyJ[\w-]{40,}\.[\w-]{20,}"),  # Mapbox
    ("SG.", r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    (":AA", r"(?:(?<=bot)|\b)\d{8,10}:AA[\w-]{30,}"),  # Telegram
    ("AGE-SECRET", r"AGE-SECRET-KEY-1[A-Z\d]{50,}"),
    ("eyJ", r"eyJ[\w-]{8,}+\.[\w-]{2,}+\.[\w-]*(?:\.[\w-]{8,})*"),
    ("LS0tLS1CRUdJTi", r"LS0tLS1CRUdJTi(?=.{0,16}(?:UFJJVkFU|UklWQVRF|SVZBVEUg))[A-Za-z\d+/]+=*"),  # an encoded PEM
)
_LITERALS = [(literal, shape) for literals, shape in _PROVIDERS for literal in literals.split()]
# A key starts a word, though an escape such as \n, %3D or a colour code may touch it.
# After a hyphen, a bare `sk-` is too often a part of a name.
_WORD_START = r"(?:(?<![A-Za-z\d])(?!(?<=\w-)sk-(?!ant-|proj-))|(?<=\\[nrt])|(?<=%[23][\dA-D])|(?<=[\d\[]m)|(?<=bot))"

_KEY_BYTES = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_+/-"
_MASK = bytes(ord("a" if byte in _KEY_BYTES else " ") for byte in range(256))
_SHORTEST_KEY = b"a" * 20
_LONGEST_PREFIX = 16  # before a dot, colon or tilde, as in `ya29.c.`

_SHORTEST = 24
_SHORTEST_AFTER_PREFIX = 32  # The ids of most services are shorter, and their keys longer.
_GENERATED_WORD_LENGTH = 3.2  # on average, between changes of case. The words of a real name are longer.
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
# Hexadecimal is mostly a checksum, so only the plainest names count: "my api key is …", TOKEN_GITHUB=…
_HEX_LENGTHS = (32, 40, 48, 64)
_BEFORE_HEX = (
    r"""(?i)(?:(?:api|secret|access|the)[ _-]?key|secret|token|salt|pepper|sessionid)"""
    r"""(?:_(?!id|sha|hash|digest)[a-z]{1,12})?(?: is)?["']? ?[=:> ] ?["']?\Z"""
)
#   MAILGUN=…    new Stripe("…")    client = Resend("…")
_SERVICE = r"(?:^|[\s:+-])[A-Z][A-Z\d_]+=.?\Z|(?:new|=) (?:\w+\.)*[A-Z]\w+\(.\Z"
#   ?code=…    "d": "…" of a JSON Web Key
_TELLING_PLACE = r"""[?&]code=\Z|"(?:d|p|q|dp|dq|qi)": ?"\Z"""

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


def shaped_secrets(text: str, plain: bytes) -> Iterator[Span]:
    runs = _long_runs(plain)
    if runs:
        # Scanning only the long words for each provider costs a tenth of scanning the text.
        long_words = " ".join({text[_prefix_start(text, start) : end] for start, end in runs})
        for shape in {shape for literal, shape in _LITERALS if literal in long_words}:
            keys = pattern(f"(?m){_WORD_START}(?:{shape})").finditer(text)
            yield from (key.span() for key in keys if not _is_mock_up(key[0]))
        yield from _stray_key_lines(text, [run for run in runs if 40 <= run[1] - run[0] <= 78])
        yield from _generated_secrets(text, runs)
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


def _prefix_start(text: str, start: int) -> int:
    return max(start - _LONGEST_PREFIX, 0) if text[start - 1] in ".:~" else start


def _is_mock_up(key: str) -> bool:
    """Tell `ghp_xxxxxxxx…` and `sk-ant-your-key-here` from a key."""
    ending = key[-12:]
    is_words = key.islower() and ending.replace("-", "").isalpha()
    return not ending.strip("xX-_") or (is_words and is_placeholder(key))


def _generated_secrets(text: str, runs: list[Span]) -> Iterator[Span]:
    """Yield random words of no known provider. Most are ids or checksums, so a prefix or a name must say more."""
    for start, end in runs:
        word = text[start:end]
        if _is_hex_key(word) or _is_set_to_key(text, start, end):
            yield start, end
        before = text[max(start - _NEAR, 0) : start]
        if len(word) in _HEX_LENGTHS and not word.strip("0123456789abcdef") and pattern(_BEFORE_HEX).search(before):
            yield start, end
        if not _is_generated(word[-100:]) or _is_part_of_code(text, start, end):
            continue
        if _has_prefix_of_key(word) or _is_announced(before):
            after = text[end : end + 2]
            padding = len(after) - len(after.lstrip("="))  # of base64
            yield start, end + padding


def _is_hex_key(word: str) -> bool:
    is_marked = word.startswith(("SK", "key-")) or "-us" in word[-5:]
    return is_marked and pattern(_HEX_KEY).fullmatch(word) is not None


def _is_set_to_key(text: str, start: int, end: int) -> bool:
    """Tell a key by its random value, where a variable or a client has only the name of its service."""
    word = text[start:end]
    if not text.endswith(("=", '="', "='", '("', "('"), 0, start) or word.islower() or word.isupper():
        return False
    if not word.isalnum() or not is_random(word):
        return False
    service = pattern(_SERVICE).search(text[max(start - _NEAR, 0) : start])
    return service is not None and _HARMLESS.isdisjoint(words(service[0]))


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
    return sum(map(len, parts)) < _GENERATED_WORD_LENGTH * len(parts)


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


def _ends_line(text: str, at: int) -> bool:
    return pattern("(?m)" + _ENDS_LINE).match(text, at) is not None


def _stray_key_lines(text: str, runs: list[Span]) -> Iterator[Span]:
    """Yield lines of a key whose BEGIN line is out of view, as in a hunk, or cut off from them by a log's prefixes."""
    done = 0
    for start, end in runs:
        escaped = text[start - 1 : start + 1] == "\\n"
        if escaped or text[start] in "+-":  # The n of \n, or a diff's sign, is no part of the key.
            start += 1
        line = text[start:end]
        if start < done or "_" in line or "-" in line or line.islower() or line.isupper() or not is_random(line):
            continue
        lead = text[max(start - 200, 0) : start].rpartition("\n")[2]
        alone = not lead.strip(" \t+-") and pattern(r"(?m)=*\r?$").match(text, end)
        in_key_width = len(line) in (63, 64, 70) and (escaped or lead.endswith((" ", "\t", '"', "'", "+", "→")))
        is_assigned = pattern(r"[=:][ \"']*\Z").search(lead[-4:])
        if not alone and (is_assigned or not in_key_width or not _ends_line(text, end)):
            continue
        spans = list(_body(text, start, first=False))
        done = spans[-1][1] if spans else end
        armour = text[max(start - 120, 0) : start].rpartition("-----BEGIN ")
        if not armour[1] or "PRIVATE" in armour[2]:  # Certificates and public keys are no secret.
            yield from spans
