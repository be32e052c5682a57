"""What we know of shell commands, shared by the guards and the record. Here: a command's program and options."""

from collections.abc import Sequence
from itertools import pairwise

_OTHER_NAMES = {
    "dcfldd": "dd",
    "dc3dd": "dd",
    # GNU's programs, as macOS installs them.
    **{f"g{name}": name for name in ("rm", "find", "xargs", "timeout", "dd", "chmod", "chown", "sed")},
}
_FAMILIES = {"python": "py", "nodejs": "node", "gmake": "make", "docker-compose": "docker"}
_MAX_LETTERS = 50  # of one cluster of options, such as -rf
_MAX_SPLIT = 10_000  # characters: shlex is slow


def program_name(path: str) -> str:
    """Return `rm` for /bin/rm or grm, `python` for python3.12.exe, and `mkfs` for mkfs.xfs."""
    name = path.replace("\\", "/").rpartition("/")[2].lower()
    for ending in (".exe", ".com", ".cmd", ".bat"):
        name = name.removesuffix(ending)
    if name.startswith("mkfs.ext"):
        return "mke2fs"
    if name.startswith(("mkfs.", "newfs_")):
        return "mkfs"
    if name.startswith(("python", "pypy", "pytest-")):
        return name.rstrip("0123456789.-")
    return _OTHER_NAMES.get(name, name)


def family_of(path: str) -> str:
    """Return the part that all names of a program share, whatever its version: `pip` for pip3.12."""
    name = program_name(path).rstrip("0123456789.-")
    return _FAMILIES.get(name, name)


class Options:
    def __init__(self) -> None:
        self.given: list[tuple[str, str]] = []  # each option with its value, in order
        self.operands: list[str] = []
        self.before_dashes: int | None = None  # how many operands came before `--`

    def values(self, *names: str) -> list[str]:
        """Return the values given for an option under any of its names. A long name may be cut short."""
        return [value for option, value in self.given if _is_one_of(option, names)]

    def has(self, *names: str) -> bool:
        return bool(self.values(*names))

    def value(self, *names: str, default: str = "") -> str:
        return [default, *self.values(*names)][-1]


def parse_options(arguments: list[str], valued: str = "", interspersed: bool = True) -> Options:
    """Read what follows the program's name.

    `valued` lists the options that take a value. Without `interspersed`, the first operand ends the options.
    """
    options, takes_value, rest = Options(), valued.split(), iter(arguments[1:])
    for argument in rest:
        if argument == "--":
            options.before_dashes = len(options.operands)
            options.operands += rest
        elif argument.startswith("--"):
            name, equals, value = argument.partition("=")
            if name in takes_value and not equals:
                value = next(rest, "")
            options.given.append((name, value))
        elif argument.startswith("-") and argument != "-":
            for place, letter in enumerate(argument[1:_MAX_LETTERS], 2):
                if f"-{letter}" in takes_value:
                    options.given.append((f"-{letter}", argument[place:] or next(rest, "")))
                    break
                options.given.append((f"-{letter}", ""))
        else:
            options.operands.append(argument)
            if not interspersed:
                options.operands += rest
    return options


def split_words(text: str) -> list[str]:
    """Split at blanks and take quotes off. In a very long text, or if one never ends, quotes are ordinary text."""
    import shlex

    try:
        return shlex.split(text) if len(text) < _MAX_SPLIT else text.split()
    except ValueError:
        return text.split()


def first_of(words: Sequence[str], default: str = "") -> str:
    return next(iter(words), default)


def number_in(text: str, default: int) -> int:
    return int(text[:9]) if text.isdecimal() else default


def without_first(words: list[str], *optional: str) -> list[str]:
    """Return the words without the first, if that is one of the optional ones, such as `--`."""
    return words[1:] if words and words[0] in optional else words


def has_words(arguments: list[str], wanted: list[list[str]]) -> bool:
    """Tell whether a command's arguments start with the wanted words, each given with all its spellings.

    Options and the names of tasks, such as `db:drop`, may stand anywhere. `*` is any word.
    """
    leading: list[list[str]] = []
    for spellings in wanted:
        is_task = ":" in spellings[0] and "/" not in spellings[0]
        if not spellings[0].startswith("-") and not is_task:
            leading.append(spellings)
        elif not any(_is_given(spelling, arguments[1:]) for spelling in spellings):
            return False
    # How many of the leading words may have been met. A word after an option may be only that option's value.
    met = {0}
    for before, word in pairwise(arguments):
        if len(leading) in met or not met:
            break
        if word.startswith(("-", "+")):
            continue
        further = {count + 1 for count in met if {"*", word, word.removeprefix("./")} & set(leading[count])}
        may_be_value = before.startswith("-") and "=" not in before and word not in ("run", "help")
        met = met | further if may_be_value else further
    return len(leading) in met


def _is_given(wanted: str, arguments: list[str]) -> bool:
    if any(wanted in (argument, argument.partition("=")[0]) for argument in arguments):
        return True
    letters = "".join(argument[1:] for argument in arguments if _is_cluster(argument))
    return _is_cluster(wanted) and set(wanted[1:]) <= set(letters)


def _is_cluster(word: str) -> bool:
    """Tell -rf from --force, and from the long options that Go's programs write with one dash."""
    return word.startswith("-") and word[1:].isalpha() and len(word) <= 4


def _is_one_of(option: str, names: tuple[str, ...]) -> bool:
    return option in names or (len(option) > 3 and any(name.startswith(option) for name in names))
