"""Split a command line into its simple commands: enough to tell what ran, and whose exit code survived."""

import re
from typing import NamedTuple

_MAX_CHARS = 20_000
_TOKEN = r"""(?xs)
    (?P<blank> [ \t\r]+ | \\\n | \#[^\n]* )
  | (?P<heredoc> <<-?[ \t]*['"\\]?(?P<mark>\w+)['"]? )
  | (?P<redirect> [\d&]?(?:>>?|<<<|<)(?:&[\d-]|[ \t]*[^\s;&|()]*) )
  | (?P<operator> && | \|\| | \|&? | [;&\n] )
  | (?P<group> [()] )
  | (?P<word> (?: '[^']*+'? | "(?:[^"\\]++|\\.)*+"? | \$\([^)]*+\)? | \\[^\n] | [^\s;&|()<>\\] )++ )
"""


class Step(NamedTuple):
    words: tuple[str, ...]  # as typed, without redirections
    then: str  # the operator after it: "&&", "||", "|", "&" or ";"


def split_steps(command: str) -> list[Step]:
    command = command[:_MAX_CHARS]
    token = re.compile(_TOKEN)
    steps: list[Step] = []
    words: list[str] = []
    marks: list[str] = []
    position = 0
    while match := token.search(command, position):
        position = match.end()
        if match["word"]:
            words.append(match["word"])
        elif match["heredoc"]:
            marks.append(match["mark"])
        elif operator := match["operator"]:
            if words:
                steps.append(Step(tuple(words), {"\n": ";", "|&": "|"}.get(operator, operator)))
            words = []
            while marks and operator == "\n":
                end = re.compile(rf"(?m)^\t*{marks.pop(0)}\r?$").search(command, position)
                position = end.end() if end else len(command)
    return [*steps, Step(tuple(words), ";")] if words else steps


def unquote(word: str) -> str:
    return word[1:-1] if len(word) > 1 and word[0] == word[-1] and word[0] in "'\"" else word
