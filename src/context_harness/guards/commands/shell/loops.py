"""Follow a loop for as many rounds as can show something new."""

from context_harness.guards.commands.inquiry import UNKNOWN, is_vague
from context_harness.guards.commands.rules.fork_bombs import check_endless_loop
from context_harness.guards.commands.shell.follow import aside, expander, follow
from context_harness.guards.commands.shell.state import Leave, Shell
from context_harness.guards.commands.shell.syntax import Loop, Script

_MAX_ITEMS = 100
_MAX_COUNTED = 20  # rounds in which only variables change


def follow_loop(shell: Shell, loop: Loop) -> None:
    before = dict(shell.variables)
    if (_for if loop.keyword == "for" else _while)(shell, loop):
        return
    changed = (name for name, values in shell.variables.items() if values != before.get(name) and name != "_")
    counters = [name for name in changed if "".join(shell.variables[name]).isdecimal()]
    for name in counters:  # They may have gone further.
        shell.assign(name, UNKNOWN)
    if counters:  # The body may hold something for a later round, as on giving up after five tries.
        try:
            _round(aside(shell), loop.body)
        except Leave:
            pass


def _for(shell: Shell, loop: Loop) -> bool:
    """Like `_while`, this tells whether it followed every round that there would be."""
    items = shell.arguments[1:] if loop.words is None else expander(shell).arguments(loop.words)
    if len(items) > _MAX_ITEMS:
        items = [*items[: _MAX_ITEMS - 1], UNKNOWN]
    for item in items:
        shell.assign(loop.name, item)
        if not _round(shell, loop.body):
            break
    return not any(map(is_vague, items))


def _while(shell: Shell, loop: Loop) -> bool:
    is_exact = not is_vague(shell.stdin.text)
    for number in range(_MAX_ITEMS):
        shell.inquiry.step(16 * len(shell.variables))
        left, variables = _input_left(shell), dict(shell.variables)
        status = follow(shell, loop.condition)
        if status is (loop.keyword == "until") or not _round(shell, loop.body):
            return is_exact
        follow(shell, loop.step)
        if left != _input_left(shell):
            continue
        if status is None or number >= _MAX_COUNTED:
            break
        if variables == shell.variables:
            check_endless_loop(loop.body)
            break
    return False


def _input_left(shell: Shell) -> tuple[int, int]:
    return len(shell.stdin.text), len(shell.arguments)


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
