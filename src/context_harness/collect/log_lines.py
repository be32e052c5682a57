"""What one line of a log is: the start of a failure, a part of one, or routine."""

import os
import re
import time
from functools import lru_cache

MAX_LINE = 600  # characters of a line that are looked at, which bounds every pattern's work
_MAX_PREFIX = 200
_NEIGHBOURS = 8  # lines on each side that may share a prefix
# In lower case. A line that holds none of these is never looked at, which is what makes a large log quick.
SIGNS = (
    *(b"err", b"exception", b"traceback", b"panic", b"fail", b"fatal", b"crit", b"severe", b"emerg", b"segmentation"),
    *(b"not ok", b"uncaught", b"undefined", b"  at ", b"\tat ", b"___ ", b"_ test", b"php ", b"assert", b"module not"),
    *(b".rb:", b".go:", b".py", b".kt:", b".dart", b" [e]", b" --> "),
    *(b'el":5', b'el":6', b'el": 5', b'el": 6'),  # pino's levels
)
SYMBOLS = ("●", "✖", "✘", "\u2a2f", "\xd7")

# Prefixes that are known at sight, even on a single line. `shared_prefixes` finds any other.
_PREFIX = (
    r"(?:[A-Za-z][\w.-]{0,60} +\|(?: |$))?"  # Compose
    r"(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?: std\w+ F| \w+\[[\w.]+\]:)?(?: |$)"  # CI, Kubernetes, Heroku
    r"|[A-Z][a-z]{2} [ \d]\d [\d:]{8} \S+ [^\s:]+:(?: |$)"  # syslog
    r"|INTERNALERROR> ?"  # pytest's own crash
    r"|\[\d\] |#\d+ \d+\.\d+ |> (?= {2}(?:File|  at) |Traceback))?"  # concurrently, docker build, a Markdown quote
)
_QUIET = (
    r"\b(?:INFO|DEBUG|TRACE|NOTICE|WARN|WARNING|INF|DBG|WRN|PASSED|XFAIL|SKIPPED)\b|level=\"?(?:info|debug|warn)"
    r"|\[(?:[Ii]nfo|[Dd]ebug|notice|[Ww]arn(?:ing)?)\]|(?:^| )(?:info|debug|warn|warning|note):"
    r"|[✓✔]|^\s*(?:ok|except|catch|raise|throw|class) "
)
#   ValueError: bad    java.io.IOException    Error [ERR_X]: bad    NoMethodError (undefined method):
EXCEPTION = r"(?:Error|Exception|Rejection)(?:(?: \[\w+\]| \(\w+\))?: +\S| \(.*\):$)|^\s*[\w.$]+(?:Error|Exception):?$"
#   ____ test_total ____        A long name leaves room for only one underscore.
PYTEST_HEADING = r"(?:_{3,} .+ _{3,}|_+ [^_].{50,} _+)$"
_LOUD = (
    # Loggers
    r"\b(?:ERROR|FATAL|CRITICAL|CRIT|SEVERE|PANIC|FAILED|FAILURE|FAIL|ERR|FTL|EXCEPTION)\b(?![=_./-])"
    r"|level=\"?(?:error|fatal|crit|panic)|\[(?:\w*:)?(?:[Ee]rror|[Ff]atal|crit|emerg)\]"
    # Compilers and linters
    r"|(?:^|[\s\]])(?:error|fatal|panic|fail|crit)(?: ?\[?[A-Z]+\d+\]?)?: |^\s*\d+:\d+ +error |undefined reference to"
    r"|Failed to compile|Module not found: |^\S+\.go:\d+:\d+: |^\S+\.py:\d+:\d+: [A-Z]+\d|^e: \S+\.kts?:"
    r"|^[\w ]{0,20}Error (?:at|in) \S+:\d|^\*\* \([\w.]+\) |^error (?:during|when|while) .*:$"
    # Runtimes
    r"|Traceback \(most recent|^\s*File \".+\", line \d|Exception in thread|Unhandled (?:exception|Runtime Error)"
    r"|Uncaught |Failed to load resource|panicked at |http: panic |Segmentation fault|Assertion .* failed"
    r"|PHP (?:Warning|Fatal)|^Warning: .*\.php on line \d|^\S+\.rb:\d+:.* \([A-Z][\w:]+\)$"
    # Test runners
    rf"|^{PYTEST_HEADING}|^E {{3}}| \[E\]$"
    r"|^\s*(?:not ok \d|[●✖✘\u2a2f\xd7] (?!Console)|(?:\d+\) )?Failure:$)"
    r"|^\s*Failed (?:\S+ \[|asserting)"
)
_FAILURE = f"{_LOUD}|{EXCEPTION}"
# A verdict on a whole run or test, which says less than the failure itself.
SUMMARY = (
    r"\s*(?:FAILED \(|FAIL(?:\s+\S+(?:\s+\(?[\d.]+ ?m?s\)?|\s+\[build failed\])?)?$|.* \.\.\. (?:FAIL|FAILED|ERROR)$"
    r"|FAILED \S+::|ERROR \S+\.py\b|\S+::\S+ (?:FAILED|ERROR)|test result: |✖ (?:\d+ problem|failing tests)"
    r"|error: (?:aborting due|could not compile|test failed)|(?:\[\w+\] )?BUILD FAIL|Build FAILED|Failed to compile\.$"
    r"|npm (?:ERR!|error) |make(?:\[\d+\])?: |collect2: |##\[error\]Process completed"
    r"|ERROR: (?:script returned|Job failed)|Finished: FAILURE|> Task \S+ FAILED"
    r"|\xd7 .*(?:\d ?ms\)?$| > )|ELIFECYCLE|ERROR:? +(?:run failed|command finished)"
    r"|\[ERROR\] *(?:$|Failed to execute|-> \[Help|To see|Re-run|For more|\[Help|COMPILATION|Tests run))"
)
#   at total (a.js:1:2)    from a.rb:1:in    #0 a.php(1)    total@http://a/a.js:1:2    app/a.rb:1:in    /a.go:1 +0x1d
FRAME = (
    r"\s*(?:at (?:\S.*(?:\.\w+[:(]\d|:\d+:\d|:line \d|\)$|\) ~?\[)|<anon)|from \S+:\d|# \S+:\d"
    r"|#\d+ (?![A-Z]{4}|\[|\d+\.)|\S+\.dart \d+:\d+ |<asynchronous suspension>"
    r"|[\w$.<>/*]*@\S+:\d+:\d+$|\S+:\d+:in [`'](?![^']*': )|\u276f .*:\d|(?:[A-Z]:)?/\S+:\d+(?: \+0x\w+)?$)"
)
# Lines that belong to the failure just above them, and those that do so even after a blank line.
CONTINUATION = (
    r"\[stacktrace\]|created by |\[signal |note: |help: |\S+: note: |--- End of|-{20,}$|[\w./*()\[\]-]+\(.*\)$"
    r"|\}$|Module (?:not found|build failed|parse)|Did you mean|Require stack|(?:DETAIL|HINT|LINE \d+):"
    r"|\.\.\.|(?:READ|WRITE) of size|TS\d+: |Expected|Actual: |\S+ \[\S+:\d+\]:$"
)
RESUMPTION = r"Caused by|Stack ?[Tt]race|stack backtrace|goroutine \d|>? ?\d+ *[|│]"
#   2026-03-01 10:00:00    [10:00:00]    INFO …    {"level":…    ```
NEW_RECORD = (
    r"\[?(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|\d\d[-/]\w{3}[-/]\d{4}|(?:INFO|DEBUG|WARN|WARNING|ERROR)\b)"
    r"| {1,2}(?i:info|warn|debug)\b"  # padded to the width of ERROR
    r"|\{\"|```|[DIWEF], \["
)

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_CLOCK = r"(?P<H>\d\d):(?P<M>\d\d):(?P<S>\d\d)(?:[.,]\d+)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d)?"
_DATES = (
    r"(?P<y>20\d\d)[-/](?P<m>\d\d)[-/](?P<d>\d\d)[T ]" + _CLOCK,  # 2026-03-01T10:00:00Z
    r"(?P<d>\d\d)[-/](?P<m>[A-Z][a-z]{2})[-/](?P<y>20\d\d)[ :]" + _CLOCK,  # 01/Mar/2026 10:00:00
    r"(?P<m>[A-Z][a-z]{2}) +(?P<d>\d\d?),? (?:(?P<y>20\d\d) )?" + _CLOCK,  # Mar  1 10:00:00
)


