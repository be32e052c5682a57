"""Follow a line of cmd.exe."""

import re

from context_harness.guards.commands.rules.fork_bombs import refuse_fork_bomb
from context_harness.guards.commands.shell.builtins import change_folder
from context_harness.guards.commands.shell.state import Input, Shell, Status
from context_harness.guards.commands.windows.system import delete_tree, paths, run_program, variable

_TOKEN = r"""(?P<word>(?:"[^"\n]*+"?|\^.|[^\s"&|()<>^])++)|(?P<end>[&|()\n]|\Z)|[<>]++&?[ \t]*+[^\s&|]*+"""
#   for /d %d in (build dist\*) do rd /s /q "%d"
_FOR = r"(?i)\bfor (?:/d )?(%%?[a-z]) in \(([^()\n]{0,500})\) do ([^\n]*)"
_MAX_ITEMS = 100


def follow_cmd(shell: Shell, text: str) -> Status:
    if text.replace(" ", "").strip() == "%0|%0":
        refuse_fork_bomb()
    words: list[str] = []
    text = re.sub(_FOR, lambda loop: _unrolled(shell, loop), re.sub(r"(?im)^[ \t@]{0,80}(rem\b|::).*", "", text))
    for token in re.finditer(_TOKEN, text):
        shell.inquiry.step()
        if word := token["word"]:
            word = re.sub(r"[%!]([A-Za-z_][\w()]{0,50})[%!]", lambda name: variable(shell, name[1])[0], word)
            words.append(re.sub(r'\^(.)|"', r"\1", word))
        elif token["end"] is not None and words:
            _statement(shell, words)
            words = []
    return None


def _unrolled(shell: Shell, loop: re.Match[str]) -> str:
    items = [path for word in loop[2].split() for path in paths(shell, word.strip('"'))][:_MAX_ITEMS]
    shell.inquiry.step(len(items) * len(loop[3]))
    return "\n".join(loop[3].replace(loop[1], item.replace("/", "\\")) for item in items)


def _statement(shell: Shell, words: list[str]) -> None:
    shell.inquiry.step(64 * len(words))
    name, *attached = words[0].lower().lstrip("@").split("/") if words[0][:1] != "/" else [words[0]]
    flags = [word for word in words[1:] if re.fullmatch(r"(/[A-Za-z](:\S*)?)+", word)]
    switches = {*attached, *"".join(flags).lower().split("/")}
    operands = [word for word in words[1:] if word not in flags[:20]]
    if name in ("rd", "rmdir", "del", "erase"):
        delete_tree(shell, name, operands if "s" in switches else [])
    elif name in ("cd", "chdir", "pushd", "cd..", "cd\\"):
        change_folder(shell, "".join(paths(shell, " ".join(operands) or name[2:] or ".")[:1]))
    elif name == "set":
        key, _, value = " ".join(operands).partition("=")
        shell.export(key.upper(), value)
    elif name == "echo":
        shell.stdin = Input(f"{shell.stdin.text[-1000:]}{' '.join(operands)}\n")
    elif name in ("if", "for", "call", "start", "else"):
        if rest := _governed(name, words[1:]):
            _statement(shell, rest)
    else:
        run_program(shell, words)


def _governed(keyword: str, words: list[str]) -> list[str]:
    """Return the command that follows `if exist x`, `call` and their like."""
    while words and words[0].lower() in ("", "not", "/i", "/b", "/wait"):
        words = words[1:]
    if keyword == "if" and words:
        return words[2 if words[0].lower() in ("exist", "defined", "errorlevel") else 1 :]
    return [] if keyword == "for" else words
