"""Follow one simple command: assignments, then an alias, a function, a builtin or a program."""
# ruff: noqa: SIM905

import re
from itertools import pairwise

from context_harness.guards.commands.analysis import UNKNOWN, ForkBomb
from context_harness.guards.commands.interpreter import Leave, RunningFunction, Shell, Status
from context_harness.guards.commands.interpreter.expansion import joined
from context_harness.guards.commands.interpreter.follow import expander, follow_command, follow_text
from context_harness.guards.commands.interpreter.syntax import Elements, PlainText, Word
from context_harness.shell import program_name, without_first

_ASSIGNMENT = r"([A-Za-z_]\w*)(?:\[([^]]*)\])?(\+?)="
_DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
_MAX_RECURSION = 8
# The keys of `builtins.BUILTINS`, so that a command without one need not load them.
BUILTIN_NAMES = frozenset(
    "cd pushd popd set shopt shift read alias eval trap exec let getopts unset unalias mapfile readarray source . "
    "exit return break continue test [ [[ true : false".split()
)
Saved = dict[str, list[str] | None]


def follow_simple(shell: Shell, words: list[Word]) -> Status:
    count = next((place for place, word in enumerate(words) if not _assignment(word)), len(words))
    assignments, words = words[:count], words[count:]
    if not words:
        for word in assignments:
            _assign(shell, word)
        return True if all(isinstance(part, PlainText) for word in assignments for part in word) else None
    if _spelling(words[0]) in _DECLARATIONS:
        return _declare(shell, _spelling(words[0]), words[1:])
    if _spelling(words[0]) in shell.aliases:
        return _alias(shell, _spelling(words[0]), words[1:])

    arguments = _arguments(shell, words)
    saved: Saved = {}
    exported = set(shell.exported) if assignments else None
    try:
        for word in assignments:
            shell.exported.add(_assign(shell, word, saved))
        return _dispatch(shell, arguments) if arguments else None
    finally:
        _restore(shell, saved)
        shell.variables["_"] = arguments[-1:]
        if exported is not None:
            shell.exported = exported


def _arguments(shell: Shell, words: list[Word]) -> list[str]:
    expand = expander(shell)
    if _spelling(words[0]) == "[[":
        after = {"=": expand.pattern, "==": expand.pattern, "!=": expand.pattern}
        return ["[[", *(after.get(_spelling(before), expand.text)(word) for before, word in pairwise(words))]
    fields = [field for word in words for field in expand.fields(word)]
    if not fields:
        return []
    first = expand.paths(fields[0]) or [""]
    if first[0] in BUILTIN_NAMES or first[0] in shell.functions or shell.model_of(program_name(first[0])):
        return first + [path for field in fields[1:] for path in expand.paths(field)]
    return [joined(field) for field in fields]


def _dispatch(shell: Shell, arguments: list[str]) -> Status:
    if arguments[0] in shell.functions:
        return _call(shell, arguments)
    if arguments[0] in ("command", "builtin") and not {"-v", "-V"} & set(arguments[1:2]):
        arguments = without_first(arguments[1:], "-p", "--") or [":"]
    if arguments[0] in BUILTIN_NAMES:
        from context_harness.guards.commands.interpreter.builtins import BUILTINS

        return BUILTINS[arguments[0]](shell, arguments)
    return run(shell, arguments)


def run(shell: Shell, arguments: list[str]) -> Status:
    """Judge one program with its arguments, and note what it would print."""
    if not arguments:
        return None
    name = program_name(arguments[0])
    if "/" in arguments[0] and shell.analysis.files and (script := shell.read_file(arguments[0])) != UNKNOWN:
        interpreter = script.partition("\n")[0][2:].split() if script.startswith("#!") else []
        return run(shell, [*(interpreter or ["sh"]), *arguments])
    if model := shell.model_of(name):
        return model(shell, [name, *arguments[1:]])
    if UNKNOWN in name:
        shell.analysis.unchecked("what it runs is known only once it runs")
    shell.run_unknown()
    return None


