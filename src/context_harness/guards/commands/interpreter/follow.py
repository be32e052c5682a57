"""Follow a script down to each command. Where a condition cannot be told, every branch is judged."""
# ruff: noqa: SIM905

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise

from context_harness.guards.commands.analysis import UNKNOWN, is_vague, matches
from context_harness.guards.commands.interpreter import Input, Leave, RunningFunction, Shell, Status, negation, parser
from context_harness.guards.commands.interpreter.expansion import arguments_of, fields_of, paths_of, pattern_of, text_of
from context_harness.guards.commands.interpreter.parser import Command, Group, LoopForm, Parser, Script, Simple, Word
from context_harness.shell import first_of, program_name, without_first

_MAX_ITEMS = 100
_MAX_COUNTED = 20  # rounds in which only variables change
_ASSIGNMENT = r"([A-Za-z_]\w*)(?:\[([^]]*)\])?(\+?)="
_DECLARATIONS = ("export", "local", "declare", "typeset", "readonly")
_MAX_RECURSION = 8
# The keys of `builtins.BUILTINS`, so that a command without one need not load them.
BUILTIN_NAMES = frozenset(
    "cd pushd popd set shopt shift read alias eval trap exec let getopts unset mapfile readarray source . "
    "exit return break continue test [ [[ true : false".split()
)
Saved = dict[str, list[str] | None]


def follow_text(shell: Shell, text: str) -> Status:
    """Follow source text in this very shell, as `eval` does."""
    return follow(shell, Parser(text, shell.analysis).commands())


def follow_process(shell: Shell, text: str) -> Status:
    """Follow source text as the whole life of a shell."""
    return _until_exit(shell, Parser(text, shell.analysis).commands(), is_main=True)


def capture(shell: Shell, script: Script) -> str:
    """Follow a script in a subshell, and return its output."""
    child = shell.fork(captured=True)
    _until_exit(child, script)
    return "".join(child.output)


def _until_exit(shell: Shell, script: Iterable[Command], is_main: bool = False) -> Status:
    """Follow a script and then its traps, any of which may fire."""
    shell.traps, status = {}, None
    with suppress(Leave):
        status = follow(shell, script, is_main)
    for action in dict.fromkeys(shell.traps.values()):
        follow_process(shell.fork(), action)
    return status


def follow(shell: Shell, script: Iterable[Command], is_main: bool = False) -> Status:
    """Only in the main script, outside all conditions, is `set -e` sure to end the shell at a command that fails."""
    status: Status = True
    for command in script:
        status = _command(shell, command)
        if _cd_failed(shell):
            status = False
        if is_main and status is False and "errexit" in shell.options and _is_plain(command):
            break
    return status


def _is_plain(command: Command) -> bool:
    """Tell one program, with any redirections, from a group or a list, whose failure `set -e` may let pass."""
    if isinstance(command, Group) and command.redirects:
        command = command.script[0]
    return isinstance(command, Simple)


def _command(shell: Shell, command: Command) -> Status:
    shell.analysis.step()
    match command:
        case Simple(words):
            return _simple(shell, words)
        case Group("{", [inner], [_, *_] as redirects):
            return _redirected(shell, inner, redirects)
        case Group("{", script):
            return follow(shell, script)
        case Group("(", script):
            return _until_exit(shell.fork(), script)
        case Group("!", script):
            return negation(follow(shell, script))
        case Group("|", stages):
            return _pipeline(shell, stages)
        case Group("&&" | "||" as operator, [left, right]):
            return _chain(shell, left, operator, right)
        case Group("&", script):
            job = shell.fork()
            job.forks += 1
            _until_exit(job, script)
            return True
        case parser.Function(name, body):
            shell.functions[name] = body
            return True
        case parser.If(branches):
            _choose(shell, ((follow(shell, condition), body) for condition, body in branches))
        case parser.Case():
            _choose(shell, _case_branches(shell, command))
        case LoopForm():
            _follow_loop(shell, command)
    return None


def _chain(shell: Shell, left: Command, operator: str, right: Command) -> Status:
    runs_after = operator == "&&"  # the status that lets the right side run
    status = _command(shell, left)
    if operator == "||" and _cd_failed(shell):
        status = False
    if status == runs_after:
        return _command(shell, right)
    if status is not None:
        return status
    shell.analysis.decisions += 1
    shell.analysis.doubts += 1
    if shell.rounds and _is_alike_for_all_items(shell, left):
        shell.rounds = (*shell.rounds[:-1], shell.rounds[-1] + 1)  # This doubt does not filter the loop's items.
    with suppress(Leave):  # It may not run, so its `exit` ends nothing else.
        status = _command(shell if runs_after else _scratch_shell(shell), right)
    return None if status == runs_after else status  # `make && true` may still have failed.


