"""Is a command a check, and did it pass? Only a recorded result counts, never a model's word."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from context_harness.base.hints import Literal, NamedTuple, get_args
from context_harness.base.text import shorten, shorten_middle, without_colours
from context_harness.shell import runners
from context_harness.shell.steps import Step, steps_of, within

# "empty": no test ran. Of several checks on one line, the first of these that applies is the line's result.
Result = Literal["failed", "interrupted", "running", "unknown", "empty", "passed"]
_WORST_FIRST = get_args(Result)
_STOPPED_CODES = (124, 130, 137, 143, -2, -9, -15)  # `timeout`, Ctrl-C and kills
_SHELLS = ("bash", "sh", "zsh", "pwsh", "powershell", "cmd")
_SHELL_OPTIONS = {"pipefail": "|", "errexit": ";"}  # with the operator that each makes pass a failure on
_SCRIPT_OPTIONS = ("-c", "-lc", "-ec", "-command", "/c")
# What Cargo and Go say of one package. If the rest of the output was cut off, other packages may have had tests.
_ONE_EMPTY_PACKAGE = ("; 0 filtered out", "[no test files]", "--- SKIP")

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
# Every match of _FAILED has one of these in it, so a hook need not compile that pattern for a clean run.
_SIGNS_OF_FAILURE = ("fail", "err", "exception", "not ok", "traceback", "panic", "***", "no module", "not found")
_SIGNS_OF_A_SUMMARY = ("pass", "fail", "ok", "done", "success")
# Some tests ran, and these passed.
_TESTS_PASSED = r"""(?mx)
    \b[1-9]\d{0,6}\ (?:tests?\ )?(?:passed|passing|pass$)                                  # pytest, Jest, Mocha, Cargo
  | \b[1-9]\d{0,6}\ (?:examples?|tests?|specs?|assertions),\ (?:with\ )?(?:\d+\ tests?\ skipped\ and\ )?0\ failures
  | ^Ran\ [1-9]\d*\ tests?\ in\ .*\s+OK\b | ^OK\ \([1-9]\d*\ tests?,                        # unittest, PHPUnit
  | ^ok[\ \t]+\S{1,300}\s+(?:[\d.]+s|\(cached\))(?!.*no\ tests\ to\ run) | ^\ *---\ PASS   # Go
  | ^[#ℹ]\ pass\ [1-9] | ^\ 0\ fail\n(?:.*\n)?Ran\ [1-9] | ^DONE\ [1-9]\d*\ tests?(?:,\ \d+\ skipped)?\ in
  | Tests\ run:\ [1-9]\d*,\ Failures:\ 0,\ Errors:\ 0 | ^Passed!\ | \+[1-9]\d*(?:\ ~\d+)?:\ All\ tests\ passed
  | 100%\ tests\ passed | \[\ \ PASSED\ \ \]\ [1-9] | Test\ run\ with\ [1-9]\d*\ tests?\ .*passed
  | ^Test\ case\ .*\ passed | All\ (?:tests|specs)\ passed(?:\ \(|!\ +\d) | ^TOTAL:\ [1-9]\d*\ SUCCESS
  | succeeded:?\ [1-9]\d*,\ failed:?\ 0\b | failed:\ 0,\ succeeded:\ [1-9]                  # ScalaTest, .NET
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
    (?:\bno\ (?:matching\ )?(?:tests?|specs?|examples)(?:\ [a-z]+s|\ suite)? | ^[^\w\n]*no\ (?:projects|packages|tasks))
        \ (?:(?:were|was|is|are)\ )?(?:ran|run|found|executed|available|collected|match(?:es|ed)?|specified|to\ run)\b
  | \[no\ test\ files\] | \btests\ are\ skipped | :\w*test\ (?:NO-SOURCE|SKIPPED)
  | (?:^[^\w\n]*|\b(?:ran|running|executed|done|with)\ )0\ (?:tests?|examples|specs|runs|pass|of)\b
  | \b0\ (?:passed|passing|assertions,) | \b(?:passed|succeeded|assertions|tests\ run):\ +0\b | \+0\ ~\d
  | ^[#ℹ]\ (?:tests|pass)\ 0$ | ^1\.\.0$ | ^no\ tests(?:\ yet)?\W?$
  | ^[^\w\n]*(?:tests:?\ +)?(?:\d+\ (?:skipped|deselected|todo|xfailed),?\ ?)+(?:\d+\ warnings?\ )?
        (?:in\ \d|\d+\ total|\(\d+\)$|$)
  | ^make:\ (?:nothing\ to\ be\ done\ for\ .(?:test|check)|.(?:test|check).\ is\ up\ to\ date)
"""
# Every match of _NO_TESTS has one of these in it.
_SIGNS_OF_NO_TESTS = ("no ", "no-", "0", "skipped", "deselected", "todo", "xfailed", "make: ")
#   Ran 2 tests in 0.1s ... OK (skipped=2)      2 examples, 0 failures, 2 pending      Tests run: 2, ... Skipped: 2
_ALL_SKIPPED = r"""(?x)
    Ran\ (\d+)\ tests?\ in\ .*\s+OK\ \(skipped=\1\)
  | \b(\d+)\ (?:examples?|tests?),\ 0\ failures,\ \2\ (?:pending|excluded|skipped)
  | Tests\ run:\ (\d+),\ Failures:\ 0,\ Errors:\ 0,\ Skipped:\ \3\b
"""
_GRADLE_RAN = r"(?m)^> Task \S*:test\w*(?: UP-TO-DATE| FROM-CACHE)?$"  # It prints no count.
_INTERRUPTED = r"""(?mx)
    ^(?:!+\ KeyboardInterrupt\ !+|KeyboardInterrupt|signal:\ (?:interrupt|killed)|Terminated|Killed)$
  | ^\ *\d+\ interrupted$ | Interrupt\ again\ to
"""

#   E   KeyError: 'zero'          TypeError [ERR_X]: x is not a function          E   assert 1 == 2
#   cart.rb:3:in 'total': key not found (KeyError)
_EXCEPTION = r"[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?(?::.*)?"
_LEAD = r"E +|(?:(?:PHP )?Fatal error: +)?Uncaught |Unhandled exception\. |Exception in thread \"[^\"\n]*\" "
_RAISED = rf"(?m)^(?:{_LEAD})?({_EXCEPTION}|(?<=E   ) *assert .*|\S+\.rb:\d+:.*Error\))$"
# Jest indents the error of a failed test, but so does a warning that quotes one and carries on.
_INDENTED = rf"(?m)^ {{1,8}}({_EXCEPTION})$"
#   bash: pytest: command not found      sh: 1: vitest: not found      /usr/bin/python3: No module named pytest
_NOT_INSTALLED = (
    r"(?m)^(?:\S*sh: .{0,200}(?:not found|No such file or directory).{0,80}|\S+: command not found"
    r"|\S*python\S*: No module named \S+|.{0,200} is not recognized as (?:an internal|the name|a name).*)\r?$"
)
_COMPLAINT = r"(?im)^.{0,200}?(?:\berror\b|\bpanic|\bfatal\b|\bexpected\b|no module named|not found|--- FAIL).*$"
#   FAILED tests/test_cart.py::test_total      --- FAIL: TestTotal      ● cart > totals      test total ... FAILED
_FAILED_TEST = r"(?m)^ {0,4}((?:FAILED|FAIL:?|ERROR:?|--- FAIL:|●|not ok) .+|test \S+ \.\.\. FAILED)$"
_PLACE = r"\w\.\w{1,6}(?::|\(|\", line |,? line )\d+"
_LINES_BELOW = 8


class CodeRun(NamedTuple):
    """A command that ran the project's code."""

    command: str  # as typed, without `cd`, pipes or redirections
    result: Result
    is_check: bool  # it ran tests or one of `guards.checks`; else a script, a build or a linter
    steps: tuple[int, ...]  # which of `line_steps` did so


def find_run(
    command: str, output: str = "", exit_code: int | None = None, checks: Sequence[str] = ()
) -> CodeRun | None:
    """Return what a command line checked or, failing that, ran. `checks` is the `guards.checks` setting."""
    steps = line_steps(command)
    checking = checking_steps(command, output, checks)
    running = checking or [index for index, words in _programs(command).items() if _runs_code(words)]
    if not running:
        return None
    results = {_result(command, index, output, exit_code, is_check=bool(checking)) for index in running}
    typed = " && ".join(" ".join(steps[index].typed) for index in running)
    return CodeRun(typed, min(results, key=_WORST_FIRST.index), bool(checking), tuple(running))


def never_started(output: str) -> str:
    """Return the complaint that a runner is missing, if no test ran. That says nothing about the code."""
    found = re.search(_NOT_INSTALLED, output[:2_000])
    return found[0].strip() if found and not _has_test_summary(output) else ""


def checking_steps(command: str, output: str, checks: Sequence[str]) -> list[int]:
    """Return the steps that are checks by name or, failing that, the one that printed a test runner's summary."""
    programs = _programs(command)
    named = [words for check in checks for words in _programs(check).values() if not runners.browses(words)]
    if by_name := [index for index, words in programs.items() if _is_check(words, named)]:
        return by_name
    others = [
        index for index, words in programs.items() if not runners.browses(words) and not runners.is_inline_code(words)
    ]
    likely = [index for index in others if _runs_code(programs[index])] or others
    return likely[-1:] if likely and _has_test_summary(output) else []


@lru_cache(maxsize=512)
def line_steps(command: str, depth: int = 0) -> list[Step]:
    """Split a command line, and the scripts that it hands to `bash -c`."""
    steps = []
    for step in (step for step in steps_of(command) if step.words):
        words = runners.unwrap(step.typed)
        is_script = len(words) > 2 and words[0] in _SHELLS and words[1].lower() in _SCRIPT_OPTIONS and depth < 3
        if is_script and (inner := line_steps(" ".join(words[2:]), depth + 1)):
            inner = [each._replace(folder=within(step.folder, each.folder)) for each in inner]
            steps += [*inner[:-1], inner[-1]._replace(then=step.then)]
        else:
            steps.append(step)
    return steps


@lru_cache(maxsize=512)
def _programs(command: str) -> dict[int, list[str]]:
    """Return what really runs in each step."""
    return {index: words for index, step in enumerate(line_steps(command)) if (words := runners.unwrap(step.typed))}


def _runs_code(words: list[str]) -> bool:
    return runners.runs_tests(words) or runners.runs_code(words)


def _is_check(words: list[str], named: list[list[str]]) -> bool:
    is_named = any(_essence(words)[: len(_essence(check))] == _essence(check) for check in named)
    return (is_named or runners.runs_tests(words)) and not runners.only_looks(words)


def _essence(words: list[str]) -> list[str]:
    """Drop what does not change which check it is: `npm run -s lint` is `npm lint`."""
    return [word.removeprefix("./") for word in words if word != "run" and not word.startswith("-")]


def _result(command: str, index: int, output: str, exit_code: int | None, is_check: bool) -> Result:
    steps, programs = line_steps(command), _programs(command)
    earlier = [words for place, words in programs.items() if place < index]
    if exit_code in _STOPPED_CODES or _was_interrupted(output):
        return "interrupted"
    if runners.detaches(steps[index].words):
        return "running"
    stashes = [place for place, words in programs.items() if runners.moves_stash(words)]
    if stashes and stashes[0] < index < stashes[-1]:
        return "unknown"  # It ran with the work set aside.
    if is_check and _ran_nothing(output) and (exit_code == 0 or reported_result(output) != "failed"):
        is_cut = steps[index].then == "|" or "[… cut …]" in output
        return "unknown" if is_cut and any(sign in output for sign in _ONE_EMPTY_PACKAGE) else "empty"

    decides = exit_code is not None and _decides_exit_code(steps, index)
    if decides and exit_code == 0:
        return "failed" if is_check and _counts_failures(output) else "passed"
    follows_other_work = any(_runs_code(words) and not runners.runs_tests(words) for words in earlier)
    if is_check and follows_other_work and steps[index - 1].then == "&&" and not _has_test_summary(output):
        return "unknown"  # In `make lint && make test`, the tests may never have started.
    if decides and index == len(steps) - 1:
        return "failed"
    reported = reported_result(output)
    if reported == "passed" and _may_hide_failures(steps, index, output):
        return "unknown"
    if reported == "passed":  # One summary does not speak for two runners: the other may have crashed.
        runs = [words for words in programs.values() if runners.runs_tests(words)]
        return "passed" if len(runs) <= max(len(re.findall(_TESTS_PASSED, without_colours(output))), 1) else "unknown"
    if reported == "failed" or decides:
        return "failed"
    return "running" if steps[index].then == "&" else "unknown"


def _may_hide_failures(steps: list[Step], index: int, output: str) -> bool:
    """Go and Cargo sum up each package alone, so `| head` or `| grep ok` can leave only those that passed."""
    if steps[index].then != "|" or runners.language_of(runners.unwrap(steps[index].typed)) not in ("go", "rust"):
        return False
    following = " ".join(word for step in steps[index + 1 : index + 2] for word in step.words)
    program, *arguments = following.lower().split(" ")
    if program == "head":
        limit = next((word.lstrip("-n") for word in arguments if word.lstrip("-n").isdecimal()), "10")
        return len(output.splitlines()) >= int(limit[:9])
    wanted = " ".join(arguments)
    keeps_only_passes = ("ok" in wanted or "pass" in wanted) and "fail" not in wanted and "-v" not in wanted
    return program in ("grep", "rg") and keeps_only_passes


def _decides_exit_code(steps: list[Step], index: int) -> bool:
    """Tell whether the line can exit 0 only if this step ran and succeeded."""
    passing_on = {"&&"}
    for step in (step for step in steps[:index] if step.words[0] == "set"):
        for before, word in pairwise(step.words):
            if word in _SHELL_OPTIONS:
                operator, sign = _SHELL_OPTIONS[word], before[:1]
            elif re.fullmatch(r"[-+]\w*e\w*", word):
                operator, sign = ";", word[0]
            else:
                continue
            passing_on = passing_on | {operator} if sign == "-" else passing_on - {operator}
    skippable = index > 0 and steps[index - 1].then == "||"
    if skippable or steps[index].words[0] in ("!", "if") or steps[-1].then == "&":
        return False
    return all(step.then in passing_on for step in steps[index:-1])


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
    return "".join(lines).strip()


def failure_lines(output: str, error: str) -> str:
    """Return the error with the lines that lead to it, its reason and place, and the names of the tests that failed."""
    lines = without_colours(output).rstrip().split("\n")
    holding = [number for number, line in enumerate(lines) if error in line]
    in_the_body = [number for number in holding if not re.match(_FAILED_TEST, lines[number])]
    if not holding:  # The error was put together from a headline and the reason below it.
        from context_harness.collect.failures import find_failures

        whole = [found.text for found in find_failures("\n".join(lines), "output") if found.message == error]
        return shorten_middle(next(iter(whole), error), 1000)
    at = (in_the_body or holding)[-1]
    below = lines[at + 1 : at + 1 + _LINES_BELOW]
    place = next((number for number, line in enumerate(below) if re.search(_PLACE, line)), 0)
    if not in_the_body:  # A test's name says nothing of why it failed.
        place = len(below)
    around = [
        *(shorten(line, 160) for line in lines[max(at - 3, 0) : at] if line.strip()),
        shorten(lines[at], 300),
        *(shorten(line, 160) for line in below[: place + 1] if line.strip()),
    ]
    names = [shorten(name, 160) for name in re.findall(_FAILED_TEST, "\n".join(lines))[:4]]
    names = [name for name in names if not any(name[:100] in line for line in around)]
    return shorten_middle("\n".join([*around, "[…]", *names] if names else around), 1500)


def reported_result(output: str) -> str:
    """Return "passed" or "failed" if the output ends as a runner's or a crash's would, else "unknown"."""
    tail = without_colours(output[-_TAIL:])
    may_have_failed = any(sign in tail.lower() for sign in _SIGNS_OF_FAILURE)
    complaints = [match.end() for match in re.finditer(_FAILED, tail)] if may_have_failed else []
    if _shows_success(tail) and all(_is_noise(tail, end) for end in complaints):
        return "passed"
    return "failed" if complaints else "unknown"


def _has_test_summary(output: str) -> bool:
    """Tell whether the output ends with a test runner's count, whichever command printed it."""
    ending = _ending(output)
    has_words = any(word in ending.lower() for word in _SIGNS_OF_A_SUMMARY)
    return has_words and bool(re.search(_TESTS_PASSED, ending) or re.search(_TESTS_FAILED, ending))


def _counts_failures(output: str) -> bool:
    """Tell whether the last summary has failed tests. A script around the runner may exit 0 all the same."""
    ending = _ending(output)
    return "fail" in ending.lower() and bool(re.search(_TESTS_FAILED, ending))


def _ran_nothing(output: str) -> bool:
    """Tell whether a runner found no test, or skipped them all. Of many packages, one with tests is enough."""
    text = without_colours(output)
    if "--- SKIP" in text and "--- PASS" not in text and "--- FAIL" not in text:  # Go says "ok" all the same.
        return True
    lowered = text.lower()
    may_have_skipped = any(word in lowered for word in ("skipped", "pending", "excluded"))
    ran, all_skipped = re.subn(_ALL_SKIPPED, "", text) if may_have_skipped else (text, 0)
    may_say_none = all_skipped or any(sign in lowered for sign in _SIGNS_OF_NO_TESTS)
    if not may_say_none or _has_test_summary(ran):
        return False
    says_none = all_skipped or re.search(_NO_TESTS, text[-_TAIL:])
    return bool(says_none) and not any(re.search(sign, ran) for sign in (_TESTS_PASSED, _TESTS_FAILED, _GRADLE_RAN))


def _was_interrupted(output: str) -> bool:
    has_words = any(word in output for word in ("nterrupt", "signal", "Terminated", "Killed"))
    return has_words and bool(re.search(_INTERRUPTED, _ending(output)))


def _ending(output: str) -> str:
    lines = without_colours(output[-_TAIL:]).rstrip().split("\n")
    return "\n".join(lines[-_SUMMARY_LINES:])


def _shows_success(text: str) -> bool:
    return any(re.search(sign, part) for part in (_ending(text), text) for sign in (_SUCCEEDED, _TESTS_PASSED))


def _is_noise(tail: str, end: int) -> bool:
    """Passing tests may log exceptions. Those come before the summary, and are no count of failures."""
    line = tail[tail.rfind("\n", 0, end) + 1 : end]
    is_prose = line.endswith(" failed") and re.match(r" (?!in |of |tests?\b)[a-z]", tail[end:])  # "2 failed logins"
    is_logged = is_prose or line.endswith(("Error: ", "Exception: ", "error: "))
    return line.startswith("Traceback") or (bool(is_logged) and _shows_success(tail[end:]))