def _call(shell: Shell, arguments: list[str]) -> Status:
    name = arguments[0]
    if running := [call for call in shell.calls if call.name == name]:
        _check_recursion(shell, running[-1])
        if arguments[1:] == shell.arguments[1:] or len(running) > _MAX_RECURSION or len(running[-1].self_calls) > 1:
            return None
    outer = shell.arguments, shell.locals, shell.calls
    shell.arguments = [shell.arguments[0], *arguments[1:]]
    shell.locals = {}
    shell.calls = (*shell.calls, RunningFunction(name, shell))
    doubts = shell.analysis.doubts
    try:
        status = follow_command(shell, shell.functions[name])
    except Leave as leave:
        if leave.keyword == "exit":
            raise
        status = leave.number == 0 if leave.keyword == "return" and leave.number is not None else None
    finally:
        _restore(shell, shell.locals)
        shell.arguments, shell.locals, shell.calls = outer
    return status if shell.analysis.doubts == doubts else None  # It may have returned earlier.


def _check_recursion(shell: Shell, call: RunningFunction) -> None:
    """A function calls itself. Twice, unconditionally and in parallel, it doubles for ever."""
    if shell.analysis.decisions == call.decisions:
        call.self_calls.append(shell.forks > call.forks)
        if len(call.self_calls) > 1 and any(call.self_calls):
            raise ForkBomb


def _alias(shell: Shell, name: str, words: list[Word]) -> Status:
    text, outer = shell.aliases.pop(name), shell.arguments
    shell.arguments = [outer[0], *expander(shell).arguments(words)]
    try:
        return follow_text(shell, f'{text} "$@"' if words else text)
    finally:
        shell.aliases[name], shell.arguments = text, outer


def _declare(shell: Shell, keyword: str, words: list[Word]) -> Status:
    flags = "".join(_spelling(word) for word in words if _spelling(word).startswith("-"))
    saved = shell.locals if shell.calls and keyword not in ("export", "readonly") and "g" not in flags else None
    for word in words:
        texts = [] if _assignment(word) else expander(shell).arguments([word])
        expanded: list[Word] = [[PlainText(text, False)] for text in texts]
        for each in expanded or [word]:
            name = _assign(shell, each, saved) if _assignment(each) else _spelling(each)
            if UNKNOWN in name:
                shell.knows_environment = False
            elif "n" in flags and name in shell.variables:  # a reference to another variable
                shell.assign(name, *shell.values(shell.value(name)))
            if keyword == "export" or "x" in flags:
                shell.exported.add(name)
    return True


def _spelling(word: Word) -> str:
    """Return a word that is only plain text; for any other, an empty string."""
    return word[0].text if len(word) == 1 and isinstance(word[0], PlainText) and not word[0].quoted else ""


def _assignment(word: Word) -> re.Match[str] | None:
    first = word[0] if word else None
    if isinstance(first, PlainText) and not first.quoted and "=" in first.text:
        return re.match(_ASSIGNMENT, first.text)
    return None


def _assign(shell: Shell, word: Word, saved: Saved | None = None) -> str:
    """Carry out an assignment and return its name. With `saved`, keep the old value there."""
    match = _assignment(word)
    assert match
    name, index, appends = match.groups()
    if saved is not None:
        saved.setdefault(name, shell.variables.get(name))
    before = shell.values(name)
    if isinstance(elements := word[-1], Elements):
        items = [_element(shell, name, item) for item in expander(shell).arguments(elements.words)]
        shell.assign(name, *(before if appends else []), *items)
        return name
    value = expander(shell).text([PlainText(match.string[match.end() :], False), *word[1:]])
    is_key = index and not (index.isdecimal() and len(index) < 4)  # It is kept as the next item, like a far place.
    place = len(before) if is_key else int(index or 0)
    values = [*before, *[""] * (place + 1 - len(before))]
    values[place] = values[place] + value if appends else value
    shell.assign(name, *values)
    if index:
        shell.assign(f"{name}[{index}]", values[place])
    return name


def _element(shell: Shell, name: str, item: str) -> str:
    """Return an array's item. One written `[key]=value` is also kept as the variable `name[key]`."""
    if not (item.startswith("[") and "]=" in item):
        return item
    key, _, value = item.partition("]=")
    shell.assign(f"{name}{key}]", value)
    return value


def _restore(shell: Shell, saved: Saved) -> None:
    for name, values in saved.items():
        if values is None:
            shell.variables.pop(name, None)
        else:
            shell.variables[name] = values