def _is_alike_for_all_items(shell: Shell, command: Command) -> bool:
    """Tell whether a command in a loop knows nothing of the item, as `make` in `make && rm -r "$item"`."""
    item, folder = shell.item
    if isinstance(command, Group) and command.operator in ("&&", "||", "!"):
        return all(_is_alike_for_all_items(shell, inner) for inner in command.script)
    if shell.cwd != folder or shell.functions or not isinstance(command, Simple):
        return False
    parts = [part for word in command.words for part in word]
    return all(isinstance(part, str) and not (item and item in parser.unquote(part)) for part in parts)


def _cd_failed(shell: Shell) -> bool:
    """After `cd missing`, what `&&` guards is judged inside that folder, and the rest where the shell stayed."""
    stranded_in, shell.stranded_in = shell.stranded_in, ""
    if stranded_in and "errexit" not in shell.options:
        shell.cwd = stranded_in
        return True
    return False


def _scratch_shell(shell: Shell) -> Shell:
    """Return a shell for the less likely way, such as what follows `||`. It leaves no mark on this one."""
    child = shell.fork()
    child.output = []
    return child


def _pipeline(shell: Shell, stages: Script) -> Status:
    stdin, status = shell.stdin, None
    pipeline = shell.fork()
    pipeline.collect_inputs()
    for command in stages:
        stage = pipeline.fork(captured=True)
        stage.stdin, stage.forks = stdin, shell.forks + 1
        status = _until_exit(stage, [command])
        stdin = Input("".join(stage.output))
    shell.write(stdin.text)
    if status and "pipefail" in shell.options:  # An earlier stage may have failed.
        return None
    return status


def _redirected(shell: Shell, command: Command, redirects: Iterable[parser.Redirect]) -> Status:
    stdin, output, overwritten, inputs = shell.stdin, shell.output, shell.overwritten, shell.inputs
    shell.collect_inputs()
    files = [file for redirect in redirects if (file := _redirect(shell, redirect))]
    if files:
        path, append = files[-1]
        shell.output = []
        shell.overwritten = "" if append else path
    try:
        if command == Simple([]) and shell.stdin is not stdin:  # $(<file)
            shell.write(shell.stdin.text)
        return _command(shell, command)
    finally:
        for path, append in files:
            shell.write_file(path, "".join(shell.output), append)
        shell.stdin, shell.output, shell.overwritten, shell.inputs = stdin, output, overwritten, inputs


def _redirect(shell: Shell, redirect: parser.Redirect) -> tuple[str, bool] | None:
    """Apply a redirection. If it takes standard output, return the file and whether it is appended to."""
    descriptor, operator, word = redirect
    if operator.startswith("<<"):
        shell.stdin = Input(text_of(shell, word))
        if operator == "<<<":
            shell.stdin.text += "\n"
        return None
    target = first_of(arguments_of(shell, word))
    if ">" not in operator:
        shell.note_inputs([target])
        shell.stdin = Input(shell.read_file(target))
        return None
    path, keeps = shell.absolute(target), operator in (">>", "&>>", "<>")
    may_be_guarded = "dev" in path or "Drive" in target or shell.analysis.config.guards.protected
    is_file = target != "/dev/null" and not (operator == ">&" and target.isdecimal())
    if is_file and (may_be_guarded or (not keeps and os.path.isfile(path))):
        run(shell, [">>" if keeps else ">", target])
    if descriptor not in ("", "1") or operator == "<>":
        return None
    return path, keeps


def _choose(shell: Shell, branches: Iterable[tuple[Status, Script]]) -> None:
    """Follow each branch that may be taken, and go on as the first to reach its end left things."""
    outcomes: list[Shell] = []
    doubtful = False
    for taken, body in branches:
        shell.analysis.decisions += 1
        if taken and not doubtful:
            follow(shell, body)
        elif taken is not False:
            shell.analysis.doubts += 1
            doubtful = True
            branch = _scratch_shell(shell) if outcomes else shell.fork()
            with suppress(Leave):  # It may not run, so its `exit` ends nothing else.
                follow(branch, body)
                outcomes.append(branch)
        if taken:
            break
    if outcomes:
        vars(shell).update(vars(outcomes[0]))


