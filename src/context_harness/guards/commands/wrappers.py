"""Programs that run another command on this machine."""

import shlex

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.options import Options, parse_options
from context_harness.guards.commands.programs import run, run_unknown
from context_harness.guards.commands.shell.builtins import change_folder, set_options
from context_harness.guards.commands.shell.follow import follow_process
from context_harness.guards.commands.shell.state import Input, Shell, Status

_VALUED = {
    "sudo": "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir",
    "doas": "-u -C",
    "pkexec": "--user",
    "env": "-u -C -S -P --unset --chdir --split-string",
    "nice": "-n --adjustment",
    "ionice": "-c -n --class --classdata",
    "timeout": "-s -k --signal --kill-after",
    "time": "-f -o --format --output",
    "stdbuf": "-i -o -e",
    "caffeinate": "-t -w",
    "strace": "-e -o -p -s",
    "flock": "-w -E --timeout",
    "npx": "-p --package",
    "sshpass": "-p -f -d -P",
    "systemd-run": "-u -p -E -M --unit --property --setenv --uid --gid --slice",
    "xvfb-run": "-n -s -f -e",
    "watch": "-n --interval",
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "parallel": "-a -d -I -j -n --jobs",
}
_OWN_OPERAND = ("timeout", "taskset", "chrt", "flock", "chroot")  # a duration, mask, priority or path comes first
_RUNNER_VALUED = "-n -p -e -C --name --python --with --project --directory --dir --filter --extra --group"
_MAX_RUNS = 100


def prefix(shell: Shell, arguments: list[str]) -> Status:
    """`sudo -u root COMMAND`, `env A=1 COMMAND`, `timeout 5 COMMAND` and their like."""
    name = arguments[0]
    options = parse_options(arguments, _VALUED.get(name, ""), interspersed=False)
    command, child = options.operands[name in _OWN_OPERAND :], shell.spawn()
    if (name == "command" and options.has("-v", "-V")) or (name == "sudo" and options.has("-l", "--list", "-e")):
        return run(child, ["which", *command])
    if name == "chroot" and options.operands[:1] != ["/"]:
        run_unknown(shell)
        return None
    if name == "env":
        command = [*split_words(options.value("-S", "--split-string")), *command[command[:1] == ["-"] :]]
        for variable in options.values("-u", "--unset"):
            child.assign(variable)
    if name in ("env", "sudo") and (folder := options.value("-C" if name == "env" else "-D", "--chdir")):
        change_folder(child, folder)
    while command and "=" in command[0]:
        if not (variable := command[0].partition("=")[0]).isidentifier():
            break
        child.export(variable, command.pop(0).partition("=")[2])
    if name == "watch" or (name == "flock" and command[:1] in (["-c"], ["--command"])):
        return follow_process(child, " ".join(command[name == "flock" :]))
    if name == "sudo" and not command and options.has("-s", "-i"):
        command = ["sh"]
    return run(child, command[1:] if name == "rtk" and command[:1] == ["proxy"] else command)


def runner(shell: Shell, arguments: list[str]) -> Status:
    """`harness-cli run -- COMMAND`, `uv run COMMAND`, `pnpm exec COMMAND` and their like."""
    name = arguments[0]
    verbs = ("exec", "dlx", "x") if name in ("npm", "pnpm", "yarn", "bundle", "direnv", "mise") else ("run",)
    run_unknown(shell)
    before = parse_options(arguments, _RUNNER_VALUED, interspersed=False)
    if "".join(before.operands[:1]) not in verbs:
        return None
    after, child = parse_options(before.operands, _RUNNER_VALUED, interspersed=False), shell.spawn()
    command = after.operands[name == "direnv" :]
    if name == "mise" and "--" in command:  # Tools' versions come first.
        command = command[command.index("--") + 1 :]
    if folder := after.value("--directory") or before.value("-C", "--dir", "--directory"):
        change_folder(child, folder)
    elif before.has("--filter", "-r", "--recursive"):
        child.cwd = UNKNOWN
    child.knows_environment &= name not in ("direnv", "mise")
    return follow_process(child, command[0]) if name == "harness-cli" and len(command) == 1 else run(child, command)


def posix_shell(shell: Shell, arguments: list[str]) -> Status:
    child = shell.spawn()
    operands = set_options(child, arguments[1:])
    operands = operands[operands[:1] in (["-"], ["--"]) :]
    if child.options & {"noexec", "--version", "--help"}:
        return None
    if child.options & {"c", "--command"}:
        text, child.arguments = "".join(operands[:1]), operands[1:] or arguments[:1]
    elif "s" in child.options or not operands:
        text, child.arguments = child.stdin.drain(), [arguments[0], *operands]
    else:
        text, child.arguments = child.read_file(operands[0]), operands
        if text == UNKNOWN and not operands[0].startswith("/dev/"):  # A script on disk is a program like any other.
            run_unknown(shell)
            return None
    return follow_process(child, text)


def command_option(shell: Shell, arguments: list[str]) -> Status:
    """`su -c TEXT` and its like."""
    options = parse_options(arguments, "-c -s -u -g --command --shell --run")
    if options.has("-u"):
        return run(shell.spawn(), options.operands)
    return follow_process(shell.spawn(), options.value("-c", "--command", "--run") or shell.stdin.drain())


def xargs(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, _VALUED[arguments[0]], interspersed=False)
    command, parallel = options.operands or ["echo"], arguments[0] == "parallel"
    marker = options.value("-I", "-J", "--replace") or ("{}" if parallel or options.has("-i", "--replace") else "")
    if ":::" in command:
        command, items = command[: command.index(":::")], command[command.index(":::") + 1 :]
    else:
        items = _items(shell.read_file(options.value("-a", "--arg-file", default="-")), options, bool(marker))
    child = shell.spawn()
    child.stdin = Input()
    child.start_round()
    if parallel:
        template = " ".join(command)
        for item in items[:_MAX_RUNS]:
            follow_process(
                child.fork(),
                (template if marker in template else f"{template} {marker}").replace(marker, shlex.quote(item)),
            )
    elif marker or options.value("-n", "--max-args") == "1":
        for item in items[:_MAX_RUNS]:
            run(child, [word.replace(marker, item) for word in command] if marker else [*command, item])
    else:
        run(child, command + items)
    return None


def _items(text: str, options: Options, by_line: bool) -> list[str]:
    delimiter = options.value("-d", "--delimiter").replace("\\n", "\n")
    if delimiter := "\0" if options.has("-0", "--null") else delimiter or ("\n" if by_line else ""):
        return [item for item in text.split(delimiter) if item]
    return split_words(text)


def split_words(text: str) -> list[str]:
    try:
        return shlex.split(text) if len(text) < 10_000 else text.split()
    except ValueError:
        return text.split()
