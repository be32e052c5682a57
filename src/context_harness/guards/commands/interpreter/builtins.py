"""The builtins: those that change the shell or its flow, and the tests that the text alone settles."""

import os
import posixpath
import re
from itertools import accumulate
from operator import eq, ge, gt, le, lt, ne

from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, UNKNOWN, is_irreplaceable, is_vague, matches
from context_harness.guards.commands.interpreter import Leave, Model, Shell, Status, both, either, negation
from context_harness.guards.commands.interpreter.expansion import calculate
from context_harness.guards.commands.interpreter.follow import follow_text, run
from context_harness.shell import first_of, number_in, parse_options, without_first

_OPTION_LETTERS = {"e": "errexit", "u": "nounset", "f": "noglob", "n": "noexec"}
_NUMBER_TESTS = {"-eq": eq, "-ne": ne, "-lt": lt, "-le": le, "-gt": gt, "-ge": ge}


def change_folder(shell: Shell, target: str) -> Status:
    """Enter a folder. If it cannot exist, remember where the shell really stays."""
    before, path = shell.cwd, shell.absolute(target)
    shell.assign("OLDPWD", before)
    shell.variables.pop("PWD", None)
    shell.cwd = UNKNOWN if UNKNOWN in path else posixpath.normpath(path)
    if shell.lacks_folder(shell.cwd):
        shell.stranded_in = shell.stranded_in or before
    place = shell.locate(shell.cwd)
    is_there = not shell.remote and (os.path.isdir(place) or place in shell.analysis.folders)
    return is_there or None


def _cd(shell: Shell, arguments: list[str]) -> Status:
    target = first_of(parse_options(arguments).operands, shell.value("HOME"))
    if target == "-":
        target = shell.value("OLDPWD", UNKNOWN)
    return change_folder(shell, target)


def _pushd(shell: Shell, arguments: list[str]) -> Status:
    shell.pushed = (*shell.pushed, shell.cwd)
    rotates = len(arguments) == 1 or arguments[-1].startswith(("+", "-"))
    return change_folder(shell, UNKNOWN if rotates else arguments[-1])


def _popd(shell: Shell, arguments: list[str]) -> Status:
    stack, shell.pushed = shell.pushed, shell.pushed[:-1]
    return change_folder(shell, stack[-1]) if stack else None


def set_options(shell: Shell, arguments: list[str]) -> list[str]:
    """Apply the leading options of `set` or of a shell's command line, and return the rest."""
    rest = arguments[::-1]
    while rest and rest[-1][:1] in ("-", "+") and rest[-1] not in ("-", "--"):
        flag = rest.pop()
        names = {flag}
        if not flag.startswith("--"):
            names = {_OPTION_LETTERS.get(letter, letter) for letter in flag[1:]}
        if rest and names & {"o", "O", "--rcfile", "--init-file"}:
            names.add(rest.pop())
        shell.options = shell.options | names if flag[0] == "-" else shell.options - names
    return rest[::-1]


def _set(shell: Shell, arguments: list[str]) -> Status:
    if rest := set_options(shell, arguments[1:]):
        shell.arguments = [shell.arguments[0], *without_first(rest, "-", "--")]
    return True


def _shopt(shell: Shell, arguments: list[str]) -> Status:
    names = set(arguments[1:])
    shell.options = shell.options - names if "-u" in names else shell.options | names
    return True


def _shift(shell: Shell, arguments: list[str]) -> None:
    count = number_in(arguments[-1], 1)
    shell.arguments = [shell.arguments[0], *shell.arguments[1 + count :]]


def _unset(shell: Shell, arguments: list[str]) -> Status:
    for name in arguments[1:]:
        if "-f" in arguments:
            shell.functions.pop(name, None)
        else:
            shell.assign(name)
    return True


def _read(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, valued="-a -d -n -N -p -t -u")
    names = options.operands or ["REPLY"]
    delimiter = options.value("-d", default="\n")[:1] or "\0"
    line, ended, shell.stdin.text = shell.stdin.text.partition(delimiter)
    if options.has("-p", "-u") and not line:
        line = UNKNOWN
    separators = shell.separators() or "\0"
    gap, rest = f"[{re.escape(separators)}]+", line.strip(separators)
    if options.has("-a"):
        shell.assign(options.value("-a"), *re.split(gap, rest))
    for name in names[:-1]:
        value, *others = re.split(gap, rest, maxsplit=1)
        shell.assign(name, value)
        rest = first_of(others, UNKNOWN if UNKNOWN in line else "")
    shell.assign(names[-1], rest)
    return None if UNKNOWN in line else bool(ended)


def _mapfile(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, valued="-d -n -O -s -u -C -c")
    lines = shell.stdin.drain().replace("\0", "\n").splitlines()
    shell.assign(first_of(options.operands, "MAPFILE"), *lines)
    return True


def _getopts(shell: Shell, arguments: list[str]) -> None:
    shell.assign(first_of(arguments[2:]), UNKNOWN)


def _alias(shell: Shell, arguments: list[str]) -> Status:
    shell.aliases.update(argument.partition("=")[::2] for argument in arguments[1:] if "=" in argument)
    return True


