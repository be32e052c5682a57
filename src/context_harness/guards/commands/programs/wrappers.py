"""Programs that run another command: here, in a terminal, in a container or on another machine."""

import re
import shlex
from collections.abc import Iterator
from itertools import groupby

from context_harness.guards.commands.analysis import UNKNOWN, is_absolute
from context_harness.guards.commands.interpreter import Input, Shell, Status
from context_harness.guards.commands.interpreter.builtins import change_folder, set_options
from context_harness.guards.commands.interpreter.follow import follow_process, run, run_text_or_words
from context_harness.guards.commands.programs.scripts import run_script, task
from context_harness.shell import Options, first_of, parse_options, split_words, without_first
from context_harness.shell.wrappers import WRAPPERS, Wrapped, Wrapper, split_wrapper

_XARGS_VALUED = {
    "xargs": "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    "parallel": "-a -d -I -j -n --jobs",
}
_MAX_RUNS = 100
_STARTING = "new new-session neww new-window splitw split-window respawnp respawn-pane run run-shell"
_NAMED_KEYS = {"Enter": "\n", "C-m": "\n", "KPEnter": "\n", "Space": " "}
_SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"


def wrapper(shell: Shell, arguments: list[str]) -> Status:
    """`sudo -u root COMMAND`, `env A=1 COMMAND`, `uv run COMMAND` and the rest of the shared table."""
    wrapped = split_wrapper(arguments)
    if not wrapped:
        return _without_verb(shell, arguments)
    if "" not in WRAPPERS[wrapped.name].verbs:  # A tool such as `uv` may also print things and make folders.
        shell.run_unknown()
    name, _, options, command = wrapped
    if WRAPPERS[name].in_container:
        return _in_container(shell, wrapped)
    if name == "chroot" and options.operands != ["/"]:
        shell.run_unknown()
        return None
    child = _wrapped_shell(shell, name, options)
    if (name == "command" and options.has("-v", "-V")) or (name == "sudo" and options.has("-l", "--list", "-e")):
        return run(child, ["which", *command])
    if name == "env":
        command = [*split_words(options.value("-S", "--split-string")), *without_first(command, "-")]
    while assignment := re.fullmatch(r"(?s)(\w+)=(.*)", first_of(command)):
        child.export(*assignment.groups())
        command = command[1:]
    if name in ("flock", "harness-cli"):
        return run_text_or_words(child, without_first(command, "-c", "--command"))
    if name == "watch":
        return follow_process(child, " ".join(command))
    if name == "sudo" and not command and options.has("-s", "-i"):
        command = ["sh"]
    if name in ("npx", "bunx", "pnpx", "pnpm", "yarn", "npm", "uvx") and command:
        command = [command[0].partition("@")[0] or command[0], *command[1:]]  # prisma@latest
    return run(child, command)


def _without_verb(shell: Shell, arguments: list[str]) -> Status:
    """`docker volume rm` is the tool's own command. `yarn prisma` and `sail artisan` run another program after all."""
    from context_harness.guards.commands.rules.data import check_data, knows

    check_data(shell, arguments)
    name = arguments[0]
    valued = WRAPPERS.get(name, Wrapper()).valued
    command = without_first(parse_options(arguments, valued, interspersed=False).operands, "run")
    is_known = command and (knows(command[0]) or command[0] == "rimraf")
    if is_known and name in ("yarn", "pnpm", "sail", "symfony", "ddev"):
        return run(shell.spawn(), command)
    if name in ("npm", "pnpm", "yarn", "mise"):
        task(shell, arguments)
    return None


def _wrapped_shell(shell: Shell, name: str, options: Options) -> Shell:
    """Return the folder and environment that a wrapper gives its command."""
    child = shell.spawn()
    is_tool = "" not in WRAPPERS[name].verbs
    if name == "env":
        for variable in options.values("-u", "--unset"):
            child.assign(variable)
    if name in ("direnv", "mise", "dotenv") or options.has("--env-file"):
        child.knows_environment = False
    if name in ("dotenv", "dotenvx") or options.has("--env-file"):  # Of several files, the first wins.
        child.export("DOTENV_CONFIG_PATH", "".join(options.values("-e", "-f", "--file", "--env-file")[:1]))
    folder = ""
    if name == "sudo":
        folder = options.value("-D", "--chdir")
    elif name == "env" or is_tool:
        folder = options.value("-C", "--chdir", "--directory", "--cwd")
    if folder:
        change_folder(child, folder)
    elif is_tool and options.has("--filter", "-F", "-r", "--recursive", "--workspace"):
        child.cwd = UNKNOWN
    return child


def posix_shell(shell: Shell, arguments: list[str]) -> Status:
    child = shell.spawn()
    operands = without_first(set_options(child, arguments[1:]), "-", "--")
    if child.options & {"noexec", "--version", "--help"}:
        return None
    if child.options & {"c", "--command"}:
        text, child.arguments = first_of(operands), operands[1:] or arguments[:1]
    elif "s" in child.options or not operands:
        text, child.arguments = child.stdin.drain(), [arguments[0], *operands]
        if not text:  # Codex, for one, sends a running shell its text without a hook.
            shell.analysis.unchecked("it starts a shell, and what is typed there later is not shown to us")
    else:
        text, child.arguments = child.read_file(operands[0]), operands
        if text == UNKNOWN and not operands[0].startswith("/dev/"):
            return run_script(shell, operands)
    return follow_process(child, text)


