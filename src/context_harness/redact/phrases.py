"""Secrets that have a fixed place: in a URL, a header, a known program's options or SQL."""

from collections.abc import Iterator

from context_harness.redact.values import Span, is_mixed, is_placeholder, pattern, places

_ARGUMENT = r"""["']?+((?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s"'-][^\s"']{0,200})"""
_OPTIONS = r"[^\n|;&]{0,200}? "
# A literal in the lowered text, and a pattern that starts there and captures the secret.
_PHRASES = (
    (b"bearer ", r"(?i)bearer +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{12,}=*|[\w.~+/-]{24,}=*)"),
    (
        b"authorization",
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,>]{1,2} ?[\\"'\[`]{0,3}"""
        r"(?:basic|bearer|token|bot|apikey|ntlm|negotiate) ([\w.~+/:-]{6,}=*)",
    ),
    (b"curl ", rf"""curl(?= ){_OPTIONS}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:([^\s"']{{1,200}})"""),
    (b"mysql", rf"mysql\w{{0,8}}(?= ){_OPTIONS}-p{_ARGUMENT}"),
    (b"sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    (b" login ", rf" login(?= ){_OPTIONS}-p {_ARGUMENT}"),
    (b"redis-cli ", rf"redis-cli(?= ){_OPTIONS}-a {_ARGUMENT}"),
    (b"identified ", r"(?i)identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    (b"?key=", r"\?key=([\w-]{20,})"),
)
#   postgres://app:PASSWORD@db    https://TOKEN@host        A password may hold an unescaped @ or /.
_URL_USER = (
    r"""://(?:[^\s:/?#"'\[]{0,100}+:(?!\d{1,5}[/?#,])([^\s"'<>@]{1,200}+(?:@[^\s"'<>@?,.]{0,100}+(?=@)){0,5})"""
    r"""|([\w-]{20,200}+))@(?=[\w\[$/{%])"""
)
_COOKIE = r"""[:;] ?[\w.-]{1,80}=([^\s;"']{8,})"""


def phrased_secrets(text: str, lowered: bytes) -> Iterator[Span]:
    for literal, phrase in (*_PHRASES, (b"://", _URL_USER)) if b"@" in lowered else _PHRASES:
        done = 0
        for at in places(literal, lowered):
            match = pattern(phrase).match(text, at) if at >= done else None
            if match and match.lastindex:
                done = match.end()
                if not is_placeholder(match[match.lastindex]):
                    yield match.span(match.lastindex)
    if b"cookie: " in lowered:
        for header in pattern(r"(?i)cookie: .*").finditer(text):
            cookies = pattern(_COOKIE).finditer(text, *header.span())
            yield from (cookie.span(1) for cookie in cookies if is_mixed(cookie[1]) and not is_placeholder(cookie[1]))
