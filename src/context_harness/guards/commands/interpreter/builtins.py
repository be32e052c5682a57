"""The builtins: those that change the shell or its flow, and the tests that the text alone settles."""

import os
import posixpath
import re
from functools import reduce
from operator import eq, ge, gt, le, lt, ne

from context_harness.guards.commands.analysis import ENTRIES, FILES, SOME, UNKNOWN, WORD_COST, is_vague
from context_harness.guards.commands.interpreter import Leave, Model, Shell, Status, both, either, negation
from context_harness.guards.commands.interpreter.follow import follow_text, run
from context_harness.shell import parse_options, without_first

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
    return True if not shell.remote and (os.path.isdir(place) or place in shell.analysis.folders) else None


def _cd(shell: Shell, arguments: list[str]) -> Status:
    target = next(iter(parse_options(arguments).operands), shell.value("HOME"))
    return change_folder(shell, shell.value("OLDPWD", UNKNOWN) if target == "-" else target)


def _pushd(shell: Shell, arguments: list[str]) -> Status:
    stack, target = shell.pushed, arguments[-1]
    if len(arguments) == 1:
        target = stack[-1] if stack else "."
        stack = stack[:-1]
    shell.pushed = (*stack, shell.cwd)
    return change_folder(shell, UNKNOWN if target[:1] in ("+", "-") else target)


def _popd(shell: Shell, arguments: list[str]) -> Status:
    stack, shell.pushed = shell.pushed, shell.pushed[:-1]
    return change_folder(shell, stack[-1]) if stack else None


def set_options(shell: Shell, arguments: list[str]) -> list[str]:
    """Apply the leading options of `set` or of a shell's command line, and return the rest."""
    rest = arguments[::-1]
    while rest and rest[-1][:1] in ("-", "+") and rest[-1] not in ("-", "--"):
        flag = rest.pop()
        names = {flag} if flag.startswith("--") else {_OPTION_LETTERS.get(letter, letter) for letter in flag[1:]}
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
    count = int(arguments[-1][:9]) if arguments[-1].isdecimal() else 1
    shell.arguments = [shell.arguments[0], *shell.arguments[1 + count :]]


def _unset(shell: Shell, arguments: list[str]) -> Status:
    for name in arguments[1:]:
        if arguments[0] == "unalias":
            shell.aliases.pop(name, None)
        elif "-f" in arguments:
            shell.functions.pop(name, None)
        else:
            shell.assign(name)
    return True


def _read(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, valued="-a -d -n -N -p -t -u")
    names = options.operands or ["REPLY"]
    delimiter = options.value("-d", default="\n")[:1] or "\0"
    shell.analysis.step(len(shell.stdin.text))
    line, ended, shell.stdin.text = shell.stdin.text.partition(delimiter)
    if options.has("-p", "-u") and not line:
        line = UNKNOWN
    separators = shell.value("IFS") if shell.variables.get("IFS") else " \t\n"
    limit = 0 if options.has("-a") else len(names) - 1
    values = [line.strip(separators)]
    if separators and (limit or options.has("-a")):
        values = re.split(f"[{re.escape(separators)}]+", values[0], maxsplit=limit)
    if options.has("-a"):
        shell.assign(options.value("-a"), *values)
    missing = UNKNOWN if UNKNOWN in line else ""
    for place, name in enumerate(names):
        shell.assign(name, values[place] if place < len(values) else missing)
    return None if UNKNOWN in line else bool(ended)


def _mapfile(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, valued="-d -n -O -s -u -C -c")
    lines = shell.stdin.drain().replace("\0", "\n").splitlines()
    shell.assign(next(iter(options.operands), "MAPFILE"), *lines)
    return True


def _getopts(shell: Shell, arguments: list[str]) -> None:
    shell.assign("".join(arguments[2:3]), UNKNOWN)


def _alias(shell: Shell, arguments: list[str]) -> Status:
    shell.aliases.update(argument.partition("=")[::2] for argument in arguments[1:] if "=" in argument)
    return True


def _eval(shell: Shell, arguments: list[str]) -> Status:
    text = " ".join(without_first(arguments[1:], "--"))
    if UNKNOWN in text:
        shell.knows_environment = False
    return follow_text(shell, text)