def command_option(shell: Shell, arguments: list[str]) -> Status:
    """`su -c TEXT` and its like."""
    options = parse_options(arguments, "-c -s -u -g --command --shell --run")
    if options.has("-u"):
        return run(shell.spawn(), options.operands)
    return follow_process(shell.spawn(), options.value("-c", "--command", "--run") or shell.stdin.drain())


def xargs(shell: Shell, arguments: list[str]) -> None:
    options = parse_options(arguments, _XARGS_VALUED[arguments[0]], interspersed=False)
    command, parallel = options.operands or ["echo"], arguments[0] == "parallel"
    marker = options.value("-I", "-J", "--replace")
    if not marker and (parallel or options.has("-i", "--replace")):
        marker = "{}"
    if ":::" in command:
        command, items = command[: command.index(":::")], command[command.index(":::") + 1 :]
    else:
        items = _items(shell.read_file(options.value("-a", "--arg-file", default="-")), options, bool(marker))
    child = shell.spawn()
    child.stdin = Input()
    if not marker and options.value("-n", "--max-args") != "1":  # One run gets all the items.
        child.start_round(first_of(items))
        run(child, command + items)
        return
    if not marker or (parallel and marker not in " ".join(command)):
        marker = marker or "\0"
        command = [*command, marker]
    for item in items[:_MAX_RUNS]:
        child.start_round(item)
        if parallel:
            follow_process(child.fork(), " ".join(command).replace(marker, shlex.quote(item)))
        else:
            run(child, [word.replace(marker, item) for word in command])


def _items(text: str, options: Options, by_line: bool) -> list[str]:
    delimiter = options.value("-d", "--delimiter").replace("\\n", "\n")
    if options.has("-0", "--null"):
        delimiter = "\0"
    if delimiter or by_line:
        return [item for item in text.split(delimiter or "\n") if item]
    return split_words(text)


def tmux(shell: Shell, arguments: list[str]) -> None:
    """`tmux new -d COMMAND`, `tmux send-keys COMMAND Enter` and their like, with `\\;` between several."""
    shell.run_unknown()
    words = parse_options(arguments, "-c -f -L -S -T", interspersed=False).operands
    for _, group in groupby(words, ";".__eq__):
        command, child = list(group), shell.spawn()
        if command[0] in _STARTING.split():
            options = parse_options(command, "-c -e -F -l -n -p -s -t -x -y", interspersed=False)
            change_folder(child, options.value("-c", default="."))
            run_text_or_words(child, options.operands)
        elif command[0] in ("send", "send-keys"):  # Only the shell that gets the keys knows its folder.
            keys = parse_options(command, "-c -N -t", interspersed=False).operands
            typed = "".join(_NAMED_KEYS.get(key, key) for key in keys)
            child.cwd, child.knows_environment = UNKNOWN, False
            follow_process(child, typed.rpartition("\n")[0])


def screen(shell: Shell, arguments: list[str]) -> None:
    """`screen -dmS NAME COMMAND`."""
    shell.run_unknown()
    options = parse_options(arguments, "-c -e -h -p -s -S -t -T", interspersed=False)
    if not options.has("-X", "-r", "-x"):
        run(shell.spawn(), options.operands)


def ssh(shell: Shell, arguments: list[str]) -> Status:
    host_and_rest = parse_options(arguments, _SSH_VALUED, interspersed=False).operands
    command = parse_options(host_and_rest, _SSH_VALUED, interspersed=False).operands
    return follow_process(shell.elsewhere(), " ".join(command) or shell.stdin.drain())


def wsl(shell: Shell, arguments: list[str]) -> Status:
    command = parse_options(arguments, "-d -u --distribution --user --cd", interspersed=False).operands
    return run(shell.elsewhere(shell.cwd), command)


def _in_container(shell: Shell, wrapped: Wrapped) -> Status:
    """A container is made to be thrown away, so only the folders mounted into it count."""
    options = wrapped.options
    inside = shell.elsewhere(options.value("-w", "--workdir", default=UNKNOWN))
    inside.mounts, inside.container = {}, (shell, wrapped)
    if options.has("--name") and not options.has("-v", "--volume", "--mount"):
        shell.analysis.made.add(("container", "", options.value("--name")))
    for setting in options.values("-e", "--env"):
        variable, _, value = setting.partition("=")
        inside.export(variable, value or shell.value(variable))
    for source, target, is_read_only in _mounts(options):
        if (is_absolute(source) or source.startswith(".")) and target and not is_read_only:
            inside.mounts[inside.locate(target).rstrip("/")] = shell.locate(source)
    return run(inside, options.values("--entrypoint") + wrapped.command)


def _mounts(options: Options) -> Iterator[tuple[str, str, bool]]:
    """Read `-v A:B:ro` and `--mount type=bind,src=A,dst=B,readonly`."""
    for volume in options.values("-v", "--volume"):
        source, target, mode, *_ = *re.split(r"(?<!^[A-Za-z]):", volume), "", ""  # but not at a drive's colon
        yield source, target, "ro" in mode.split(",")
    for mount in options.values("--mount"):
        fields = dict(field.partition("=")[::2] for field in mount.split(","))
        source = fields.get("source") or fields.get("src", "")
        target = fields.get("target") or fields.get("destination") or fields.get("dst", "")
        yield source, target, "ro" in fields or "readonly" in fields
