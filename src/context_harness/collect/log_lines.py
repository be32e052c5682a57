"""What one line of a log is: the start of a failure, a part of one, or routine."""

import re
import time

# In lower case. A line that holds none of these is never looked at, which is what makes a large log quick.
SIGNS = (
    *(b"err", b"exception", b"traceback", b"panic", b"fail", b"fatal", b"crit", b"severe", b"emerg", b"segmentation"),
    *(b"not ok", b"undefined", b"  at ", b"\tat ", b".rb:", b".go:", b".py", b'":50', b'":60', b"____ ", b"php "),
)
SYMBOLS = ("●", "✖", "✘", "⨯")

# What Compose, CI, Kubernetes, Heroku, syslog or a Markdown quote puts before every line.
_PREFIX = (
    r"(?:[A-Za-z][\w.-]{0,60} +\|(?: |$))?(?:\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)(?: std\w+ F| \w+\[[\w.]+\]:)?(?: |$)"
    r"|[A-Z][a-z]{2} [ \d]\d [\d:]{8} \S+ [^\s:]+:(?: |$)|\[\d\] |#\d+ \d+\.\d+ |> (?=[ A-Z]))?"
)
_QUIET_LEVEL = (
    r"\b(?:INFO|DEBUG|TRACE|NOTICE|WARN|WARNING|INF|DBG|WRN|PASSED|XFAIL|SKIPPED)\b|level=\"?(?:info|debug|warn)"
    r"|\[(?:[Ii]nfo|[Dd]ebug|notice|[Ww]arn(?:ing)?)\]|(?:^| )(?:info|debug|warn|warning|note):|[✓✔]|^\s*(?:ok|except|catch) "
)
#   ValueError: bad    java.io.IOException    Error [ERR_X]: bad    NoMethodError (undefined method
EXCEPTION = r"(?:Error|Exception|Rejection)(?:(?: \[\w+\]| \(\w+\))?: +\S| \(.*\):$)|^\s*[\w.$]+(?:Error|Exception):?$"
_LOUD = (
    r"\b(?:ERROR|FATAL|CRITICAL|CRIT|SEVERE|PANIC|FAILED|FAILURE|FAIL|ERR|FTL)\b(?![=_./-])|level=\"?(?:error|fatal|crit|panic)"
    r"|\[(?:\w*:)?(?:[Ee]rror|[Ff]atal|crit|emerg)\]|(?:^|[\s\]])(?:[Ff]atal |Parse |runtime )?(?:error|fatal|panic|fail|crit)"
    r"(?: ?\[?[A-Z]+\d+\]?)?: |^\s*\d+:\d+ +error |panicked at |http: panic |Segmentation fault|undefined reference to"
    r"|Traceback \(most recent|^\s*File \".+\", line \d|^_{3,} .+ _{3,}$|^\s*(?:not ok \d|[●✖✘⨯] |Failure:$|Failed \S+ \[)"
    r"|Exception in thread|Unhandled (?:exception|Runtime Error)|Uncaught |Failed to (?:compile|load resource)|^E {3}"
    r"|PHP (?:Warning|Fatal)|Assertion .* failed|^\S+\.rb:\d+:.* \([A-Z][\w:]+\)$|^\S+\.go:\d+:\d+: |^\S+\.py:\d+:\d+: [A-Z]+\d"
)
# A verdict on a whole run, which says nothing that its failures do not.
SUMMARY = (
    r"\s*(?:FAILED \(|FAIL(?:\s+\S+(?:\s+\(?[\d.]+ ?m?s\)?|\s+\[build failed\])?)?$|test result: |test \S+ \.\.\. FAILED"
    r"|error: (?:aborting due|could not compile|test failed)|(?:\[\w+\] )?BUILD FAIL|npm (?:ERR!|error) |make(?:\[\d+\])?: "
    r"|FAILED \S+::|ERROR \S+\.py\b|\S+::\S+ (?:FAILED|ERROR)|.* \.\.\. (?:FAIL|ERROR)$|✖ (?:\d+ problem|failing tests)"
    r"|collect2: |##\[error\]Process completed|\[ERROR\] *(?:$|Failed to execute|-> \[Help|To see|Re-run|For more|\[Help|COMPIL))"
)
#   at total (a.js:1:2)    from a.rb:1:in    #0 a.php(1)    total@http://…:1:2    app/a.rb:1:in    ❯ a.ts:1:2
FRAME = (
    r"\s*(?:at (?:\S.*(?:[:(]\d|\)$|\) ~?\[)|<anon)|from \S+:\d|#\d+ |# \S+:\d|[\w$.<>/*]*@\S+:\d+:\d+$|\S+:\d+:in [`']|❯ .*:\d"
    r"|/\S+:\d+(?: \+0x\w+)?$)"
)
CONTINUATION = (
    r"Caused by|Stack ?trace|stack backtrace|\[stacktrace\]|goroutine \d|created by |\[signal |note: |help: |\d+ +\|"
    r"|\S+: note: |--- End of|Traceback \(|-{20,}$|[\w./*()\[\]-]+\(.*\)$|\}$|E {3}|Module (?:not found|build failed|parse)"
    r"|> ?\d+ \||\.\.\.|Did you mean|Require stack|(?:DETAIL|HINT|LINE \d+):|\d+ {2}|(?:READ|WRITE) of size|TS\d+: "
)
#   2026-03-01 10:00:00    [10:00:00]    INFO …    {"level":…    ```
NEW_RECORD = r"\[?(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|\d\d-\w{3}-\d{4}|(?:INFO|DEBUG|WARN|WARNING|ERROR)\b)|\{\"|```|[DIWEF], \["

