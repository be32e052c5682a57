"""Programs that run a command in a terminal of their own."""

from itertools import groupby

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.programs import run, run_unknown
from context_harness.guards.commands.shell.builtins import change_folder
from context_harness.guards.commands.shell.follow import follow_process
from context_harness.guards.commands.shell.state import Shell, Status

_STARTING = "new new-session neww new-window splitw split-window respawnp respawn-pane run run-shell"
_ENTER = ("Enter", "C-m", "KPEnter")


def tmux(shell: Shell, arguments: list[str]) -> Status:
    """`tmux new -d COMMAND`, `tmux send-keys COMMAND Enter` and their like, with `\\;` between several."""
    run_unknown(shell)
    words = parse_options(arguments, "-c -f -L -S -T", interspersed=False).operands
    for _, group in groupby(words, ";".__eq__):
        command = list(group)
        if command[0] in _STARTING.split():
            _start(shell.spawn(), command)
        elif command[0] in ("send", "send-keys"):
            _type(shell.spawn(), command)
    return None


def screen(shell: Shell, arguments: list[str]) -> Status:
    """`screen -dmS NAME COMMAND`."""
    run_unknown(shell)
    options = parse_options(arguments, "-c -e -h -p -s -S -t -T", interspersed=False)
    return None if options.has("-X", "-r", "-x") else run(shell.spawn(), options.operands)


def _start(shell: Shell, command: list[str]) -> None:
    options = parse_options(command, "-c -e -F -l -n -p -s -t -x -y", interspersed=False)
    if options.has("-c"):
        change_folder(shell, options.value("-c"))
    if len(options.operands) == 1:
        follow_process(shell, options.operands[0])
    else:
        run(shell, options.operands)


def _type(shell: Shell, command: list[str]) -> None:
    """Keys go to a shell that is already running, in a folder that only it knows."""
    keys = parse_options(command, "-c -N -t", interspersed=False).operands
    typed = "".join("\n" if key in _ENTER else " " if key == "Space" else key for key in keys)
    shell.cwd, shell.knows_environment = UNKNOWN, False
    follow_process(shell, typed.rpartition("\n")[0])
