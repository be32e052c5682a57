"""Turn words into arguments: parameters and substitutions, then braces, tildes, splitting and wildcards."""

import os
import re

from context_harness.guards.commands.analysis import ENTRIES, UNKNOWN, has_wildcard, is_vague, matches
from context_harness.guards.commands.interpreter import Leave, Shell, parser
from context_harness.guards.commands.interpreter.parser import BREAK, DISGUISES, Parameter, Word, quote, unquote

_GROUP = r"\{((?:[^{}]|\{[^{},]*+\})*+)\}"  # braces with no other list of choices inside
_RANGE = r"(\d{1,9})\.\.(\d{1,9})(?:\.\.\d+)?|([a-zA-Z])\.\.([a-zA-Z])"
_RANGE_ITEMS = 26  # enough to know what a long run does
_MAX_MATCHED = 1000  # longer values would take quadratic time
_ASSIGNED = r"\b(\w+)\s*+(?:\+\+|--|(?:[-+*/%&|^]|<<|>>)?=(?!=))|(?:\+\+|--)\s*+(\w+)"
_MAX_EXPRESSION = 500
_MAX_LISTED = 100
_ESCAPED_WILDCARDS = str.maketrans({DISGUISES[sign]: f"[{sign}]" for sign in "*?[("})
_ONLY_WILDCARDS = str.maketrans({sign: DISGUISES[sign] for sign in "{,}~/"})  # stay special in a variable's value


def arguments_of(shell: Shell, *words: Word) -> list[str]:
    return [path for word in words for field in fields_of(shell, word) for path in paths_of(shell, field)]


def fields_of(shell: Shell, word: Word) -> list[str]:
    """Expand a word up to its wildcards, which `paths_of` resolves if the program makes that worthwhile."""
    fields = []
    for choice in _braces(shell, _expand(shell, word)):
        *earlier, last = _tilde(shell, choice).split(BREAK)
        fields += [field[:-1] for field in earlier] + [last]
    return [field for field in fields if field]


def paths_of(shell: Shell, field: str) -> list[str]:
    if not any(sign in field for sign in "*?[(") or "noglob" in shell.options:
        return [unquote(field)]
    paths = glob(shell, _as_pattern(field))
    return paths if paths or "nullglob" in shell.options else [unquote(field)]


def text_of(shell: Shell, word: Word) -> str:
    """Expand a word that stays one string, such as an assigned value or a heredoc."""
    return unquote(_tilde(shell, _expand(shell, word)))


def pattern_of(shell: Shell, word: Word) -> str:
    return _as_pattern(_tilde(shell, _expand(shell, word)))


def _as_pattern(text: str) -> str:
    """Let the wildcards that were quoted match only themselves."""
    return unquote(text.translate(_ESCAPED_WILDCARDS))


def _expand(shell: Shell, word: Word) -> str:
    """Put in the values of parameters and substitutions. The result still has the parser's marks."""
    pieces = []
    for part in word:
        shell.analysis.step()
        match part:
            case str():
                pieces.append(part)
            case Parameter():
                pieces.append(_parameter(shell, part))
            case parser.Substitution():
                pieces.append(_inserted(shell, _substitution(shell, part), part.quoted))
            case parser.Arithmetic():
                pieces.append(calculate(shell, text_of(shell, part.expression)))
    return "".join(pieces)


def _inserted(shell: Shell, value: str, quoted: bool) -> str:
    if quoted:
        return quote(value)
    breaks = {ord(separator): separator + BREAK for separator in shell.separators()}
    return value.translate(_ONLY_WILDCARDS | breaks)


def _substitution(shell: Shell, part: parser.Substitution) -> str:
    from context_harness.guards.commands.interpreter.follow import capture

    output = capture(shell, part.script)
    if part.kind == "$":
        return output.rstrip("\n").replace("\0", "")
    name = f"/dev/fd/pipe{len(shell.analysis.files)}"
    shell.write_file(name, output)
    return name


def _braces(shell: Shell, text: str) -> list[str]:
    """Return the text once for each choice of each group, such as {a,b} or {1..3}."""
    shell.analysis.step()
    if "{" in text:
        for group in re.finditer(_GROUP, text):
            if choices := _choices(group[1]):
                before, after = text[: group.start()], text[group.end() :]
                return [word for choice in choices for word in _braces(shell, before + choice + after)]
    return [text]


def _choices(group: str) -> list[str]:
    if not (match := re.fullmatch(_RANGE, group)):
        return group.split(",") if "," in group else []
    if match[1]:
        low, high = sorted(map(int, match.group(1, 2)))
        return [str(number) for number in range(low, high + 1)[:_RANGE_ITEMS]]
    low, high = sorted(map(ord, match.group(3, 4)))
    return [chr(code) for code in range(low, high + 1)[:_RANGE_ITEMS]]


def _tilde(shell: Shell, text: str) -> str:
    user, slash, rest = text[1:].partition("/")
    if not text.startswith("~") or parser.QUOTED in user:
        return text
    variables = {shell.value("USER"): "HOME", "": "HOME", "+": "PWD", "-": "OLDPWD"}
    if user in variables:
        home = shell.value(variables[user], UNKNOWN)
    elif shell.remote:
        home = f"/home/{user}"
    else:
        home = os.path.expanduser(f"~{user}".replace("\0", ""))
    return quote(home) + slash + rest


