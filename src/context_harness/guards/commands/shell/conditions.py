"""`test`, `[` and `[[`: decide what the text alone settles."""

import os
from functools import reduce

from context_harness.guards.commands.inquiry import ENTRIES, FILES, SOME, UNKNOWN, is_vague
from context_harness.guards.commands.shell.globs import matches
from context_harness.guards.commands.shell.regexes import MAX_SUBJECT, compiled
from context_harness.guards.commands.shell.state import Shell, Status, both, either, negation

_ORDERS = ("-eq -le -ge", "-ne -gt -ge", "-ne -lt -le")  # what holds if the left is equal, greater or less


def decide(shell: Shell, words: list[str], with_patterns: bool) -> Status:
    shell.inquiry.step(64 * len(words))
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
        depth += (word == "(") - (word == ")")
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
        return bool(operand) == (operator == "-n") if operand.strip(UNKNOWN + SOME) or not operand else None
    if not operand:
        return False
    if operator == "-d" and "cd " in shell.inquiry.text and shell.lacks_folder(operand):
        return False  # so that it agrees with the `cd` that it guards
    # A file may yet appear or vanish. One that a loop has just listed is there.
    if operator in ("-e", "-f") and operand.endswith(FILES):
        return True
    listed = operator == "-e" and shell.rounds and not shell.remote
    return True if listed and (operand.endswith(ENTRIES) or os.path.exists(shell.absolute(operand))) else None


def _compare(shell: Shell, left: str, operator: str, right: str, with_patterns: bool) -> Status:
    if operator in ("=", "==", "!="):
        return (matches(left, right) if with_patterns else left == right) != (operator == "!=")
    if operator == "=~":
        return _match(shell, left, right)
    if operator in " ".join(_ORDERS).split() and left.isdecimal() and right.isdecimal() and len(left + right) < 20:
        return operator in _ORDERS[(int(left) > int(right)) - (int(left) < int(right))].split()
    return None


def _match(shell: Shell, subject: str, pattern: str) -> Status:
    shell.inquiry.step(256 * len(subject))
    if len(subject) > MAX_SUBJECT or not (regex := compiled(pattern)):
        shell.assign("BASH_REMATCH", UNKNOWN)
        return None
    found = regex.search(subject)
    shell.assign("BASH_REMATCH", *([found[0], *found.groups("")] if found else []))
    return bool(found)
