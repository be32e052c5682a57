"""What harmless programs would print or make, since a later part of the command may act on it."""

import posixpath
import re
from collections.abc import Callable
from contextlib import suppress

from context_harness.guards.commands.analysis import SOME, UNKNOWN, is_vague, without_classes
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.interpreter.expansion import listing, names_in
from context_harness.guards.commands.interpreter.parser import unescape
from context_harness.shell import Options, first_of, parse_options

Lines = list[str]
# Nothing can interrupt a match, so a filter is followed only for a short text, and a pattern that cannot be slow.
_MAX_TEXT = 20_000
_MAX_LINE = 200
# In a basic regular expression, these signs are special only after a backslash.
_BASIC_SIGNS = {sign: f"\\{sign}" for sign in "(){}|+?"} | {f"\\{sign}": sign for sign in "(){}|+?"}
# A repeated group can take for ever, and Python reads the others in another way.
_AVOIDED = (")*", ")+", "){", "[[", "[:", "(?", "\\<", "\\>", "--", "&&", "||", "~~")
#   -i.bak   -pi~   --in-place=.orig   and on macOS, -i .bak
_BACKUP_SUFFIX = r" (?:-[Enprl]*i(?: (?=\.\w+ ))?|--in-place=)(\S+)"
#   s/old/new/g      s|old|new|
_SUBSTITUTION = r"s([/|@#,:])((?:\\.|(?!\1)[^\\])*+)\1((?:\\.|(?!\1)[^\\])*+)\1(g?)"


def echo(shell: Shell, arguments: list[str]) -> Status:
    words, flags = arguments[1:], ""
    while words and re.fullmatch("-[neE]+", words[0]):
        flags += words.pop(0)
    text = " ".join(words)
    if "e" in flags:
        text = unescape(text)
    if "n" not in flags:
        text += "\n"
    shell.write(text)
    return True


def printf(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, "-v", interspersed=False)
    pieces = re.split(r"(%[-+ #0-9.]{0,9}[a-zA-Z%])", first_of(options.operands))
    values, printed = options.operands[:0:-1], []
    while True:
        left = len(values)
        for place, piece in enumerate(pieces):
            shell.analysis.step()
            if place % 2 == 0:
                printed.append(unescape(piece))
            elif piece == "%%":
                printed.append("%")
            elif values and piece == "%b":
                printed.append(unescape(values.pop()))
            elif values:
                printed.append(values.pop())
        if len(values) in (0, left):
            break
    if options.has("-v"):
        shell.assign(options.value("-v"), "".join(printed))
    else:
        shell.write("".join(printed))
    return True


def pass_on(shell: Shell, arguments: list[str]) -> None:
    """Programs whose output is their input, or a plain function of it."""
    name, options = arguments[0], parse_options(arguments)
    files = [] if name == "tr" else options.operands
    text = "".join(shell.read_file(file) for file in files or ["-"])
    sets = [unescape(operand) for operand in options.operands]
    if name == "tr" and [len(each) for each in sets] == [1, 1] and not options.given:
        text = text.replace(sets[0], sets[1])
    elif name == "base64" and options.has("-d", "-D", "--decode"):
        text = decode_base64(text, "utf-8")
    elif name in ("tr", "base64"):
        text = UNKNOWN
    shell.write(text)


def decode_base64(text: str, encoding: str) -> str:
    from binascii import a2b_base64

    try:
        return a2b_base64(text).decode(encoding)
    except ValueError:
        return UNKNOWN


def print_name(shell: Shell, arguments: list[str]) -> Status:
    operand = first_of(parse_options(arguments).operands)
    trimmed = operand.rstrip("/") or operand[:1]
    match arguments[0]:
        case "pwd":
            path = shell.cwd
        case "printenv" if operand:
            path = shell.value(operand)
        case "whoami" | "logname" | "id":
            prints_user = arguments[0] != "id" or arguments[1:] in (["-un"], ["-nu"])
            path = shell.value("USER", UNKNOWN) if prints_user else UNKNOWN
        case "which":
            path = f"{UNKNOWN}/{operand}"
        case "mktemp":
            path = f"/tmp/tmp.new{len(shell.analysis.folders)}"
            shell.analysis.folders.add(shell.locate(path))
        case _ if UNKNOWN in operand or arguments[0] == "printenv":
            path = UNKNOWN
        case "dirname":
            path = posixpath.dirname(trimmed) or "."
        case "basename":
            path = posixpath.basename(trimmed)
        case _:
            path = shell.locate(operand)
    shell.write(path + "\n")
    return None if UNKNOWN in path else True


def ls(shell: Shell, arguments: list[str]) -> None:
    options = parse_options(arguments)
    if any(option not in ("-1", "-a", "-A", "-d", "-t", "-r") for option, _ in options.given):
        names = [UNKNOWN]
    elif options.has("-d") or len(options.operands) > 1 or posixpath.isfile(shell.absolute("".join(options.operands))):
        names = options.operands
    else:
        folder = first_of(options.operands, ".")
        names = listing(shell, folder, "*")
        if options.has("-a", "-A"):
            names = names_in(shell, folder, ".*") + names
    shell.write("".join(f"{name}\n" for name in names))


def mkdir(shell: Shell, arguments: list[str]) -> None:
    shell.analysis.folders.update(map(shell.locate, parse_options(arguments, "-m").operands))


