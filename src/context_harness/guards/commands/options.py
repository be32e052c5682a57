"""Split a program's arguments into options and operands, as getopt does."""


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
            options.given.append((name, next(rest, "") if name in takes_value and not equals else value))
        elif argument.startswith("-") and argument != "-":
            for place, letter in enumerate(argument[1:50], 2):
                if f"-{letter}" in takes_value:
                    options.given.append((f"-{letter}", argument[place:] or next(rest, "")))
                    break
                options.given.append((f"-{letter}", ""))
        else:
            options.operands.append(argument)
            if not interspersed:
                options.operands += rest
    return options


def _is_one_of(option: str, names: tuple[str, ...]) -> bool:
    return option in names or (len(option) > 3 and any(name.startswith(option) for name in names))