def _case_branches(shell: Shell, case: parser.Case) -> Iterable[tuple[Status, Script]]:
    subject = text_of(shell, case.subject)
    for words, body, falls_through in case.branches:
        patterns = [pattern_of(shell, word) for word in words]
        taken = None
        if not is_vague(subject + "".join(patterns)):
            taken = any(matches(subject, pattern) for pattern in patterns)
        if falls_through and taken is not False:
            subject, taken = UNKNOWN, None
        yield taken, body


def _follow_loop(shell: Shell, loop: LoopForm) -> None:
    before = dict(shell.variables)
    followed_all = _for(shell, loop) if loop.keyword == "for" else _while(shell, loop)
    if followed_all:
        return
    changed = (name for name, values in shell.variables.items() if values != before.get(name) and name != "_")
    counters = [name for name in changed if "".join(shell.variables[name]).isdecimal()]
    for name in counters:  # The rounds that were not followed may have raised them.
        shell.assign(name, UNKNOWN)
    if counters:  # The body may hold something for a later round, as on giving up after five tries.
        with suppress(Leave):
            _round(_scratch_shell(shell), loop.body)


def _for(shell: Shell, loop: LoopForm) -> bool:
    """Follow a `for` loop, and tell whether that was every round that it would run."""
    items = arguments_of(shell, *loop.words)
    if len(items) > _MAX_ITEMS:
        items = [*items[: _MAX_ITEMS - 1], UNKNOWN]
    for item in items:
        shell.assign(loop.name, item)
        if not _round(shell, loop.body):
            break
    return not any(map(is_vague, items))


def _while(shell: Shell, loop: LoopForm) -> bool:
    """Follow a `while` or `until` loop, and tell whether that was every round that it would run."""
    is_exact = not is_vague(shell.stdin.text)
    for number in range(_MAX_ITEMS):
        unread, variables = (shell.stdin.text, shell.arguments), dict(shell.variables)
        status = follow(shell, loop.condition)
        if status is (loop.keyword == "until") or not _round(shell, loop.body):
            return is_exact
        if unread != (shell.stdin.text, shell.arguments):
            continue
        if status is None or number >= _MAX_COUNTED:
            break
        if variables == shell.variables:
            waits = any(not isinstance(command, Group) or command.operator != "&" for command in loop.body)
            if loop.body and not waits:  # It has no end, and only starts jobs.
                shell.analysis.refuse_fork_bomb()
            break
    return False


def _round(shell: Shell, body: Script) -> bool:
    """Follow a loop's body once, and tell whether the loop goes on."""
    outer = shell.rounds
    shell.start_round()
    try:
        follow(shell, body)
    except Leave as leave:
        if leave.keyword not in ("break", "continue"):
            raise
        if leave.number and leave.number > 1:
            raise Leave(leave.keyword, leave.number - 1) from None
        return leave.keyword == "continue"
    finally:
        shell.rounds = outer
    return True


def _simple(shell: Shell, words: list[Word]) -> Status:
    count = next((place for place, word in enumerate(words) if not _assignment(word)), len(words))
    assignments, words = words[:count], words[count:]
    if not words:
        for word in assignments:
            _assign(shell, word, {})
        return all(isinstance(part, str) for word in assignments for part in word) or None
    name = _spelling(words[0])
    if name in _DECLARATIONS:
        return _declare(shell, name, words[1:])
    if name in shell.aliases:
        return _alias(shell, name, words[1:])

    arguments = _arguments(shell, words)
    shell.note_inputs(arguments[1:])
    saved: Saved = {}
    newly_exported = {_assign(shell, word, saved) for word in assignments} - shell.exported  # only for this command
    shell.exported |= newly_exported
    try:
        return _dispatch(shell, arguments)
    finally:
        _restore(shell, saved)
        shell.variables["_"] = arguments[-1:]
        shell.exported -= newly_exported


def _spelling(word: Word) -> str:
    """Return a word that is only text, with the marks of its quoting; for any other, an empty string."""
    return word[0] if len(word) == 1 and isinstance(word[0], str) else ""


