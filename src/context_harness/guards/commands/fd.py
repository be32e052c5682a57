"""`fd`: whether it selects every file or a repository, and what it runs on them."""

import posixpath

from context_harness.guards.commands.inquiry import FILES, SOME
from context_harness.guards.commands.options import Options, parse_options
from context_harness.guards.commands.programs import run
from context_harness.guards.commands.shell.regexes import compiled
from context_harness.guards.commands.shell.state import Shell, Status

_RUNS = ("-x", "-X", "--exec", "--exec-batch")
_VALUED = "-t -e -E -d -S -j --type --extension --exclude --max-depth --size --threads"
_HIDDEN = ("-H", "-u", "--hidden", "--unrestricted")
_NOT_FILTERS = (*_HIDDEN, "-I", "-a", "-j", "-t", "--no-ignore", "--absolute-path", "--threads", "--type")


def fd(shell: Shell, arguments: list[str]) -> Status:
    end = next((place for place, word in enumerate(arguments) if word in _RUNS), len(arguments))
    options, command = parse_options(arguments[:end], _VALUED), arguments[end + 1 :]
    for folder in options.operands[1:] or ["."]:
        path = posixpath.join(folder, _selected(options))
        if not command:
            shell.write(path + "\n")
        elif any("{" in word for word in command):
            run(shell.spawn(), [word.replace("{}", path) for word in command])
        else:
            run(shell.spawn(), [*command, path])
    return None


def _selected(options: Options) -> str:
    pattern, kind = "".join(options.operands[:1]), options.value("-t", "--type")[:1]
    if any(option not in _NOT_FILTERS for option, _ in options.given):
        return SOME
    if pattern in ("", ".", ".*") and kind in ("", "f"):
        return FILES
    regex = compiled(pattern) if options.has(*_HIDDEN) and kind in ("", "d") else None
    return ".git" if regex and regex.search(".git") else SOME