def filter_lines(shell: Shell, arguments: list[str]) -> Status:
    name = arguments[0]
    apply, valued, switches = _FILTERS[name]
    options = parse_options([re.sub(r"^-(\d+)$", r"-n\1", word) for word in arguments], valued)
    if "-e" in valued and not options.has("-e") and options.operands:
        options.given.append(("-e", options.operands.pop(0)))
    if name == "sed":
        note_backups(shell, arguments)
    if name == "sed" and options.has("-i", "--in-place") and shell.analysis.config.guards.protected:
        from context_harness.guards.commands.programs.files import edit_in_place

        edit_in_place(shell, "sed -i", options.operands)
    text = "".join(map(shell.read_file, options.operands or ["-"]))
    if name not in ("head", "tail"):  # The others take each line alone, so the known ones can be told apart.
        text = "".join(line for line in text.splitlines(keepends=True) if line != f"{SOME}\n")
    understood = all(option in f"{valued} {switches}".split() for option, _ in options.given)
    lines = []
    if understood and 0 < len(text) <= _MAX_TEXT and not is_vague(text):
        with suppress(re.error, IndexError, ValueError, OverflowError):
            lines = apply(shell, options, text.splitlines())
    # An earlier command may have made what the filter looks for, so an empty result proves nothing.
    if not options.has("-q"):
        shell.write("".join(f"{line}\n" for line in lines) or UNKNOWN)
    return True if lines else None


def note_backups(shell: Shell, arguments: list[str]) -> None:
    """An edit in place that is given a suffix keeps a copy of each file."""
    if suffix := re.search(_BACKUP_SUFFIX, " ".join(arguments)):
        for file in map(shell.locate, arguments[1:]):
            shell.analysis.copies.add((file, file + suffix[1]))


def _head(shell: Shell, options: Options, lines: Lines) -> Lines:
    return lines[: int(options.value("-n", default="10"))]


def _tail(shell: Shell, options: Options, lines: Lines) -> Lines:
    count = options.value("-n", default="10")
    if count.startswith("+"):
        return lines[int(count) - 1 :]
    return lines[max(len(lines) - int(count), 0) :]


def _grep(shell: Shell, options: Options, lines: Lines) -> Lines:
    patterns = options.values("-e")
    if options.has("-F"):
        patterns = [re.escape(pattern) for pattern in patterns]
    bar = "|" if options.has("-E", "-F") else r"\|"
    regex = _regex(options, bar.join(patterns))
    find = regex.fullmatch if options.has("-x") else regex.search
    return [line for line in lines if bool(find(_short(shell, line))) != options.has("-v")]


def _sed(shell: Shell, options: Options, lines: Lines) -> Lines:
    for script in options.values("-e"):
        found = re.fullmatch(_SUBSTITUTION, _short(shell, script))
        if not found or "&" in found[3]:
            return []
        regex, new = _regex(options, found[2]), found[3].replace("\\/", "/")
        lines = [regex.sub(new, _short(shell, line), 0 if found[4] else 1) for line in lines]
    return lines


def _cut(shell: Shell, options: Options, lines: Lines) -> Lines:
    first, dash, last = options.value("-c", "-b", "-f").partition("-")  # 2, 2-4, or 2- for all the rest
    span = slice(int(first or 1) - 1, int(last or _MAX_TEXT) if dash else int(first))
    if not options.has("-f"):
        return [line[span] for line in lines]
    mark = options.value("-d") or "\t"
    return [mark.join(line.split(mark)[span]) if mark in line else line for line in lines]


def _awk(shell: Shell, options: Options, lines: Lines) -> Lines:
    if not (found := re.fullmatch(r"\s*\{\s*print \$([1-9]|NF)[\s;]*\}\s*", options.value("-e"))):
        return []
    index = -1 if found[1] == "NF" else int(found[1]) - 1
    return ["".join(line.split(options.value("-F") or None)[index:][:1]) for line in lines]


def _regex(options: Options, pattern: str) -> re.Pattern[str]:
    pattern = without_classes(pattern)
    if not options.has("-E", "-r", "-F"):
        pattern = re.sub(r"\\.|[(){}|+?]", lambda sign: _BASIC_SIGNS.get(sign[0], sign[0]), pattern)
    may_be_slow = sum(map(pattern.count, "*+{")) > 2 or sum(map(pattern.count, "|?")) > 4 or len(pattern) > _MAX_LINE
    if may_be_slow or is_vague(pattern) or any(part in pattern for part in _AVOIDED):
        raise ValueError(pattern)
    return re.compile(pattern, re.IGNORECASE if options.has("-i") else 0)


def _short(shell: Shell, line: str) -> str:
    shell.analysis.step()
    if len(line) > _MAX_LINE:
        raise ValueError(line)
    return line


# For each program: what it prints (an error if we cannot tell), its options with a value, and the others that we know.
_FILTERS: dict[str, tuple[Callable[[Shell, Options, Lines], Lines], str, str]] = {
    "head": (_head, "-n", ""),
    "tail": (_tail, "-n", ""),
    "grep": (_grep, "-e", "-E -F -i -q -v -x"),
    "sed": (_sed, "-e", "-E -r"),
    "cut": (_cut, "-b -c -d -f", ""),
    **dict.fromkeys(("awk", "gawk"), (_awk, "-e -F", "")),
}