def without_prefix(line: str) -> str:
    prefix = re.match(_PREFIX, line)
    return line[prefix.end() :] if prefix else line


def shared_prefixes(lines: list[str], index: int) -> list[str]:
    """Return a pattern for each start that a line shares with some line near it, numbers aside. Longest first."""
    own = _numbers_aside(lines[index])
    if own[:1].isspace() and not re.match(r" +[a-z][\w.-]*: ", own):  # Indentation is none, but a padded name is.
        return []
    prefixes: set[str] = set()
    neighbours = lines[max(index - _NEIGHBOURS, 0) : index] + lines[index + 1 : index + 1 + _NEIGHBOURS]
    for shared in {os.path.commonprefix([own, _numbers_aside(near) + " "]) for near in neighbours}:  # noqa: RUF071
        if prefix := re.match(r"(.*\S)\s|(.*[\]|:])", shared):
            prefixes.add(prefix[1] or prefix[2])
    return [re.escape(prefix).replace("0", r"\d+") for prefix in sorted(prefixes, key=len, reverse=True)]


@lru_cache(maxsize=64)
def _numbers_aside(line: str) -> str:
    return re.sub(r"[0-9]+", "0", line[:_MAX_PREFIX])


def is_quiet(text: str) -> bool:
    return re.search(_QUIET, text) is not None


def content(line: str) -> str:
    return without_prefix(line[:MAX_LINE]).rstrip()


def starts_failure(line: str) -> bool:
    """Tell whether a line reports a failure, rather than mentioning one at a routine level."""
    loud = re.search(_FAILURE, line)
    return loud is not None and not is_quiet(line[: loud.start() + 1])


def timestamp(line: str, written: float) -> float:
    """Return the time at the start of a line, or 0. `written`, the log's own time, supplies a missing year."""
    stamp = next(filter(None, (re.search(date, line[:100]) for date in _DATES)), None)
    if not stamp:
        return 0
    month = int(stamp["m"]) if stamp["m"].isdigit() else _MONTHS.find(stamp["m"]) // 3 + 1
    if not 1 <= month <= 12:
        return 0
    today = time.localtime(written or None)
    latest_year = today.tm_year - 1 if month > today.tm_mon else today.tm_year
    year = int(stamp["y"] or latest_year)
    local = time.mktime((year, month, int(stamp["d"]), int(stamp["H"]), int(stamp["M"]), int(stamp["S"]), 0, 0, -1))
    zone = (stamp["zone"] or "").replace(":", "")
    if not zone:
        return local
    offset = 0 if zone.isalpha() else int(zone[:3]) * 3600 + int(zone[0] + zone[3:]) * 60
    return local + time.localtime(local).tm_gmtoff - offset
