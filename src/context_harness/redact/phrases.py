"""Secrets that have a fixed place: in a URL, a header, a known program's options or SQL."""

from collections.abc import Iterator

from context_harness.redact.values import Span, is_mixed, is_placeholder, pattern, places

_ARGUMENT = r"""["']?+((?<=")[^"\n]{1,200}|(?<=')[^'\n]{1,200}|[^\s"'-][^\s"']{0,200})"""
_OPTIONS = r"[^\n|;&]{0,200}? "
#   HTTPBasicAuth("ada", "…")    getConnection(url, "ada", "…")        A password with no digit or sign may be a label.
_USER_AND_PASSWORD = r"""[\w=]+\((?:\w+, )?["'][^"'\n]{1,80}["'], ?["']((?=[^"'\s]*[\d!#$%&*?])[^"'\s]{6,200})["']\)"""
# A literal in the lowered text, and a pattern that starts there and captures the secret.
_PHRASES = (
    (b"bearer ", r"(?i)bearer +((?=[\w.~+/-]{0,60}\d)[\w.~+/-]{12,}=*|[\w.~+/-]{24,}=*)"),
    (
        b"authorization",
        r"""(?i)authorization[\\"'\]]{0,3} ?[:=,>]{1,2} ?[\\"'\[`]{0,3}"""
        r"(?:basic|bearer|token|bot|apikey|ntlm|negotiate) ([\w.~+/:-]{6,}=*)",
    ),
    (b"curl ", rf"""curl(?= ){_OPTIONS}(?:-u ?|--user[ =])["']?[^\s:]{{0,100}}:([^\s"']{{1,200}})"""),
    (b"redis-cli ", rf"redis-cli(?= ){_OPTIONS}-a {_ARGUMENT}"),
    (b"identified ", r"(?i)identified (?:with \w{1,40} )?by '([^'\n]{1,200})'"),
    (b"ldap", rf"ldap(?:search|add|modify|delete|whoami)(?= ){_OPTIONS}-w {_ARGUMENT}"),
    (b"htpasswd -", rf"htpasswd -[A-Za-m]{{0,4}}b[A-Za-m]{{0,4}} \S+ \S+ {_ARGUMENT}"),
    (b" pass:", rf" pass:{_ARGUMENT}"),  # OpenSSL
    (b"echo ", rf"""echo (?:-n )?{_ARGUMENT}["']? ?\| ?(?:sudo -S|[^\n|]{{0,200}}--password-stdin)"""),
    (b"convertto-securestring ", r"""(?i)convertto-securestring (?:-string )?["']([^"'\n]{1,200})["']"""),
    *((call.encode(), _USER_AND_PASSWORD) for call in ("auth(", "auth=(", "credential(", "login(", "getconnection(")),
    (b'variable "', r'variable "\w{0,40}(?:password|secret)" \{[^{}]{0,200}?default += "([^"\n]{1,200})"'),
    (b"?key=", r"\?key=([\w-]{20,})"),
)
_AFTER_DASH_P = (
    (b"mysql", rf"mysql\w{{0,8}}(?= ){_OPTIONS}-p{_ARGUMENT}"),
    (b"sshpass ", rf"sshpass -p ?{_ARGUMENT}"),
    (b" login ", rf" login(?= ){_OPTIONS}-p {_ARGUMENT}"),
    (b"mongo", rf"mongo(?:sh|dump|restore|import|export)?(?= ){_OPTIONS}-p {_ARGUMENT}"),
    (b"sqlcmd ", rf"sqlcmd(?= ){_OPTIONS}-P ?{_ARGUMENT}"),
    (b"zip -p ", rf"zip -P {_ARGUMENT}"),
)
#   postgres://app:PASSWORD@db    https://TOKEN@host        A password may hold an unescaped @ or /.
_URL_USER = (
    r"""://(?:[^\s:/?#"'\[]{0,100}+:(?!\d{1,5}[/?#,])([^\s"'<>@]{1,200}+(?:@[^\s"'<>@?,.]{0,100}+(?=@)){0,5})"""
    r"""|([\w-]{20,200}+))@(?=[\w\[$/{%])"""
)
_BEFORE_AT_SIGN = (
    (b"://", _URL_USER),
    (b"jdbc:oracle:", r"jdbc:oracle:\w+:\w+/([^\s@]{1,200})@"),
)
_GO_DSN = r"""\b\w{1,100}:([^\s"'`]{1,200}?)@tcp\("""  # app:PASSWORD@tcp(db:3306)/shop
_COOKIE = r"""[:;] ?[\w.-]{1,80}=([^\s;"']{8,})"""


def phrased_secrets(text: str, lowered: bytes) -> Iterator[Span]:
    phrases = list(_PHRASES)
    if b" -p" in lowered:
        phrases += _AFTER_DASH_P
    if b"@" in lowered:
        phrases += _BEFORE_AT_SIGN
    for literal, phrase in phrases:
        done = 0
        for at in places(literal, lowered):
            match = pattern(phrase).match(text, at) if at >= done else None
            if match and match.lastindex:
                done = match.end()
                if not is_placeholder(match[match.lastindex]):
                    yield match.span(match.lastindex)
    if b"@tcp(" in lowered:
        yield from (dsn.span(1) for dsn in pattern(_GO_DSN).finditer(text) if not is_placeholder(dsn[1]))
    if b"cookie: " in lowered:
        for header in pattern(r"(?i)cookie: .*").finditer(text):
            cookies = pattern(_COOKIE).finditer(text, *header.span())
            yield from (cookie.span(1) for cookie in cookies if is_mixed(cookie[1]) and not is_placeholder(cookie[1]))
