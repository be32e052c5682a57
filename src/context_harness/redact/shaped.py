"""Secrets that are known by their own shape: providers' keys, web tokens and private keys."""

from collections.abc import Iterator

from context_harness.redact.generated import generated_secrets
from context_harness.redact.private_keys import private_keys, stray_key_lines
from context_harness.redact.values import Span, is_placeholder, pattern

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


def shaped_secrets(text: str, plain: bytes) -> Iterator[Span]:
    runs = _long_runs(plain)
    if runs:
        # Scanning only the long words for each provider costs a tenth of scanning the text.
        long_words = " ".join({text[_prefix_start(text, start) : end] for start, end in runs})
        for shape in {shape for literal, shape in _LITERALS if literal in long_words}:
            keys = pattern(f"(?m){_WORD_START}(?:{shape})").finditer(text)
            yield from (key.span() for key in keys if not _is_mock_up(key[0]))
        yield from stray_key_lines(text, [run for run in runs if 40 <= run[1] - run[0] <= 78])
        yield from generated_secrets(text, runs)
    if b"PRIVATE KEY" in plain:
        yield from private_keys(text, plain)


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
    return not key[-12:].strip("xX-_") or (
        key.islower() and key[-12:].replace("-", "").isalpha() and is_placeholder(key)
    )