def _arguments(shell: Shell, words: list[Word]) -> list[str]:
    if _spelling(words[0]) == "[[":
        after = dict.fromkeys(("=", "==", "!="), pattern_of)
        return ["[[", *(after.get(_spelling(before), text_of)(shell, word) for before, word in pairwise(words))]
    fields = [field for word in words for field in fields_of(shell, word)]
    name = first_of(paths_of(shell, first_of(fields)))
    if name in BUILTIN_NAMES or name in shell.functions or shell.model_of(shell.analysis, program_name(name)):
        return [path for field in fields for path in paths_of(shell, field)]
    return [parser.unquote(field) for field in fields]


def _dispatch(shell: Shell, arguments: list[str]) -> Status:
    if not arguments:
        return None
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
        interpreter = []
        if script.startswith("#!"):
            interpreter = script.partition("\n")[0][2:].split()
        return run(shell, (interpreter or ["sh"]) + arguments)
    if model := shell.model_of(shell.analysis, name):
        return model(shell, [name, *arguments[1:]])
    if UNKNOWN in name:
        shell.analysis.unchecked("what it runs is known only once it runs")
    shell.run_unknown()
    return None


def run_text_or_words(shell: Shell, words: list[str]) -> Status:
    """Many programs give a lone word to a shell, and run several as they are."""
    return follow_process(shell, words[0]) if len(words) == 1 else run(shell, words)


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
        status = follow(shell, shell.functions[name])
    except Leave as leave:
        if leave.keyword == "exit":
            raise
        status = None
        if leave.keyword == "return" and leave.number is not None:
            status = leave.number == 0
    finally:
        _restore(shell, shell.locals)
        shell.arguments, shell.locals, shell.calls = outer
    return status if shell.analysis.doubts == doubts else None  # It may have returned earlier.


def _check_recursion(shell: Shell, call: RunningFunction) -> None:
    """A function calls itself. Twice, unconditionally and in parallel, it doubles for ever."""
    if shell.analysis.decisions == call.decisions:
        call.self_calls.append(shell.forks > call.forks)
        if len(call.self_calls) > 1 and any(call.self_calls):
            shell.analysis.refuse_fork_bomb()


def _alias(shell: Shell, name: str, words: list[Word]) -> Status:
    text, outer = shell.aliases.pop(name), shell.arguments
    shell.arguments = [outer[0], *arguments_of(shell, *words)]
    try:
        return follow_text(shell, f'{text} "$@"' if words else text)
    finally:
        shell.aliases[name], shell.arguments = text, outer


def _declare(shell: Shell, keyword: str, words: list[Word]) -> Status:
    flags = "".join(flag for flag in map(_spelling, words) if flag.startswith("-"))
    is_local = shell.calls and keyword not in ("export", "readonly") and "g" not in flags
    saved = shell.locals if is_local else {}
    for word in words:
        expanded = [word]
        if not _assignment(word):  # It may expand to some, as in `export $(cat .env)`.
            expanded = [[text] for text in arguments_of(shell, word)]
        for each in expanded:
            name = _assign(shell, each, saved) if _assignment(each) else _spelling(each)
            if UNKNOWN in name:
                shell.knows_environment = False
            elif "n" in flags and name in shell.variables:  # a reference to another variable
                shell.assign(name, *shell.values(shell.value(name)))
            if keyword == "export" or "x" in flags:
                shell.exported.add(name)
    return True


def _assignment(word: Word) -> re.Match[str] | None:
    text = _spelling(word[:1])
    return re.match(_ASSIGNMENT, text) if "=" in text else None


def _assign(shell: Shell, word: Word, saved: Saved) -> str:
    """Carry out an assignment, keep the old value in `saved`, and return the variable's name."""
    match = _assignment(word)
    assert match
    name, index, appends = match.groups()
    saved.setdefault(name, shell.variables.get(name))
    values = list(shell.values(name))
    if isinstance(elements := word[-1], Simple):
        if not appends:
            values = []
        values += [_element(shell, name, item) for item in arguments_of(shell, *elements.words)]
        shell.assign(name, *values)
        return name
    value = text_of(shell, [match.string[match.end() :], *word[1:]])
    place = len(values)  # A key, or an index that is far off, adds an item at the end.
    if not index or (index.isdecimal() and len(index) < 4):
        place = int(index or 0)
    values += [""] * (place + 1 - len(values))
    if appends:
        value = values[place] + value
    values[place] = value
    shell.assign(name, *values)
    if index:
        shell.assign(f"{name}[{index}]", value)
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
