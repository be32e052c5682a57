"""What the everyday uses of head, tail, grep, cut, sed and awk make of known lines. Other uses are unknown."""

import re
from collections.abc import Callable, Iterator

from context_harness.guards.commands.inquiry import SOME, UNKNOWN, is_vague
from context_harness.guards.commands.options import Options, parse_options
from context_harness.guards.commands.shell.state import Shell, Status

Lines = list[str]
_MAX_TEXT = 20_000
_MAX_SCRIPT = 500
#   s/old/new/g      s|old|new|
_SUBSTITUTION = r"s([/|@#,:])((?:\\.|(?!\1)[^\\])*+)\1((?:\\.|(?!\1)[^\\])*+)\1(g?)"


def filter_lines(shell: Shell, arguments: list[str]) -> Status:
    apply, valued, switches = _FILTERS[arguments[0]]
    if arguments[0] in ("head", "tail"):
        arguments = [f"-n{word[1:]}" if word[:1] == "-" and word[1:].isdecimal() else word for word in arguments]
    options = parse_options(arguments, valued)
    has_script = apply in (_grep, _sed, _awk)
    if has_script and not options.has("-e"):
        options.given += [("-e", script) for script in options.operands[:1]]
        del options.operands[:1]
    text = "".join(map(shell.read_file, options.operands or ["-"]))
    if apply not in (_head, _tail):  # These take each line alone, so the known ones can be told apart.
        text = "".join(line for line in text.splitlines(keepends=True) if line != f"{SOME}\n")
    understood = all(option in f"{valued} {switches}".split() for option, _ in options.given)
    is_known = understood and 0 < len(text) <= _MAX_TEXT and not is_vague(text)
    lines = apply(shell, options, text.splitlines()) if is_known else None
    # An earlier command may have made what the filter looks for, so an empty result proves nothing.
    if not options.has("-q"):
        shell.write("".join(f"{line}\n" for line in lines) if lines else UNKNOWN)
    return True if lines else None


def _head(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    count = options.value("-n", default="10")
    return lines[: int(count)] if re.fullmatch(r"-?\d{1,9}", count) else None


def _tail(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    if not re.fullmatch(r"\+?[1-9]\d{0,8}", count := options.value("-n", default="10")):
        return None
    return lines[int(count) - 1 :] if count[0] == "+" else lines[-int(count) :]


def _grep(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    patterns = [re.escape(pattern) if options.has("-F") else pattern for pattern in options.values("-e")]
    bar = "|" if options.has("-E", "-F") else r"\|"
    if not (regex := _regex(options, bar.join(patterns), lines)):
        return None
    find = regex.fullmatch if options.has("-x") else regex.search
    return [line for line in _paced(shell, lines) if bool(find(line)) != options.has("-v")]


def _sed(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    for script in options.values("-e"):
        found = re.fullmatch(_SUBSTITUTION, script) if len(script) <= _MAX_SCRIPT else None
        if not found or "&" in found[3] or not (regex := _regex(options, found[2], lines)):
            return None
        new = found[3].replace("\\/", "/")
        try:
            lines = [regex.sub(new, line, 0 if found[4] else 1) for line in _paced(shell, lines)]
        except (re.error, IndexError):
            return None
    return lines


def _cut(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    if not (found := re.fullmatch(r"([1-9]\d{0,8})?(-?)(\d{1,9})?", options.value("-c", "-b", "-f"))):
        return None
    first = int(found[1] or 1)
    span = slice(first - 1, int(found[3]) if found[3] else None if found[2] else first)
    if not options.has("-f"):
        return [line[span] for line in lines]
    mark = options.value("-d") or "\t"
    return [mark.join(line.split(mark)[span]) if mark in line else line for line in lines]


def _awk(shell: Shell, options: Options, lines: Lines) -> Lines | None:
    if not (found := re.fullmatch(r"\s*\{\s*print \$([1-9]|NF)[\s;]*\}\s*", options.value("-e"))):
        return None
    index = -1 if found[1] == "NF" else int(found[1]) - 1
    return ["".join(line.split(options.value("-F") or None)[index:][:1]) for line in lines]


def _regex(options: Options, pattern: str, lines: Lines) -> re.Pattern[str] | None:
    from context_harness.guards.commands.shell.regexes import MAX_SUBJECT, compiled

    if max(map(len, lines)) > MAX_SUBJECT:
        return None
    return compiled(pattern, options.has("-E", "-r", "-F"), re.IGNORECASE if options.has("-i") else 0)


def _paced(shell: Shell, lines: Lines) -> Iterator[str]:
    for line in lines:
        shell.inquiry.step(256 * len(line))
        yield line


# For each program: what it does, its options that take a value, and the others that are understood.
_FILTERS: dict[str, tuple[Callable[[Shell, Options, Lines], Lines | None], str, str]] = {
    "head": (_head, "-n", ""),
    "tail": (_tail, "-n", ""),
    "grep": (_grep, "-e", "-E -F -i -q -v -x"),
    "sed": (_sed, "-e", "-E -r"),
    "cut": (_cut, "-b -c -d -f", ""),
    "rev": (lambda shell, options, lines: [line[::-1] for line in lines], "", ""),
    **dict.fromkeys(("awk", "gawk"), (_awk, "-e -F", "")),
}
