"""Read bash into a tree of commands. As in bash itself, a word keeps its quoting as marks until it is expanded."""

import re
from collections.abc import Iterator, Sequence

from context_harness.base.hints import NamedTuple
from context_harness.guards.commands.analysis import UNKNOWN, Analysis, TooComplex

_REDIRECT = re.compile(r"(\d{0,4}|\{\w{1,40}\})(<<[<-]?|&>>?|>[>|&]|<[>&]|[<>](?!\())")
_TOKEN = re.compile(r"(?:[ \t]+|\\\n)*+(?:#[^\n]*)?(;;?&?|&&?|\|[|&]?|[()\n]|[^ \t\n;&|<>()]{0,40})")
_CLOSERS = frozenset(("then", "elif", "else", "fi", "do", "done", "esac", "}"))
_MAX_DEPTH = 60
_BARE = re.compile(r"""[^ \t\n;&|<>()'"`$\\]+""")
_QUOTED = re.compile(r"""[^'"`$\\}]+""")
_NAME = r"[A-Za-z_][A-Za-z0-9_]*|[0-9@*#?$!-]"
#   ${#list[@]}   ${!name}   ${name:-word}   ${name%%pattern}
_BRACED = (
    r"([#!](?=\w)|!(?=#))?(\w+|[@*#?$!-]|)(?:\[((?:[^][]|\[[^]]{0,9}\]){0,200})\])?"
    r"(:?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|[:@])?"
)
_ESCAPE = r"(?s)\\(?:x([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{1,4})|U000([0-9a-fA-F]{5})|([0-7]{1,3})|(.))"
_SURROGATES = range(0xD800, 0xE000)
_LETTERS = dict(zip("abefnrtv\\'\"\n", [*"\a\b\x1b\f\n\r\t\v\\'\"", ""], strict=True))
# Unicode noncharacters, as in `analysis`.
QUOTED = "\ufdd4"  # starts a quoted piece, so that even "" makes an argument
BREAK = "\ufdd5"  # follows the blank at which one argument ends
DISGUISES = {sign: chr(0xFDE0 + number) for number, sign in enumerate("*?[({,}~/")}  # for signs that are quoted
_HIDE = str.maketrans(DISGUISES)
_SHOW = str.maketrans({disguise: sign for sign, disguise in DISGUISES.items()} | {QUOTED: "", BREAK: ""})
# A field that is annotated with a bare string would cost every hook a millisecond.
Word = Sequence["Part"]
Script = list["Command"]


def quote(text: str) -> str:
    return QUOTED + text.translate(_HIDE)


def unquote(text: str) -> str:
    return text.translate(_SHOW)


class Parameter(NamedTuple):
    """$name, or ${prefix name[subscript] operator argument}."""

    name: str
    quoted: bool
    prefix: str = ""
    subscript: str = ""
    operator: str = ""
    argument: Word = ()


class Substitution(NamedTuple):
    kind: str  # "$" for $(...) and backticks, "<" or ">" for a process
    script: Script
    quoted: bool


class Arithmetic(NamedTuple):
    expression: Word


class Simple(NamedTuple):
    """A program with its arguments, or the (a b c) of an array."""

    words: list[Word]


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: list["Part"]  # a heredoc's body is filled in when its line ends


class Group(NamedTuple):
    operator: str  # what encloses or joins the commands: { ( | && || & or !
    script: Script
    redirects: Sequence[Redirect] = ()


class If(NamedTuple):
    branches: list[tuple[Script, Script]]  # condition and body; `else` has an empty condition


class LoopForm(NamedTuple):
    keyword: str  # for, while or until
    body: Script
    condition: Script
    name: str = ""
    words: Sequence[Word] = ()


class Case(NamedTuple):
    subject: Word
    branches: list[tuple[list[Word], Script, bool]]  # patterns, body, and whether it falls through


class Function(NamedTuple):
    name: str
    body: Script


Part = str | Parameter | Substitution | Arithmetic | Simple
Command = Simple | Group | If | LoopForm | Case | Function