_MONTHS = "JanFebMarAprMayJunJulAugSepOctNovDec"
_CLOCK = r"(?P<H>\d\d):(?P<M>\d\d):(?P<S>\d\d)(?:[.,]\d+)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d:?\d\d)?"
_DATES = (
    r"(?P<y>20\d\d)[-/](?P<m>\d\d)[-/](?P<d>\d\d)[T ]" + _CLOCK,  # 2026-03-01T10:00:00Z
    r"(?P<d>\d\d)[-/](?P<m>[A-Z][a-z]{2})[-/](?P<y>20\d\d)[ :]" + _CLOCK,  # 01/Mar/2026 10:00:00
    r"(?P<m>[A-Z][a-z]{2}) +(?P<d>\d\d?),? (?:(?P<y>20\d\d) )?" + _CLOCK,  # Mar  1 10:00:00
)


def without_colours(text: str) -> str:
    """Return the text as a terminal would leave it to read: no escape codes, and a line for each redraw."""
    if "\x1b" in text:
        text = re.sub(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]{0,500}(?:\x07|\x1b\\)|\(B)?", "", text)
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def without_prefix(line: str) -> str:
    prefix = re.match(_PREFIX, line)
    return line[prefix.end() :] if prefix else line


def starts_failure(line: str) -> bool:
    """Tell whether a line reports a failure, rather than mentioning one at a routine level."""
    loud = re.search(f"{_LOUD}|{EXCEPTION}", line)
    return loud is not None and not re.search(_QUIET_LEVEL, line[: loud.start() + 1])


def timestamp(line: str, written: float) -> float:
    """Return the time at the start of a line, or 0. `written`, the log's own time, supplies a missing year."""
    stamp = next(filter(None, (re.search(date, line[:100]) for date in _DATES)), None)
    if not stamp:
        return 0
    month = int(stamp["m"]) if stamp["m"].isdigit() else _MONTHS.find(stamp["m"]) // 3 + 1
    if not 1 <= month <= 12:
        return 0
    today = time.localtime(written or None)
    year = int(stamp["y"] or today.tm_year - (month > today.tm_mon))
    local = time.mktime((year, month, int(stamp["d"]), int(stamp["H"]), int(stamp["M"]), int(stamp["S"]), 0, 0, -1))
    zone = (stamp["zone"] or "").replace(":", "")
    if not zone:
        return local
    offset = 0 if zone.isalpha() else int(zone[:3]) * 3600 + int(zone[0] + zone[3:]) * 60
    return local + time.localtime(local).tm_gmtoff - offset
