"""Rule 2, second half: nothing that starts processes without end."""

from context_harness.base.hints import NoReturn
from context_harness.guards.commands.inquiry import Refusal
from context_harness.guards.commands.shell.state import Call, Shell
from context_harness.guards.commands.shell.syntax import Script


def check_recursion(shell: Shell, call: Call) -> None:
    """A function calls itself. Twice, unconditionally and in parallel, it doubles for ever."""
    if shell.inquiry.decisions == call.decisions:
        call.self_calls.append(shell.forks > call.forks)
        if len(call.self_calls) > 1 and any(call.self_calls):
            refuse_fork_bomb()


def check_endless_loop(body: Script) -> None:
    """A loop has no end. If it never waits for anything, its jobs pile up as fast as they can start."""
    if body and all(chain.background for chain in body):
        refuse_fork_bomb()


def refuse_fork_bomb() -> NoReturn:
    raise Refusal(
        "This is a fork bomb: it starts processes without end, until the machine stalls. "
        "Give the recursion or loop a limit."
    )
