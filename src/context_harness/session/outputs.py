"""What a command's output says: whether it passed, and the line that tells what went wrong."""

import re

from context_harness.base.text import without_colours

_FAILED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:tests?\ )?(?:failed|failing|failures?|errors?|exceptions)\b   # pytest, Jest, Mocha, RSpec
  | \b(?:Failures|Errors|Failed|Failed\ tests):\ {1,8}[1-9]                          # JUnit, PHPUnit, .NET
  | ^(?:FAILED|FAIL|FAILURES!|ERRORS!|---\ FAIL|not\ ok\ \d|[#ℹ]\ fail\ [1-9]|\ [1-9]\d{0,6}\ fail$)(?!\w)
  | ^(?:Traceback\ \(most\ recent|panic:\ |error(?:\[E\d+\])?:\ |ERROR:\ (?:file|not\ found|usage)|npm\ (?:ERR!|error))
  | ^(?:E\ {3}|Uncaught\ )?[\w.]{0,80}(?:Error|Exception)(?:\ \[\w{1,40}\])?:[ ]
  | ^(?:Unhandled\ exception\.|(?:PHP\ )?(?:[Ff]atal|Parse)\ error:|Build\ FAILED|\S+\.rb:\d+:.*Error\)$)
  | BUILD\ FAIL | test\ result:\ FAILED | ^make(?:\[\d+\])?:\ \*\*\* | :\ No\ module\ named\ | command\ not\ found
"""
# Each of those holds one of these, so a hook need not compile it for a clean run.
_SIGNS_OF_FAILURE = ("fail", "err", "exception", "not ok", "traceback", "panic", "***", "no module", "not found")
_PASSED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:tests?\ )?(?:passed|passing|pass$)
  | \b[1-9]\d{0,6}\ (?:examples?|tests?|specs?|assertions),\ 0\ failures
  | ^(?:OK(?:\ \(.{0,200})?|PASS|ok[\ \t]+\S{1,300}\s+(?:[\d.]+s|\(cached\)).{0,80}|[#ℹ]\ pass\ [1-9]\d*)$
  | BUILD\ SUCCESS | ^Passed! | 100%\ tests\ passed | All\ (?:tests|checks)\ passed | ^Success:\ no\ issues
"""
_RAN_NOTHING = r"(?m)^Ran 0 tests|\bno tests ran\b|^No tests? (?:files )?(?:were )?found|^0 examples,"

#   E   KeyError: 'zero'          TypeError [ERR_X]: x is not a function          E   assert 1 == 2
#   cart.rb:3:in 'total': key not found (KeyError)
_EXCEPTION = r"[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?(?::.*)?"
_LEAD = r"E +|(?:(?:PHP )?Fatal error: +)?Uncaught |Unhandled exception\. |Exception in thread \"[^\"\n]*\" "
_RAISED = rf"(?m)^(?:{_LEAD})?({_EXCEPTION}|(?<=E   ) *assert .*|\S+\.rb:\d+:.*Error\))$"
# Jest indents the error of a failed test, but so does a warning that quotes one and carries on.
_INDENTED = rf"(?m)^ {{1,8}}({_EXCEPTION})$"
_COMPLAINT = r"(?im)^.{0,200}?(?:\berror\b|\bpanic|\bfatal\b|\bexpected\b|no module named|not found|--- FAIL).*$"


def last_error(output: str, failed: bool) -> str:
    """Return the line that best says what went wrong. Without a failure, only an exception counts."""
    text = without_colours(output)
    if ("Error" in text or "Exception" in text or "assert" in text) and (found := re.findall(_RAISED, text)):
        return str(found[-1]).strip()
    if not failed:
        return ""
    indented = [] if "\n  Traceback" in text else re.findall(_INDENTED, text)
    lines = indented[-1:] or re.findall(_COMPLAINT, text)[:1] or text.strip().splitlines()[-1:]
    return lines[0].strip() if lines else ""


def reported_result(output: str) -> str:
    """Return "passed" or "failed" if the output ends as a runner's or a crash's would, else "unknown"."""
    tail = without_colours(output[-6000:])
    may_have_failed = any(sign in tail.lower() for sign in _SIGNS_OF_FAILURE)
    complaints = [match.end() for match in re.finditer(_FAILED, tail)] if may_have_failed else []
    if re.search(_PASSED, tail) and not ran_nothing(tail) and all(_is_noise(tail, end) for end in complaints):
        return "passed"
    return "failed" if complaints else "unknown"


def ran_nothing(output: str) -> bool:
    return bool(re.search(_RAN_NOTHING, output[-600:]))


def _is_noise(tail: str, end: int) -> bool:
    """Passing tests may log exceptions. Those come before the summary, and are no count of failures."""
    line = tail[tail.rfind("\n", 0, end) + 1 : end]
    return line.startswith("Traceback") or (
        line.endswith(("Error: ", "Exception: ")) and bool(re.search(_PASSED, tail[end:]))
    )