def _source(shell: Shell, arguments: list[str]) -> None:
    text = shell.read_file(arguments[1]) if len(arguments) > 1 else ""
    if UNKNOWN in text:
        shell.knows_environment = False
    if text != UNKNOWN or arguments[1].startswith("/dev/"):
        try:
            follow_text(shell, text)
        except Leave as leave:
            if leave.keyword != "return":
                raise


def _trap(shell: Shell, arguments: list[str]) -> Status:
    operands = parse_options(arguments, interspersed=False).operands
    if len(operands) > 1:
        signals = {signal.upper().replace("0", "EXIT") for signal in operands[1:]}
        shell.traps = {**shell.traps, **dict.fromkeys(signals, "" if operands[0] == "-" else operands[0])}
    return True


def _exec(shell: Shell, arguments: list[str]) -> Status:
    if command := parse_options(arguments, valued="-a", interspersed=False).operands:
        run(shell, command)
        raise Leave("exit")
    return True


def _leave(shell: Shell, arguments: list[str]) -> Status:
    number = int(arguments[-1][:9]) if arguments[-1].isdecimal() else None
    if arguments[0] in ("break", "continue") and not (number := min(number or 1, len(shell.rounds))):
        return True
    raise Leave(arguments[0], number)


def _test(shell: Shell, arguments: list[str]) -> Status:
    shell.analysis.decisions += 1
    return decide(shell, arguments[1:-1] if arguments[0] == "[" else arguments[1:], arguments[0] == "[[")


def _let(shell: Shell, arguments: list[str]) -> Status:
    from context_harness.guards.commands.interpreter.expansion import calculate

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
    **dict.fromkeys(("unset", "unalias"), _unset),
    **dict.fromkeys(("mapfile", "readarray"), _mapfile),
    **dict.fromkeys(("source", "."), _source),
    **dict.fromkeys(("exit", "return", "break", "continue"), _leave),
    **dict.fromkeys(("test", "[", "[["), _test),
    **dict.fromkeys(("true", ":", "false"), lambda _, arguments: arguments[0] != "false"),
}


def decide(shell: Shell, words: list[str], with_patterns: bool) -> Status:
    shell.analysis.step(WORD_COST * len(words))
    for signs, combine in ((("||", "-o"), either), (("&&", "-a"), both)):
        if len(words) > 2 and len(terms := _split(words, signs)) > 1:
            return reduce(combine, (decide(shell, term, with_patterns) for term in terms))
    match words:
        case [left, operator, right] if left not in ("!", "("):
            return None if is_vague(left + right) else _compare(shell, left, operator, right, with_patterns)
        case ["!", *rest] if rest:
            return negation(decide(shell, rest, with_patterns))
        case ["(", *inner, ")"]:
            return decide(shell, inner, with_patterns)
        case [operator, operand]:
            return _examine(shell, operator, operand)
        case [text]:
            return _examine(shell, "-n", text)
    return None if words else False


def _split(words: list[str], signs: tuple[str, ...]) -> list[list[str]]:
    terms: list[list[str]] = [[]]
    depth = 0
    for place, word in enumerate(words, 1):
        depth += {"(": 1, ")": -1}.get(word, 0)
        if word in signs and not depth and terms[-1] and place < len(words) and words[place - 2] not in ("=", "!="):
            terms.append([])
        else:
            terms[-1].append(word)
    return terms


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
    listed = operator == "-e" and shell.rounds and not shell.remote
    return True if listed and (operand.endswith(ENTRIES) or os.path.exists(shell.absolute(operand))) else None


def _compare(shell: Shell, left: str, operator: str, right: str, with_patterns: bool) -> Status:
    if operator in ("=", "==", "!="):
        from context_harness.guards.commands.interpreter.expansion import matches

        return (matches(left, right) if with_patterns else left == right) != (operator == "!=")
    if operator == "=~":
        shell.assign("BASH_REMATCH", UNKNOWN)
    if operator in _NUMBER_TESTS and left.isdecimal() and right.isdecimal() and len(left + right) < 20:
        return bool(_NUMBER_TESTS[operator](int(left), int(right)))
    return None
