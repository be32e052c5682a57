"""What a command's output says: whether tests ran and passed, and the line that tells what went wrong."""

import re

from context_harness.base.text import without_colours

_TAIL = 6000  # characters
_SUMMARY_LINES = 12
_FAILED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:tests?\ )?(?:failed|failing|failures?|errors?|exceptions)\b   # pytest, Jest, Mocha, RSpec
  | \b(?:Failures|Errors|Failed|Failed\ tests):\ {1,8}[1-9]                          # JUnit, PHPUnit, .NET
  | ^(?:FAILED|FAIL|FAILURES!|ERRORS!|---\ FAIL|not\ ok\ \d|[#ℹ]\ fail\ [1-9]|\ [1-9]\d{0,6}\ fail$)(?!\w)
  | ^(?:Traceback\ \(most\ recent|panic:\ |error(?:\[E\d+\])?:\ |ERROR:\ (?:file|not\ found|usage)|npm\ (?:ERR!|error))
  | ^(?:E\ {3}|Uncaught\ )?[\w.]{0,80}(?:Error|Exception)(?:\ \[\w{1,40}\])?:[ ]
  | ^(?:Unhandled\ exception\.|(?:PHP\ )?(?:[Ff]atal|Parse)\ error:|Build\ FAILED|\S+\.rb:\d+:.*Error\)$)
  | \*\*\ TEST\ FAILED | Some\ tests\ failed | ^Failed!
  | BUILD\ FAIL | test\ result:\ FAILED | ^make(?:\[\d+\])?:\ \*\*\* | :\ No\ module\ named\ | command\ not\ found
"""
# Each of those holds one of these, so a hook need not compile it for a clean run.
_SIGNS_OF_FAILURE = ("fail", "err", "exception", "not ok", "traceback", "panic", "***", "no module", "not found")
# Some tests ran, and these passed.
_TESTS_PASSED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:tests?\ )?(?:passed|passing|pass$)                                  # pytest, Jest, Mocha, Cargo
  | \b[1-9]\d{0,6}\ (?:examples?|tests?|specs?|assertions),\ (?:with\ )?(?:\d+\ tests?\ skipped\ and\ )?0\ failures
  | ^Ran\ [1-9]\d*\ tests?\ in\ .*\s+OK\b | ^OK\ \([1-9]\d*\ tests?,                        # unittest, PHPUnit
  | ^ok[\ \t]+\S{1,300}\s+(?:[\d.]+s|\(cached\))(?!.*no\ tests\ to\ run) | ^\ *---\ PASS   # Go
  | ^[#ℹ]\ pass\ [1-9] | ^\ 0\ fail\n(?:.*\n)?Ran\ [1-9] | ^DONE\ [1-9]\d*\ tests?(?:,\ \d+\ skipped)?\ in
  | Tests\ run:\ [1-9]\d*,\ Failures:\ 0,\ Errors:\ 0 | ^Passed!\ | \+[1-9]\d*(?:\ ~\d+)?:\ All\ tests\ passed
  | 100%\ tests\ passed | \[\ \ PASSED\ \ \]\ [1-9] | Test\ run\ with\ [1-9]\d*\ tests?\ .*passed
  | ^Test\ case\ .*\ passed
"""
# Some tests ran, and these failed.
_TESTS_FAILED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:failed|failing)(?:$|\ in\ \d|\ \(\d|[,;]\ \d+\ [a-z]|\ \|\ \d)
  | ^\ [1-9]\d*\ fail$ | ^[#ℹ]\ fail\ [1-9]
  | \b\d{1,7}\ (?:examples?|tests?|specs?|assertions)(?:\ completed)?,\ (?:with\ )?[1-9]\d*\ fail
  | ^FAILED\ \((?:failures|errors)= | ^FAIL\t\S+\s+[\d.]+s | ^Failed!\ | Some\ tests\ failed | \*\*\ TEST\ FAILED
  | (?:Tests\ run|Assertions):\ \d+,\ (?:Failures|Errors):\ [1-9]
"""
# All went well, whether or not there were tests.
_SUCCEEDED = r"""(?mx)
    ^(?:OK(?:\ \(.{0,200})?|PASS)$ | BUILD\ SUCCESS | \*\*\ TEST\ (?:EXECUTE\ )?SUCCEEDED
  | All\ (?:tests|checks)\ passed | ^Success:\ no\ issues
"""
_NO_TESTS = r"""(?imx)
    \bno\ (?:matching\ )?(?:tests?|specs?|examples)(?:\ files| \ suites?)?\ (?:(?:were|was|is|are)\ )?
        (?:ran|run|found|executed|available|collected|match(?:es|ed)?|specified|to\ run)\b
  | \[no\ test\ files\] | \btests\ are\ skipped | :\w*test\ (?:NO-SOURCE|SKIPPED)
  | (?:^[^\w\n]*|\b(?:ran|running|executed|done|with)\ |result:\ ok\.\ )0\ (?:
        tests?|examples|specs|runs|passing|passed|pass)\b
  | ^[#ℹ]\ (?:tests|pass)\ 0$ | tests\ run:\ 0\b | ^1\.\.0$
  | ^[^\w\n]*(?:tests:?\ +)?(?:\d+\ (?:skipped|deselected|todo),?\ )+(?:\d+\ warnings?\ )?
        (?:in\ \d|\d+\ total|\(\d+\)$)
"""
#   Ran 2 tests in 0.1s ... OK (skipped=2)      2 examples, 0 failures, 2 pending      Tests run: 2, ... Skipped: 2
_ALL_SKIPPED = r"""(?x)
    Ran\ (\d+)\ tests?\ in\ .*\s+OK\ \(skipped=\1\)
  | \b(\d+)\ (?:examples?|tests?),\ 0\ failures,\ \2\ (?:pending|excluded|skipped)
  | Tests\ run:\ (\d+),\ Failures:\ 0,\ Errors:\ 0,\ Skipped:\ \3\b
"""
_GRADLE_RAN = r"(?m)^> Task \S*:test\w*(?: UP-TO-DATE| FROM-CACHE)?$"  # It prints no count.
_INTERRUPTED = r"(?m)^!+ KeyboardInterrupt !+$|^KeyboardInterrupt$|^signal: (?:interrupt|killed)$"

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
    if "\n  Traceback" not in text and (indented := re.findall(_INDENTED, text)):
        return str(indented[-1]).strip()
    from context_harness.collect.failures import find_failures

    if failures := find_failures(text, "output"):
        return failures[0].message
    lines = re.findall(_COMPLAINT, text)[:1] or text.strip().splitlines()[-1:]
    return lines[0].strip() if lines else ""


def reported_result(output: str) -> str:
    """Return "passed" or "failed" if the output ends as a runner's or a crash's would, else "unknown"."""
    tail = without_colours(output[-_TAIL:])
    may_have_failed = any(sign in tail.lower() for sign in _SIGNS_OF_FAILURE)
    complaints = [match.end() for match in re.finditer(_FAILED, tail)] if may_have_failed else []
    if _shows_success(tail) and all(_is_noise(tail, end) for end in complaints):
        return "passed"
    return "failed" if complaints else "unknown"


def has_test_summary(output: str) -> bool:
    """Tell whether the output ends with a test runner's count, whichever command printed it."""
    ending = _ending(output)
    has_words = any(word in ending.lower() for word in ("pass", "fail", "ok", "done"))  # Spares a hook two patterns.
    return has_words and bool(re.search(_TESTS_PASSED, ending) or re.search(_TESTS_FAILED, ending))


def counts_failures(output: str) -> bool:
    """Tell whether the last summary has failed tests. A script around the runner may exit 0 all the same."""
    ending = _ending(output)
    return "fail" in ending.lower() and bool(re.search(_TESTS_FAILED, ending))


def ran_nothing(output: str) -> bool:
    """Tell whether a runner found no test, or skipped them all. Of many packages, one with tests is enough."""
    text = without_colours(output)
    ran, all_skipped = re.subn(_ALL_SKIPPED, "", text) if re.search("(?i)skipped|pending|excluded", text) else (text, 0)
    says_none = all_skipped or re.search(_NO_TESTS, text[-_TAIL:])
    return bool(says_none) and not any(re.search(sign, ran) for sign in (_TESTS_PASSED, _TESTS_FAILED, _GRADLE_RAN))


def was_interrupted(output: str) -> bool:
    return ("nterrupt" in output or "signal" in output) and bool(re.search(_INTERRUPTED, _ending(output)))


def _ending(output: str) -> str:
    lines = without_colours(output[-_TAIL:]).rstrip().split("\n")
    return "\n".join(lines[-_SUMMARY_LINES:])


def _shows_success(text: str) -> bool:
    return bool(re.search(_TESTS_PASSED, text) or re.search(_SUCCEEDED, text))


def _is_noise(tail: str, end: int) -> bool:
    """Passing tests may log exceptions. Those come before the summary, and are no count of failures."""
    line = tail[tail.rfind("\n", 0, end) + 1 : end]
    is_prose = line.endswith(" failed") and re.match(r" (?!in |of |tests?\b)[a-z]", tail[end:])  # "2 failed logins"
    is_logged = is_prose or line.endswith(("Error: ", "Exception: ", "error: "))
    return line.startswith("Traceback") or (bool(is_logged) and _shows_success(tail[end:]))