class Parser:
    """Never gives up on bad syntax: it notes the fault and reads on, since what follows may still run."""

    def __init__(self, text: str, analysis: Analysis, depth: int = 0) -> None:
        self.text = text
        self.analysis = analysis
        self.depth = depth
        self.at = 0
        self._heredocs: list[Redirect] = []  # whose bodies come after this line

    def commands(self, *closers: str) -> Iterator[Command]:
        """Yield each command as soon as it is whole, so that the first are judged even if the last cannot be."""
        waiting: Script = []
        self._skip_lines()
        while self.at < len(self.text) and self._token() not in closers:
            start = self.at
            waiting.append(self._chain())
            if self.at == start:
                stray = self._token() or self.text[start]
                self._fault(f"`{stray}` is out of place")
                self.at += len(stray)
            self._skip_lines()
            if not self._heredocs:
                yield from waiting
                waiting = []
        yield from waiting

    def _script(self, *closers: str) -> Script:
        """Read commands up to one of the closing tokens, which stays unread."""
        self.depth += 1
        if self.depth > _MAX_DEPTH:
            raise TooComplex
        script = list(self.commands(*closers))
        self.depth -= 1
        return script

    def _block(self, closer: str) -> Script:
        script = self._script(closer)
        self._expect(closer)
        return script

    def _skip_lines(self) -> None:
        while self._keyword("\n"):
            while self._heredocs:
                self._heredoc_body(self._heredocs.pop(0))

    def _chain(self) -> Command:
        command = self._pipeline()
        while operator := self._keyword("&&", "||"):
            self._skip_lines()
            command = Group(operator, [command, self._pipeline()])
        if self._keyword("&"):
            command = Group("&", [command])
        self._keyword(";")
        return command

    def _pipeline(self) -> Command:
        while self._keyword("time", "-p", "coproc"):
            pass
        if self._keyword("!"):
            return Group("!", [self._pipeline()])
        stages = [self._command()]
        while self._keyword("|", "|&"):
            self._skip_lines()
            stages.append(self._command())
        return Group("|", stages) if stages[1:] else stages[0]

    def _command(self) -> Command:
        redirects: list[Redirect] = []
        command = self._compound() or self._simple(redirects)
        self._redirects(redirects)
        return Group("{", [command], redirects) if redirects else command

    def _simple(self, redirects: list[Redirect]) -> Command:
        words: list[Word] = []
        self._redirects(redirects)
        while word := self._word():
            if self.text.startswith("=(", self.at - 1):
                word.append(self._array())
            elif not words and self._token() == "(" and self._match(r"\( *\)"):
                return self._function(str(word[0]))
            words.append(word)
            self._redirects(redirects)
        return Simple(words)

    def _array(self) -> Simple:
        self._take("(")
        words = self._words("\n")
        self._expect(")")
        return Simple(words)

    def _redirects(self, redirects: list[Redirect]) -> None:
        self._token()
        while match := self._match(_REDIRECT):
            redirects.append(Redirect(match[1], match[2], self._next_word()))
            if match[2] in ("<<", "<<-"):
                self._heredocs.append(redirects[-1])
            self._token()

    def _heredoc_body(self, redirect: Redirect) -> None:
        delimiter = "".join(part for part in redirect.target if isinstance(part, str))
        indent = r"\t*+" if redirect.operator == "<<-" else ""
        ending = r"\n|\Z|(?=\))" if self.depth else r"\n|\Z"  # bash lets `EOF)` end a substitution too
        match = self._match(rf"(?ms)(.*?)(?:^{indent}{re.escape(unquote(delimiter))}(?:{ending})|\Z)")
        assert match  # The end of the text matches too.
        body = re.sub(rf"(?m)^{indent}", "", match[1]) if indent else match[1]
        redirect.target[:] = [quote(body)] if QUOTED in delimiter else self._inner(body).interpolated()

    def _compound(self) -> Command | None:
        if self._token() in _CLOSERS:
            return Simple([])
        if expression := self._arithmetic():
            return self._let(expression)
        match self._keyword("(", "{", "if", "while", "until", "for", "select", "case", "function", "[["):
            case "(":
                return Group("(", self._block(")"))
            case "{":
                return Group("{", self._block("}"))
            case "if":
                return self._if()
            case "while" | "until" as keyword:
                condition = self._block("do")
                return LoopForm(keyword, self._block("done"), condition)
            case "for" | "select":
                return self._for()
            case "case":
                return self._case()
            case "function":
                name = self._keyword(self._token())
                self._match(r" *\( *\)")
                return self._function(name)
            case "[[":
                return self._test()
        return None

    def _if(self) -> If:
        branches: list[tuple[Script, Script]] = []
        while not branches or self._keyword("elif"):
            branches.append((self._block("then"), self._script("elif", "else", "fi")))
        if self._keyword("else"):
            branches.append(([], self._script("fi")))
        self._expect("fi")
        return If(branches)

    def _for(self) -> Command:
        name = self._token()
        if clauses := self._arithmetic():
            start, condition, step, *_ = (self._let(part.strip() or "1") for part in f"{clauses};;".split(";"))
            return Group("{", [start, LoopForm("while", self._for_body(), [step, condition])])
        self._take(name)
        self._skip_lines()
        words: list[Word] = [[Parameter("@", quoted=True)]]
        if self._keyword("in"):
            words = self._words()
        return LoopForm("for", self._for_body(), [], name, words)

    def _for_body(self) -> Script:
        self._keyword(";")
        self._skip_lines()
        if self._keyword("{"):
            return self._block("}")
        self._expect("do")
        return self._block("done")

    def _let(self, expression: str) -> Simple:
        return Simple([["let"], self._inner(expression).interpolated()])

    def _case(self) -> Case:
        case = Case(self._next_word(), [])
        self._skip_lines()
        self._expect("in")
        self._skip_lines()
        while self._token() != "esac" and (patterns := self._words("(", "|")) and self._take(")"):
            body = self._script(";;", ";&", ";;&", "esac")
            case.branches.append((patterns, body, "&" in self._keyword(";;", ";&", ";;&")))
            self._skip_lines()
        self._expect("esac")
        return case

    def _function(self, name: str) -> Function:
        self._skip_lines()
        return Function(name, [self._command()])

    def _test(self) -> Simple:
        """Inside [[ ]], the operators of the shell are ordinary words."""
        words: list[Word] = [["[["]]
        while self._token() not in ("]]", ";") and self.at < len(self.text):
            if words[-1] == ["=~"]:
                words.append(self._regex())
            elif not self._keyword("\n"):
                words.append(self._word() or [self._keyword("&&", "||") or self._character()])
        self._expect("]]")
        return Simple(words)

    def _regex(self) -> Word:
        """After `=~`, a bar is part of the word, and so is all that stands in parentheses."""
        parts, depth = self._word(), 0
        while (char := self.text[self.at : self.at + 1]) not in ("", "\n") and (depth or char in "(|"):
            depth += {"(": 1, ")": -1}.get(char, 0)
            parts += [self._character(), *self._word()]
        return parts

    def _token(self) -> str:
        """Skip blanks and a comment, and return the operator or keyword that may come next."""
        match = self._match(_TOKEN)
        assert match  # Even an empty text matches.
        self.at = match.start(1)
        return match[1]

    def _keyword(self, *keywords: str) -> str:
        """Read the next token and return it, if it is one of these."""
        token = self._token()
        return token if token in keywords and self._take(token) else ""

    def _match(self, pattern: str | re.Pattern[str]) -> re.Match[str] | None:
        self.analysis.step()
        if match := re.compile(pattern).match(self.text, self.at):
            self.at = match.end()
        return match

    def _character(self) -> str:
        self.at += 1
        return self.text[self.at - 1 : self.at]

    def _take(self, token: str) -> bool:
        found = self.text.startswith(token, self.at)
        if found:
            self.at += len(token)
        return found

    def _expect(self, token: str) -> None:
        if not self._take(token):
            self._fault(f"`{token}` is missing")

    def _fault(self, what: str) -> None:
        self.analysis.unchecked(f"it has a syntax error ({what})")

    def _inner(self, text: str) -> "Parser":
        return Parser(text, self.analysis, self.depth)

    def _words(self, *separators: str) -> list[Word]:
        words: list[Word] = []
        while (word := self._next_word()) or self._keyword(*separators):
            words.append(word)
        return [word for word in words if word]

    def _next_word(self) -> list[Part]:
        self._token()
        return self._word()

    def _word(self) -> list[Part]:
        """Return the word that starts here; empty if none does."""
        parts: list[Part] = []
        while self.at < len(self.text):
            char = self.text[self.at]
            if match := self._match(_BARE):
                if match[0][-1] in "!@*+?" and self.text.startswith("(", self.at):  # !(a|b)
                    self.at = self._balanced_end(self.at)
                parts.append(self.text[match.start() : self.at])
            elif char in "'\"`$\\":
                parts += self._special(quoted=False)
            elif self._take("<(") or self._take(">("):
                parts.append(Substitution(char, self._block(")"), False))
            else:
                break
        return parts

    def interpolated(self, closer: str = "", quoted: bool = True) -> list[Part]:
        """Read up to `closer` where spaces do not end a word: in double quotes, a heredoc or ${...}."""
        plain_quotes = ('"', '\\"') if closer == "" else ()  # In a heredoc, these mean nothing.
        parts: list[Part] = []
        while self.at < len(self.text) and (char := self.text[self.at]) != closer:
            if match := self._match(_QUOTED):
                parts.append(quote(match[0]) if quoted else match[0].replace(" ", f" {BREAK}"))
            elif char == "}" or (char == "'" and quoted) or self.text.startswith(plain_quotes, self.at):
                parts.append(quote(self._character()))
            else:
                parts += self._special(quoted)
        return parts

    def _arithmetic(self) -> str | None:
        """Read ((...)) and return what is inside, or None if these are two subshells instead."""
        if not self.text.startswith("((", self.at):
            return None
        start, end = self.at + 2, self._balanced_end(self.at + 1)
        if not self.text.startswith(")", end):
            return None
        self.at = end + 1
        return self.text[start : end - 1] or "0"

    def _special(self, quoted: bool) -> list[Part]:
        match self._character():
            case "$":
                return self._dollar(quoted)
            case '"':
                return self._double_quoted()
            case "'":
                return [quote(self._up_to("[^']*+", "'"))]
            case "`":
                source = re.sub(r"\\([$`\\])", r"\1", self._up_to(r"(?s)(?:[^`\\]++|\\.)*+", "`"))
                if quoted:
                    source = source.replace('\\"', '"')
                return [Substitution("$", self._inner(source)._script(), quoted)]
        escaped = self._character()
        if escaped == "\n":
            return []
        if quoted and escaped not in '$`"\\':
            escaped = "\\" + escaped
        return [quote(escaped)]

    def _double_quoted(self) -> list[Part]:
        start = self.at
        parts = self.interpolated('"')
        if self._take('"'):
            return parts or [quote("")]
        self.at = start
        return [quote(self._unclosed('"'))]

    def _up_to(self, body: str, closer: str) -> str:
        match = self._match(body + closer)
        return match[0][:-1] if match else self._unclosed(closer)

    def _unclosed(self, closer: str) -> str:
        """Let a quote that never ends run to the end of its line."""
        self._fault(f"a closing {closer} is missing")
        line = self.text[self.at :].partition("\n")[0]
        self.at += len(line)
        return line + UNKNOWN

    def _dollar(self, quoted: bool) -> list[Part]:
        if expression := self._arithmetic():
            return [Arithmetic(self._inner(expression).interpolated())]
        if self._take("("):
            return [Substitution("$", self._block(")"), quoted)]
        if self._take("{") and (match := self._match(_BRACED)):
            prefix, name, subscript, operator = match.groups("")
            # A pattern keeps its wildcards even inside double quotes.
            argument = self.interpolated("}", quoted and operator[:1] not in ("#", "%", "/"))
            self._expect("}")
            return [Parameter(name, quoted, prefix, subscript, operator, argument)]
        if not quoted and self._take("'"):
            return [quote(unescape(self._up_to(r"(?s)(?:[^'\\]++|\\.)*+", "'")))]
        if not quoted and self._take('"'):
            return self._double_quoted()
        if match := self._match(_NAME):
            return [Parameter(match[0], quoted)]
        return ["$"]

    def _balanced_end(self, opening: int) -> int:
        """Return the place just after the parenthesis that closes this one."""
        depth = 0
        for match in re.compile("[()]").finditer(self.text, opening):
            self.analysis.step()
            depth += {"(": 1, ")": -1}[match[0]]
            if not depth:
                return match.end()
        return len(self.text)


def unescape(text: str) -> str:
    return re.sub(_ESCAPE, _escaped, text) if "\\" in text else text


def _escaped(match: re.Match[str]) -> str:
    if match[5]:
        return _LETTERS.get(match[5], match[0])
    code = int(match[4], 8) if match[4] else int(match[1] or match[2] or match[3], 16)
    return match[0] if code in _SURROGATES else chr(code)
