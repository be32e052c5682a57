"""Split a command line into plain steps, each with its folder. Only the command guard has a fuller parser."""

import re
from functools import lru_cache

from context_harness.base.hints import NamedTuple

UNKNOWN = "\0"  # stands in a word for whatever the shell would expand
_MAX_TOKENS = 2_000
_TOKEN = (
    r"(?s)(?:[ \t\r]|[\\`]\r?\n|#[^\n]*)*+"
    r"(?:(?P<redirect>\d?(?:<<[<-]?|[<>]&|>[>|]?|<)|&>>?)"
    r"|(?P<operator>&&|\|[|&]?|[;&()\n])"
    r"""|(?P<word>(?:%s[^\s'"`\\|&;()<>]|\\.)++))"""
)
# The parts of a word that may hold any character, by how they open. A hook compiles only those that it meets.
_ENCLOSED = {
    "$(": r"\$\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)|",
    "'": r"'[^']*+'|",
    '"': r'"(?:[^"\\]|\\.)*+"|',
    "`": r"`[^`]*+`|",
}
# A backslash before a letter is far more often a Windows path than an escape.
_QUOTING = r"""(?s)'([^']*)'|"((?:[^"\\]|\\.)*+)"|\\(\W)|[$`]"""


class Step(NamedTuple):
    """One program with its arguments."""

    after: str  # the operator before it: "", ";", "&&", "||", "|" or "&"
    folder: str  # where it runs, as a path from where the line began: "" for there, UNKNOWN in it where in doubt
    words: list[str]
    typed: list[str]  # the same words, with their quotes and expansions
    redirects: dict[str, str]  # "<", ">" and ">>" give a path, and "<<" the text of a here-document
    then: str = ";"  # the operator after it


@lru_cache(maxsize=512)
def steps_of(command: str) -> list[Step]:
    """Return the steps up to the end, or up to the first thing that is not understood. Do not change the list."""
    token = re.compile(_TOKEN % "".join(part for opener, part in _ENCLOSED.items() if opener in command))
    steps = [Step("", "", [], [], {})]
    shells = [[""]]  # for each open bracket, the stack of `pushd` with the current folder last
    heredocs: list[tuple[Step, str]] = []
    position, redirect = 0, ""
    for _ in range(_MAX_TOKENS):
        if not (found := token.match(command, position)):
            break
        position, step = found.end(), steps[-1]
        if found["redirect"]:
            redirect = found["redirect"].removeprefix("1").strip("|-").replace("&>", ">")
        elif operator := found["operator"]:
            while operator == "\n" and heredocs:
                owner, delimiter = heredocs.pop(0)
                owner.redirects["<<"], position = _heredoc(command, position, delimiter)
            _start_step(steps, shells, operator)
        else:
            word = _unquote(found["word"])
            if redirect == "<<":
                heredocs.append((step, word))
            elif redirect:
                step.redirects[redirect] = word
            else:
                step.words.append(word)
                step.typed.append(found["word"])
            redirect = ""
    rest = command[position:].strip()
    is_whole = not rest or rest.startswith("#")
    *earlier, last = steps
    steps = [step for step in earlier if step.words or step.redirects]
    steps = [step._replace(then=following.after) for step, following in zip(steps, [*steps, last][1:], strict=True)]
    return [*steps, last] if is_whole and (last.words or last.redirects) else steps


def within(folder: str, path: str) -> str:
    """Return a path that is named from a step's folder as a path from where the line began."""
    is_absolute = path.startswith(("/", "\\", "~")) or path[1:2] == ":"
    if is_absolute or not folder:
        return path
    return f"{folder}/{path}"


def _start_step(steps: list[Step], shells: list[list[str]], operator: str) -> None:
    last = steps[-1]
    after = {"\n": ";", "|&": "|", "(": ";", ")": ";"}.get(operator, operator)
    if after == ";" and not last.words and not last.redirects:  # `a &&` goes on across a line end or a bracket
        after = last.after
    _change_folder(shells[-1], last.words)
    if operator == "(":
        shells.append(list(shells[-1]))
    elif operator == ")" and len(shells) > 1:
        shells.pop()
    steps.append(Step(after, shells[-1][-1], [], [], {}))


def _change_folder(stack: list[str], words: list[str]) -> None:
    while words and words[0] in ("{", "if", "then", "else", "do", "builtin", "command"):
        words = words[1:]
    program = "".join(words[:1]).lower()
    targets = [word for word in words[1:] if not word.startswith("-")] or [UNKNOWN]
    if program in ("cd", "chdir", "set-location", "sl"):
        stack[-1] = within(stack[-1], targets[-1])
    elif program in ("pushd", "push-location"):
        stack.append(within(stack[-1], targets[-1]))
    elif program in ("popd", "pop-location") and len(stack) > 1:
        stack.pop()


def _heredoc(command: str, start: int, delimiter: str) -> tuple[str, int]:
    position = start
    while position < len(command):
        end = command.find("\n", position) + 1 or len(command)
        if command[position:end].strip() == delimiter:
            return command[start:position], end
        position = end
    return command[start:], position


def _unquote(word: str) -> str:
    return word if {*word}.isdisjoint("'\"\\$`") else re.sub(_QUOTING, _plain, word)


def _plain(found: re.Match[str]) -> str:
    single, double, escaped = found.groups()
    if double is not None:
        return re.sub(r'\\([$`"\\])|`|\$[\w{(]', lambda inner: inner[1] or UNKNOWN, double)
    if single is not None:
        return single
    return escaped or UNKNOWN
