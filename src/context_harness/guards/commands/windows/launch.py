"""The ways from a POSIX shell into PowerShell and cmd."""

from context_harness.guards.commands.inquiry import UNKNOWN
from context_harness.guards.commands.outputs import decode_base64
from context_harness.guards.commands.programs import follow_in
from context_harness.guards.commands.shell.state import Shell, Status

_VALUED = ("-executionpolicy", "-ep", "-ex", "-windowstyle", "-w", "-outputformat", "-inputformat", "-version")
_CMD_ONLY = ("format", "icacls", "takeown", "diskpart")


def powershell(shell: Shell, arguments: list[str]) -> Status:
    rest, child = arguments[1:], shell.spawn()
    while rest and rest[0].startswith("-") and rest[0] != "-":
        flag, value = rest.pop(0).lower(), "".join(rest[:1])
        if "-command".startswith(flag):
            break
        if flag == "-ec" or "-encodedcommand".startswith(flag):
            return follow_in("powershell", child, decode_base64(value, "utf-16-le"))
        if "-file".startswith(flag):
            return follow_in("powershell", child, shell.read_file(value).replace(UNKNOWN, ""))
        if flag in ("-wd", "-workingdirectory"):
            child.cwd = shell.locate(value)
        rest = rest[flag in (*_VALUED, "-wd", "-workingdirectory") :]
    return follow_in("powershell", child, shell.stdin.drain() if rest in ([], ["-"]) else " ".join(rest))


def cmd(shell: Shell, arguments: list[str]) -> Status:
    for place, argument in enumerate(arguments):
        if argument.lower() in ("/c", "/k", "//c"):
            words = arguments[place + 1 :]
            quoted = [f'"{word}"' if " " in word and len(words) > 1 else word for word in words]
            return follow_in("cmd", shell.spawn(), " ".join(quoted))
    return follow_in("cmd", shell.spawn(), shell.stdin.drain())


def stray(shell: Shell, arguments: list[str]) -> Status:
    """Some hosts call every shell Bash. A Windows command has the text read again in its own language."""
    switches = {argument.lower() for argument in arguments[1:]}
    if arguments[0] in _CMD_ONLY or any(switch[:3] in ("/s", "/s/", "/q/") for switch in switches):
        shell.inquiry.meant_for = "cmd"
    elif arguments[0] != "rmdir" or {"-r", "-recurse"} & switches:
        shell.inquiry.meant_for = "powershell"
    return None
