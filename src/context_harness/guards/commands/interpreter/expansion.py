"""Turn words into arguments: braces, tildes, parameters, substitutions, splitting and wildcards, in that order."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable

from context_harness.guards.commands.analysis import ENTRIES, UNKNOWN, Analysis, TooComplex, is_vague
from context_harness.guards.commands.interpreter import Leave, Shell, syntax
from context_harness.guards.commands.interpreter.syntax import Parameter, Part, PlainText, Script, Substitution, Word

Field = list[PlainText]  # the pieces of one argument
Pieces = list[PlainText | None]  # None ends one argument and starts the next
_OPEN, _COMMA, _CLOSE = (PlainText(char, False) for char in "{,}")
_RANGE = r"(\d{1,9})\.\.(\d{1,9})(?:\.\.\d+)?|([a-zA-Z])\.\.([a-zA-Z])"
_MAX_LENGTH = 20_000
_RANGE_ITEMS = 26  # enough to know what a long run does
_MAX_MATCHED = 1000  # longer values would take quadratic time
_ASSIGNED = r"\b(\w+)\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+(\w+)"
_MAX_EXPRESSION = 500
_MAX_LISTED = 100
_MAX_PATTERN = 500
_CLASSES = {"[:alpha:]": "a-zA-Z", "[:alnum:]": "a-zA-Z0-9", "[:digit:]": "0-9", "[:lower:]": "a-z", "[:upper:]": "A-Z"}
MAX_SUBJECT = 200
_MAX_REGEX = 200
# In a basic regular expression, these signs are special only after a backslash.
_BASIC_SIGNS = {sign: f"\\{sign}" for sign in "(){}|+?"} | {f"\\{sign}": sign for sign in "(){}|+?"}
# A repeated group can take for ever, and Python reads the others in another way.
_AVOIDED = (")*", ")+", "){", "[[", "[:", "(?", "\\<", "\\>", "--", "&&", "||", "~~")


class Expander:
    def __init__(self, shell: Shell, capture: Callable[[Shell, Script], str]) -> None:
        self.shell = shell
        self.capture = capture  # follows a script in a subshell and returns its output

    def fields(self, word: Word) -> list[Field]:
        """Expand a word up to its wildcards, which `paths` resolves if the program makes that worthwhile."""
        words = [word]
        if any(isinstance(part, PlainText) and not part.quoted and "{" in part.text for part in word):
            words = expand_braces(word, self.shell.analysis)
        fields: list[Field] = []
        for each in words:
            fields.append([])
            for piece in self._pieces(each, split=True):
                if piece is None:
                    fields.append([])
                elif piece.text or piece.quoted:
                    fields[-1].append(piece)
        return [field for field in fields if field]

    def paths(self, field: Field) -> list[str]:
        text = joined(field)
        wild = any(char in piece.text for piece in field if not piece.quoted for char in "*?[(")
        if not wild or "noglob" in self.shell.options:
            return [text]
        paths = glob(self.shell, _as_pattern(field))
        if paths or "nullglob" in self.shell.options:
            return paths
        return [text]

    def arguments(self, words: list[Word]) -> list[str]:
        return [path for word in words for field in self.fields(word) for path in self.paths(field)]

    def text(self, word: Word) -> str:
        """Expand a word that stays one string, such as an assigned value or a heredoc."""
        return "".join(piece.text if piece else " " for piece in self._pieces(word, split=False))

    def pattern(self, word: Word, slash: str = "/") -> str:
        """Expand a word to match text against. A quoted slash becomes `slash`."""
        return _as_pattern(filter(None, self._pieces(word, split=False)), slash)

    def _pieces(self, word: Word, split: bool) -> Pieces:
        pieces: Pieces = []
        for place, part in enumerate(word):
            self.shell.analysis.step()
            if isinstance(part, PlainText):
                pieces += self._tilde(part, word) if place == 0 else [part]
            elif isinstance(part, Parameter):
                pieces += self._parameter(part, split)
            elif isinstance(part, Substitution):
                pieces += self._split([self._substitution(part)], part.quoted, split)
            elif isinstance(part, syntax.Arithmetic):
                pieces.append(PlainText(calculate(self.shell, self.text(part.expression)), True))
        return pieces

    def _tilde(self, first: PlainText, word: Word) -> Pieces:
        if first.quoted or not first.text.startswith("~"):
            return [first]
        user, slash, rest = first.text[1:].partition("/")
        if not slash and word[1:] and not spelling(word[1:2]).startswith("/"):  # as in ~"name"
            return [first]
        variables = {self.shell.value("USER"): "HOME", "": "HOME", "+": "PWD", "-": "OLDPWD"}
        if user in variables:
            home = self.shell.value(variables[user], UNKNOWN)
        elif self.shell.remote:
            home = f"/home/{user}"
        else:
            home = os.path.expanduser(f"~{user}".replace("\0", ""))
        return [PlainText(home, True), PlainText(slash + rest, False)]

    def _substitution(self, part: Substitution) -> str:
        output = self.capture(self.shell, part.script)
        if part.kind == "$":
            return output.rstrip("\n").replace("\0", "")
        name = f"/dev/fd/pipe{len(self.shell.analysis.files)}"
        self.shell.write_file(name, output)
        return name

    def _split(self, values: list[str], quoted: bool, split: bool) -> Pieces:
        separators = self.shell.separators()
        pieces: Pieces = []
        for value in values:
            words = [value]
            if split and not quoted and separators:
                words = re.split(f"[{re.escape(separators)}]", value)
            for text in words:
                self.shell.analysis.step()
                pieces += [PlainText(text, quoted), None]
        return pieces[:-1]

    def _parameter(self, part: Parameter, split: bool) -> Pieces:
        values, operator = self._lookup(part), part.operator
        if operator[-1:] in ("-", "=", "?", "+"):
            missing = not values or (operator[0] == ":" and not any(values))
            if missing != (operator[-1] == "+"):
                return self._fallback(part, split)
        elif operator:
            values = self._after_operator(part, values)
        many = "@" in (part.name, part.subscript)
        if not values and not many:
            if "nounset" in self.shell.options:
                return [PlainText(UNKNOWN, True)]
            self.shell.analysis.unset_variable = part.name
        if not many:
            values = [" ".join(values)]
        return self._split(values, part.quoted, split)

    def _fallback(self, part: Parameter, split: bool) -> Pieces:
        if part.operator[-1] == "?":
            if part.name in self.shell.variables:
                raise Leave("exit")
            self.shell.assign(part.name, UNKNOWN)  # The shell stops here, unless it knows a value that we do not.
            return [PlainText(UNKNOWN, True)]
        pieces = self._pieces(part.argument, split)
        if part.operator[-1] == "=":
            self.shell.assign(part.name, joined([piece for piece in pieces if piece]))
        spread: Pieces = []
        for piece in pieces:
            spread += self._split([piece.text], piece.quoted, split) if piece else [None]
        return spread or [PlainText("", part.quoted)]

    def _lookup(self, part: Parameter) -> list[str]:
        values = self.shell.values(part.name)
        if part.prefix == "!" and _is_whole_array(part):
            return [str(index) for index in range(len(values))]
        if part.prefix == "!":
            return self.shell.values(self.shell.value(part.name))
        if not _is_whole_array(part):
            values = self._item(part, values)
        if part.prefix != "#":
            return values
        if any(map(is_vague, values)):
            return [UNKNOWN]
        return [str(len(values if _is_whole_array(part) else "".join(values)))]

    def _item(self, part: Parameter, values: list[str]) -> list[str]:
        if not part.subscript or UNKNOWN in values[:1]:
            return values[:1]
        key = self.text(part.key)
        if keyed := self.shell.variables.get(f"{part.name}[{key}]"):
            return keyed
        index = calculate(self.shell, key)
        return [UNKNOWN] if index == UNKNOWN else values[int(index) :][:1]

    def _reshape(self, value: str, operator: str, argument: str) -> str:
        """Apply an operator such as `%`, `//` or `^^`. Quoted wildcards in the argument are escaped."""
        self.shell.analysis.step()
        if UNKNOWN in value + argument or len(value) > _MAX_MATCHED:
            return UNKNOWN
        if operator[0] in "#%":
            return _trim(value, operator, argument)
        if operator[0] == "/":
            return _replace(value, operator, argument)
        cases = {"^^": value.upper(), ",,": value.lower(), "^": value[:1].upper() + value[1:]}
        return cases.get(operator, UNKNOWN)

    def _after_operator(self, part: Parameter, values: list[str]) -> list[str]:
        if part.operator != ":":
            pattern = self.pattern(part.argument, "[/]" if part.operator[0] == "/" else "/")
            return [self._reshape(value, part.operator, pattern) for value in values]
        span = _slice_of(self.text(part.argument))
        if not span:
            return [UNKNOWN]
        if part.name in ("@", "*"):
            return self.shell.arguments[span]
        if _is_whole_array(part):
            return values[span]
        return [UNKNOWN if UNKNOWN in value else value[span] for value in values]


def _is_whole_array(part: Parameter) -> bool:
    return part.name in ("@", "*") or part.subscript in ("@", "*")


def spelling(word: Word) -> str:
    """Return a word that is only unquoted text; for any other, an empty string."""
    match word:
        case [PlainText(text, quoted=False)]:
            return text
    return ""


def joined(field: Field) -> str:
    return "".join(piece.text for piece in field)


def expand_braces(word: Word, analysis: Analysis) -> list[Word]:
    parts: list[Part] = []
    for part in word:
        if isinstance(part, PlainText) and not part.quoted:
            if len(part.text) > _MAX_LENGTH:
                raise TooComplex
            parts += [PlainText(piece, False) for piece in re.split("([{,}])", part.text) if piece]
        else:
            parts.append(part)
    words: list[Word] = []
    pending = [parts]
    while pending:
        parts = pending.pop()
        analysis.step()
        if choices := _expand_one(parts):
            pending += reversed(choices)
        else:
            words.append(parts)
    return words


def _expand_one(parts: list[Part]) -> list[list[Part]]:
    """Return the word once for each choice of the first group to close, or nothing if it has no group."""
    groups: list[list[int]] = []  # for each open brace, its place and those of its commas
    for place, part in enumerate(parts):
        if part == _OPEN:
            groups.append([place])
        elif groups and part == _COMMA:
            groups[-1].append(place)
        elif groups and part == _CLOSE:
            cuts = groups.pop()
            choices = [parts[start + 1 : end] for start, end in zip(cuts, [*cuts[1:], place], strict=True)]
            if len(choices) == 1:
                choices = _range(choices[0])
            if choices:
                return [parts[: cuts[0]] + choice + parts[place + 1 :] for choice in choices]
    return []


def _range(parts: list[Part]) -> list[list[Part]]:
    if not (match := re.fullmatch(_RANGE, spelling(parts))):
        return []
    if match[1]:
        low, high = sorted(map(int, match.group(1, 2)))
        return [[PlainText(str(number), False)] for number in range(low, high + 1)[:_RANGE_ITEMS]]
    low, high = sorted(map(ord, match.group(3, 4)))
    return [[PlainText(chr(code), False)] for code in range(low, high + 1)[:_RANGE_ITEMS]]


def _slice_of(argument: str) -> slice | None:
    """Read the `offset:length` of ${name:offset:length}. A negative number counts from the end."""
    if not (match := re.fullmatch(r" *\(?(-?\d{1,9})?\)?(?:: *(-?\d{1,9}))?", argument)):
        return None
    start = int(match[1] or 0)
    if not match[2] or start < 0 <= start + int(match[2]):
        return slice(start, None)
    if match[2].startswith("-"):
        return slice(start, int(match[2]))
    return slice(start, start + int(match[2]))


def _trim(value: str, operator: str, pattern: str) -> str:
    """Take off the shortest beginning (#) or ending (%) that matches; the longest, if the sign is doubled."""
    cuts = list(range(len(value) + 1))
    if operator in ("##", "%"):
        cuts.reverse()
    for cut in cuts:
        if operator[0] == "#" and matches(value[:cut], pattern):
            return value[cut:]
        if operator[0] == "%" and matches(value[cut:], pattern):
            return value[:cut]
    return value


def _replace(value: str, operator: str, argument: str) -> str:
    pattern, _, new = argument.replace("[/]", "\0").partition("/")
    pattern, new = pattern.replace("\0", "/"), new.replace("\0", "/")
    if has_wildcard(pattern):
        return UNKNOWN
    forms = {"/#": rf"\A{re.escape(pattern)}", "/%": rf"{re.escape(pattern)}\Z"}
    if not pattern and operator not in forms:
        return value
    return re.sub(forms.get(operator, re.escape(pattern)), lambda _: new, value, count=0 if operator == "//" else 1)


def calculate(shell: Shell, expression: str) -> str:
    """Return the value of a number or a variable. Arithmetic is not done, so what it assigns becomes unknown."""
    for names in re.findall(_ASSIGNED, expression[:_MAX_EXPRESSION]):
        shell.assign("".join(names), UNKNOWN)
    value = expression.strip()
    if value.isidentifier():
        value = shell.value(value, "0")
    return str(int(value)) if re.fullmatch(r"-?[0-9]{1,18}", value) else UNKNOWN


def _as_pattern(pieces: Iterable[PlainText], slash: str = "/") -> str:
    """Join pieces so that the wildcards in quoted ones match only themselves."""
    escapes = str.maketrans({char: f"[{char}]" for char in "*?[("} | {"/": slash})
    return "".join(piece.text.translate(escapes) if piece.quoted else piece.text for piece in pieces)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "(" in text or ("[" in text and "]" in text)


def matches(text: str, pattern: str) -> bool:
    if len(pattern) > _MAX_PATTERN or not has_wildcard(pattern):
        return text == pattern
    if pattern[0] in "!@+?*" and pattern[1:2] == "(" and pattern.find(")") == len(pattern) - 1:  # !(a|b)
        return any(matches(text, choice) for choice in pattern[2:-1].split("|")) != (pattern[0] == "!")
    from fnmatch import fnmatchcase

    return fnmatchcase(text, without_classes(pattern).replace("[^", "[!"))


def without_classes(pattern: str) -> str:
    for name, members in _CLASSES.items():
        pattern = pattern.replace(name, members)
    return pattern


def glob(shell: Shell, pattern: str) -> list[str]:
    """Return the paths that match. Where all of a folder does, it may come as one path that ends in ENTRIES."""
    if pattern.endswith("**/*"):
        pattern = pattern.replace("**/*", "*")
    paths = [""]
    *parents, last = pattern.split("/")
    for part in parents:
        paths = [f"{path}{name}/" for path in paths for name in _names(shell, path, part)]
        if has_wildcard(part):
            paths = [path for path in paths if os.path.isdir(shell.absolute(path))]
    if not has_wildcard(last):
        return [path + last for path in paths if os.path.lexists(shell.absolute(path + last))]
    return [path + name for path in paths for name in _last_names(shell, path, last)]


def listing(shell: Shell, folder: str, hidden: bool) -> list[str]:
    """Return a folder's entries, as `ls` would."""
    names = _last_names(shell, posixpath.join(folder, ""), "*")
    return _names(shell, folder, ".*") + names if hidden else names


def _last_names(shell: Shell, folder: str, pattern: str) -> list[str]:
    names = _names(shell, folder, pattern)
    shell.analysis.listed_at = shell.analysis.doubts
    takes_all = not pattern.strip("*?") and "*" in pattern and pattern.count("?") < 2
    if takes_all and not 0 < len(names) <= _MAX_LISTED:
        return [ENTRIES]
    visible = set(_names(shell, folder, "*"))
    # A pattern that happens to match a folder's only entry does not mean "everything".
    if (takes_all or len(visible) > 1) and visible <= set(names):
        shell.analysis.untouched[shell.locate(folder)] = visible
    return names


def _names(shell: Shell, folder: str, pattern: str) -> list[str]:
    if not has_wildcard(pattern):
        return [pattern]
    place = shell.locate(folder)
    if shell.remote or UNKNOWN in place:
        return []
    try:
        names = sorted(os.listdir(place))
    except OSError:
        return []
    hidden = pattern.startswith(".") or "dotglob" in shell.options
    return [name for name in names if (hidden or name[0] != ".") and matches(name, pattern)]


def compiled(pattern: str, extended: bool = True, flags: int = 0) -> re.Pattern[str] | None:
    """Return None for a pattern that is not understood or could be slow: nothing can interrupt a match."""
    if len(pattern) > _MAX_REGEX or is_vague(pattern):
        return None
    pattern = without_classes(pattern)
    if not extended:
        pattern = re.sub(r"\\.|[(){}|+?]", lambda sign: _BASIC_SIGNS.get(sign[0], sign[0]), pattern)
    repeats, choices = sum(map(pattern.count, "*+{")), sum(map(pattern.count, "|?"))
    if repeats > 2 or choices > 4 or any(part in pattern for part in _AVOIDED):
        return None
    try:
        return re.compile(pattern, flags)
    except (re.error, OverflowError):
        return None
