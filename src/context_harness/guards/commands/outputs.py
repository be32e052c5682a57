"""What harmless programs would print or make, since a later part of the command may act on it."""

import posixpath
import re

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.options import parse_options
from context_harness.guards.commands.shell.escapes import unescape
from context_harness.guards.commands.shell.state import Shell, Status

_MAX_NUMBERS = 20


def echo(shell: Shell, arguments: list[str]) -> Status:
    words, flags = arguments[1:], ""
    while words and words[0][:1] == "-" and words[0][1:] and not words[0][1:].strip("neE"):
        flags += words.pop(0)
    text = " ".join(words)
    shell.write((unescape(text) if "e" in flags else text) + "\n" * ("n" not in flags))
    return True


def printf(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, "-v", interspersed=False)
    pieces = re.split(r"(%[-+ #0-9.]{0,9}[a-zA-Z%])", "".join(options.operands[:1]))
    values, printed = options.operands[:0:-1], []
    while True:
        left = len(values)
        for place, piece in enumerate(pieces):
            shell.inquiry.step(len(piece))
            if place % 2 == 0 or piece == "%%":
                printed.append("%" if piece == "%%" else unescape(piece))
            elif values:
                printed.append(unescape(values.pop()) if piece == "%b" else values.pop())
        if len(values) in (0, left):
            break
    if options.has("-v"):
        shell.assign(options.value("-v"), "".join(printed))
    else:
        shell.write("".join(printed))
    return True


def pass_on(shell: Shell, arguments: list[str]) -> Status:
    """Programs whose output is their input, or a plain function of it."""
    name, options = arguments[0], parse_options(arguments)
    files = [] if name in ("tee", "tr") else options.operands
    text = "".join(shell.read_file(file) for file in files or ["-"])
    if name == "tee":
        from context_harness.guards.commands.rules.devices import check_write

        for file in options.operands:
            check_write(shell, file)
            shell.write_file(file, text, options.has("-a", "--append"))
    elif name == "tr":
        sets = [unescape(operand) for operand in options.operands]
        text = text.replace(sets[0], sets[1]) if list(map(len, sets)) == [1, 1] and not options.given else UNKNOWN
    elif name == "base64":
        text = decode_base64(text, "utf-8") if options.has("-d", "-D", "--decode") else UNKNOWN
    shell.write(text)
    return None


def decode_base64(text: str, encoding: str) -> str:
    from binascii import a2b_base64

    try:
        return a2b_base64(text).decode(encoding)
    except ValueError:
        return UNKNOWN


def print_path(shell: Shell, arguments: list[str]) -> Status:
    operand = next(iter(parse_options(arguments).operands), "")
    trimmed = operand.rstrip("/") or operand[:1]
    match arguments[0]:
        case "pwd":
            path = shell.cwd
        case "printenv":
            path = shell.value(operand) if operand else UNKNOWN
        case "which":
            path = f"{UNKNOWN}/{operand}"
        case "mktemp":
            path = f"/tmp/tmp.new{len(shell.inquiry.folders)}"
            shell.inquiry.folders.add(shell.locate(path))
        case _ if UNKNOWN in operand:
            path = UNKNOWN
        case "dirname":
            path = posixpath.dirname(trimmed) or "."
        case "basename":
            path = posixpath.basename(trimmed)
        case _:
            path = shell.locate(operand)
    shell.write(path + "\n")
    return None if UNKNOWN in path else True


def seq(shell: Shell, arguments: list[str]) -> Status:
    bounds = [int(word) if word.isdecimal() and len(word) < 9 else -1 for word in arguments[1:]]
    numbers = range([1, *bounds][-2], bounds[-1] + 1) if len(bounds) in (1, 2) and min(bounds) >= 0 else range(0)
    shell.write("".join(f"{number}\n" for number in numbers) if 0 < len(numbers) <= _MAX_NUMBERS else UNKNOWN)
    return None


def user(shell: Shell, arguments: list[str]) -> Status:
    name = shell.value("USER", UNKNOWN)
    if arguments in (["whoami"], ["logname"], ["id", "-un"], ["id", "-nu"]):
        shell.write(name + "\n")
    elif arguments == ["getent", "passwd", name]:
        shell.write(f"{name}:x:1000:1000::{shell.value('HOME')}:/bin/sh\n")
    else:
        shell.write(UNKNOWN)
    return None


def ls(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments)
    if any(option not in ("-1", "-a", "-A", "-d", "-t", "-r") for option, _ in options.given):
        names = [UNKNOWN]
    elif options.has("-d") or len(options.operands) > 1:
        names = options.operands
    else:
        from context_harness.guards.commands.shell.globs import listing

        names = listing(shell, "".join(options.operands) or ".", hidden=options.has("-a", "-A"))
    shell.write("".join(f"{name}\n" for name in names))
    return None


def make(shell: Shell, arguments: list[str]) -> Status:
    options = parse_options(arguments, "-m")
    if arguments[0] == "mkdir":
        shell.inquiry.folders.update(map(shell.locate, options.operands))
        return None
    shell.inquiry.may_have_made_folders = True
    if options.has("-s", "--symbolic") and len(options.operands) == 2:
        link = shell.locate(options.operands[1])
        if not posixpath.lexists(link):
            shell.inquiry.links[link] = shell.locate(posixpath.join(posixpath.dirname(link), options.operands[0]))
    return None