def _parameter(shell: Shell, part: Parameter) -> str:
    values, operator = _lookup(shell, part), part.operator
    if operator[-1:] in ("-", "=", "?", "+"):
        missing = not values or (operator[0] == ":" and not any(values))
        if missing != (operator[-1] == "+"):
            return _fallback(shell, part)
    elif operator == ":":
        values = _sliced(shell, part, values)
    elif operator:
        argument = _expand(shell, part.argument)
        values = [_reshaped(shell, value, operator, argument) for value in values]
    if "@" not in (part.name, part.subscript):
        if not values and "nounset" in shell.options:
            return UNKNOWN
        if not values:
            shell.analysis.unset_variable = part.name
        values = [" ".join(values)]
    return f" {BREAK}".join(_inserted(shell, value, part.quoted) for value in values)


def _fallback(shell: Shell, part: Parameter) -> str:
    if part.operator[-1] == "?":
        if part.name in shell.variables:
            raise Leave("exit")
        shell.assign(part.name, UNKNOWN)  # The shell stops here, unless it knows a value that we do not.
        return UNKNOWN
    text = _tilde(shell, _expand(shell, part.argument))
    if part.operator[-1] == "=":
        shell.assign(part.name, unquote(text))
    return text or _inserted(shell, "", part.quoted)


def _lookup(shell: Shell, part: Parameter) -> list[str]:
    values, is_whole = shell.values(part.name), _is_whole_array(part)
    if part.prefix == "!" and is_whole:
        return [str(index) for index in range(len(values))]
    if part.prefix == "!":
        return shell.values(shell.value(part.name))
    if not is_whole:
        values = _item(shell, part, values)
    if part.prefix != "#":
        return values
    if any(map(is_vague, values)):
        return [UNKNOWN]
    return [str(len(values if is_whole else "".join(values)))]


def _item(shell: Shell, part: Parameter, values: list[str]) -> list[str]:
    if not part.subscript or UNKNOWN in values[:1]:
        return values[:1]
    key = text_of(shell, parser.Parser(part.subscript.strip("\"'"), shell.analysis).interpolated())
    if keyed := shell.variables.get(f"{part.name}[{key}]"):
        return keyed
    index = calculate(shell, key)
    return [UNKNOWN] if index == UNKNOWN else values[int(index) :][:1]


def _is_whole_array(part: Parameter) -> bool:
    return part.name in ("@", "*") or part.subscript in ("@", "*")


def _sliced(shell: Shell, part: Parameter, values: list[str]) -> list[str]:
    """Apply ${name:offset:length}. A negative number counts from the end."""
    match = re.fullmatch(r" *\(?(-?\d{1,9})?\)?(?:: *(-?\d{1,9}))?", text_of(shell, part.argument))
    if not match or UNKNOWN in "".join(values) or len("".join(values)) > _MAX_MATCHED:
        return [UNKNOWN]
    start, length = int(match[1] or 0), int(match[2] or _MAX_MATCHED)
    if part.name in ("@", "*"):
        values = shell.arguments
    if _is_whole_array(part):
        return values[start:][:length]
    return [value[start:][:length] for value in values]


def _reshaped(shell: Shell, value: str, operator: str, argument: str) -> str:
    """Apply an operator such as `%`, `//` or `^^`."""
    shell.analysis.step()
    if UNKNOWN in value + argument or len(value) > _MAX_MATCHED:
        return UNKNOWN
    if operator[0] in "#%":
        return _trimmed(value, operator, _as_pattern(argument))
    if operator[0] != "/":
        return {"^^": value.upper(), ",,": value.lower(), "^": value[:1].upper() + value[1:]}.get(operator, UNKNOWN)
    old, _, new = argument.partition("/")
    if has_wildcard(old):
        return UNKNOWN
    old = re.escape(unquote(old))
    pattern = {"/#": rf"\A{old}", "/%": rf"{old}\Z"}.get(operator, old or "(?!)")  # Empty, it matches nowhere.
    return re.sub(pattern, lambda _: unquote(new), value, count=0 if operator == "//" else 1)


def _trimmed(value: str, operator: str, pattern: str) -> str:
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


def calculate(shell: Shell, expression: str) -> str:
    """Return the value of a number or a variable. Arithmetic is not done, so what it assigns becomes unknown."""
    for names in re.findall(_ASSIGNED, expression[:_MAX_EXPRESSION]):
        shell.assign("".join(names), UNKNOWN)
    value = expression.strip()
    if value.isidentifier():
        value = shell.value(value, "0")
    return str(int(value)) if re.fullmatch(r"-?[0-9]{1,18}", value) else UNKNOWN


def glob(shell: Shell, pattern: str) -> list[str]:
    """Return the paths that match. Where all of a folder does, it may come as one path that ends in ENTRIES."""
    if pattern.endswith("**/*"):
        pattern = pattern.replace("**/*", "*")
    paths = [""]
    *parents, last = pattern.split("/")
    for part in parents:
        paths = [f"{path}{name}/" for path in paths for name in names_in(shell, path, part)]
        if has_wildcard(part):
            paths = [path for path in paths if os.path.isdir(shell.absolute(path))]
    if not has_wildcard(last):
        return [path + last for path in paths if os.path.lexists(shell.absolute(path + last))]
    return [path + name for path in paths for name in listing(shell, path, last)]


def listing(shell: Shell, folder: str, pattern: str) -> list[str]:
    """Return the entries that match, and note it if they are all that the folder has."""
    names = names_in(shell, folder, pattern)
    shell.analysis.listed_at = shell.analysis.doubts
    takes_all = not pattern.strip("*?") and "*" in pattern and pattern.count("?") < 2
    if takes_all and not 0 < len(names) <= _MAX_LISTED:
        return [ENTRIES]
    visible = set(names_in(shell, folder, "*"))
    # A pattern that happens to match a folder's only entry does not mean "everything".
    if (takes_all or len(visible) > 1) and visible <= set(names):
        shell.analysis.untouched[shell.locate(folder)] = visible
    return names


def names_in(shell: Shell, folder: str, pattern: str) -> list[str]:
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
