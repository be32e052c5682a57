"""What harmless programs would print or make, since a later part of the command may act on it."""

import posixpath
import re
from collections.abc import Callable, Iterator

from context_harness.guards.commands.analysis import SOME, UNKNOWN, is_vague
from context_harness.guards.commands.interpreter import Shell, Status
from context_harness.guards.commands.interpreter.expansion import MAX_SUBJECT, compiled, listing
from context_harness.guards.commands.interpreter.parser import unescape
from context_harness.shell import Options, first_of, parse_options

Lines = list[str]
_MAX_TEXT = 20_000
_MAX_SCRIPT = 500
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
        names = listing(shell, "".join(options.operands) or ".", hidden=options.has("-a", "-A"))
    shell.write("".join(f"{name}\n" for name in names))


def mkdir(shell: Shell, arguments: list[str]) -> None:
    shell.analysis.folders.update(map(shell.locate, parse_options(arguments, "-m").operands))


def filter_lines(shell: Shell, arguments: list[str]) -> Status:
    apply, valued, switches = _FILTERS[arguments[0]]
    if arguments[0] in ("head", "tail"):
        arguments = [re.sub(r"^-(\d+)$", r"-n\1", word) for word in arguments]
    options = parse_options(arguments, valued)
    has_script = apply in (_grep, _sed, _awk)
    if has_script and not options.has("-e"):
        options.given += [("-e", script) for script in options.operands[:1]]
        del options.operands[:1]
    if arguments[0] == "sed" and options.has("-i", "--in-place") and shell.analysis.config.guards.protected:
        from context_harness.guards.commands.programs.files import edit_in_place

        edit_in_place(shell, "sed -i", options.operands)
    text = "".join(map(shell.read_file, options.operands or ["-"]))
    if apply not in (_head, _tail):  # These take each line alone, so the known ones can be told apart.
        text = "".join(line for line in text.splitlines(keepends=True) if line != f"{SOME}\n")
    understood = all(option in f"{valued} {switches}".split() for option, _ in options.given)
    is_known = understood and 0 < len(text) <= _MAX_TEXT and not is_vague(text)
    lines = apply(shell, options, text.splitlines()) if is_known else []
    # An earlier command may have made what the filter looks for, so an empty result proves nothing.
    if not options.has("-q"):
        shell.write("".join(f"{line}\n" for line in lines) or UNKNOWN)
    return True if lines else None


def _head(shell: Shell, options: Options, lines: Lines) -> Lines:
    count = options.value("-n", default="10")
    return lines[: int(count)] if re.fullmatch(r"-?\d{1,9}", count) else []


def _tail(shell: Shell, options: Options, lines: Lines) -> Lines:
    if not re.fullmatch(r"\+?[1-9]\d{0,8}", count := options.value("-n", default="10")):
        return []
    return lines[int(count) - 1 :] if count[0] == "+" else lines[-int(count) :]


def _grep(shell: Shell, options: Options, lines: Lines) -> Lines:
    patterns = options.values("-e")
    if options.has("-F"):
        patterns = [re.escape(pattern) for pattern in patterns]
    bar = "|" if options.has("-E", "-F") else r"\|"
    if not (regex := _regex(options, bar.join(patterns), lines)):
        return []
    find = regex.fullmatch if options.has("-x") else regex.search
    return [line for line in _paced(shell, lines) if bool(find(line)) != options.has("-v")]


def _sed(shell: Shell, options: Options, lines: Lines) -> Lines:
    for script in options.values("-e"):
        found = len(script) <= _MAX_SCRIPT and re.fullmatch(_SUBSTITUTION, script)
        if not found or "&" in found[3] or not (regex := _regex(options, found[2], lines)):
            return []
        new = found[3].replace("\\/", "/")
        count = 0 if found[4] == "g" else 1
        try:
            lines = [regex.sub(new, line, count) for line in _paced(shell, lines)]
        except (re.error, IndexError):
            return []
    return lines


def _cut(shell: Shell, options: Options, lines: Lines) -> Lines:
    if not (found := re.fullmatch(r"([1-9]\d{0,8})?(-?)(\d{1,9})?", options.value("-c", "-b", "-f"))):
        return []
    first = last = int(found[1] or 1)
    if found[2]:  # 2-4, or 2- for all the rest
        last = int(found[3] or _MAX_TEXT)
    if not options.has("-f"):
        return [line[first - 1 : last] for line in lines]
    mark = options.value("-d") or "\t"
    return [mark.join(line.split(mark)[first - 1 : last]) if mark in line else line for line in lines]


def _awk(shell: Shell, options: Options, lines: Lines) -> Lines:
    if not (found := re.fullmatch(r"\s*\{\s*print \$([1-9]|NF)[\s;]*\}\s*", options.value("-e"))):
        return []
    index = -1 if found[1] == "NF" else int(found[1]) - 1
    return ["".join(line.split(options.value("-F") or None)[index:][:1]) for line in lines]


def _regex(options: Options, pattern: str, lines: Lines) -> re.Pattern[str] | None:
    if max(map(len, lines)) > MAX_SUBJECT:
        return None
    return compiled(pattern, options.has("-E", "-r", "-F"), re.IGNORECASE if options.has("-i") else 0)


def _paced(shell: Shell, lines: Lines) -> Iterator[str]:
    for line in lines:
        shell.analysis.step()
        yield line


# For each program: what it prints (nothing if that is unknown), its options with a value, and the others that we know.
_FILTERS: dict[str, tuple[Callable[[Shell, Options, Lines], Lines], str, str]] = {
    "head": (_head, "-n", ""),
    "tail": (_tail, "-n", ""),
    "grep": (_grep, "-e", "-E -F -i -q -v -x"),
    "sed": (_sed, "-e", "-E -r"),
    "cut": (_cut, "-b -c -d -f", ""),
    **dict.fromkeys(("awk", "gawk"), (_awk, "-e -F", "")),
}