def _eval(shell: Shell, arguments: list[str]) -> Status:
    text = " ".join(without_first(arguments[1:], "--"))
    if UNKNOWN in text:
        shell.knows_environment = False
    return follow_text(shell, text)


def _source(shell: Shell, arguments: list[str]) -> None:
    path = first_of(arguments[1:], "/dev/null")
    text = shell.read_file(path)
    if UNKNOWN in text:
        shell.knows_environment = False
    if text != UNKNOWN or path.startswith("/dev/"):
        try:
            follow_text(shell, text)
        except Leave as leave:
            if leave.keyword != "return":
                raise


def _trap(shell: Shell, arguments: list[str]) -> Status:
    operands = parse_options(arguments, interspersed=False).operands
    if len(operands) > 1:
        signals = {signal.upper().replace("0", "EXIT") for signal in operands[1:]}
        shell.traps = shell.traps | dict.fromkeys(signals, operands[0].removeprefix("-"))
    return True


def _exec(shell: Shell, arguments: list[str]) -> Status:
    if command := parse_options(arguments, valued="-a", interspersed=False).operands:
        run(shell, command)
        raise Leave("exit")
    return True


def _leave(shell: Shell, arguments: list[str]) -> Status:
    keyword, given = arguments[0], arguments[-1]
    if keyword in ("exit", "return"):
        raise Leave(keyword, int(given[:9]) if given.isdecimal() else None)
    if shell.rounds:  # Outside a loop, `break` and `continue` do nothing.
        raise Leave(keyword, min(number_in(given, 1) or 1, len(shell.rounds)))
    return True


def _test(shell: Shell, arguments: list[str]) -> Status:
    shell.analysis.decisions += 1
    name, *words = arguments
    if name == "[":
        words = words[:-1]
    return decide(shell, words, with_patterns=name == "[[")


def _let(shell: Shell, arguments: list[str]) -> Status:
    shell.analysis.decisions += 1
    value = calculate(shell, ",".join(arguments[1:]))
    return None if value == UNKNOWN else value != "0"


BUILTINS: dict[str, Model] = {
    "cd": _cd,
    "pushd": _pushd,
    "popd": _popd,
    "set": _set,
    "shopt": _shopt,
    "shift": _shift,
    "read": _read,
    "alias": _alias,
    "eval": _eval,
    "trap": _trap,
    "exec": _exec,
    "let": _let,
    "getopts": _getopts,
    "unset": _unset,
    **dict.fromkeys(("mapfile", "readarray"), _mapfile),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(("test", "[", "[["), _test),
    **dict.fromkeys(("true", ":", "false"), lambda _, arguments: arguments[0] != "false"),
}


def decide(shell: Shell, words: list[str], with_patterns: bool) -> Status:
    shell.analysis.step()
    depths = list(accumulate({"(": 1, ")": -1}.get(word, 0) for word in words))
    for sign, combine in (("||", either), ("-o", either), ("&&", both), ("-a", both)):
        for cut in range(1, len(words) - 1):
            if words[cut] == sign and not depths[cut]:
                before, after = words[:cut], words[cut + 1 :]
                return combine(decide(shell, before, with_patterns), decide(shell, after, with_patterns))
    match words:
        case ["!", *rest] if rest:
            return negation(decide(shell, rest, with_patterns))
        case ["(", *inner, ")"]:
            return decide(shell, inner, with_patterns)
        case [left, operator, right]:
            return _compare(left, operator, right, with_patterns)
        case [operator, operand]:
            return _examine(shell, operator, operand)
        case [_] | []:
            return _examine(shell, "-n", first_of(words))
    return None


def _examine(shell: Shell, operator: str, operand: str) -> Status:
    if operator == "-v":
        values = shell.values(operand)
        return None if UNKNOWN in values else bool(values)
    if operator in ("-n", "-z"):
        if operand and not operand.strip(UNKNOWN + SOME):
            return None
        return bool(operand) == (operator == "-n")
    if not operand:
        return False
    if operator == "-d" and "cd " in shell.analysis.text and shell.lacks_folder(operand):
        return False  # so that it agrees with the `cd` that it guards
    # A file may yet appear or vanish. One that a loop has just listed is there.
    if operator in ("-e", "-f") and operand.endswith(FILES):
        return True
    if operator in ("-e", "-f", "-s") and not shell.remote and is_irreplaceable(file := shell.locate(operand)):
        return file not in shell.analysis.deleted or None  # as in `[ -f .env ] || cp .env.example .env`
    if operator == "-e" and shell.rounds and not shell.remote:
        return operand.endswith(ENTRIES) or os.path.exists(shell.absolute(operand)) or None
    return None


def _compare(left: str, operator: str, right: str, with_patterns: bool) -> Status:
    if is_vague(left + right):
        return None
    if operator in ("=", "==", "!="):
        is_equal = matches(left, right) if with_patterns else left == right
        return is_equal != (operator == "!=")
    if operator in _NUMBER_TESTS and left.isdecimal() and right.isdecimal() and len(left + right) < 20:
        return bool(_NUMBER_TESTS[operator](int(left), int(right)))
    return None
