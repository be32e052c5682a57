"""Read an inline script for the well-known calls that delete, write or run something."""

import posixpath
import re
from functools import reduce

from context_harness.guards.commands.analysis import ENTRIES, UNKNOWN, join_path
from context_harness.guards.commands.interpreter import Shell
from context_harness.guards.commands.interpreter.follow import follow_process, run, run_text_or_words
from context_harness.guards.commands.interpreter.parser import unescape
from context_harness.guards.commands.rules import check_deletion, check_write
from context_harness.guards.commands.rules.catastrophes import check_folder
from context_harness.shell import first_of

_DELETES = (
    "rmtree remove_tree rm_rf rm_r remove_dir remove_entry remove_entry_secure removeSync emptyDirSync rimrafSync"
)
_DELETES_IF_RECURSIVE = "rm rmSync rmdir rmdirSync remove"
_DELETES_FILE = "os.remove os.unlink fs.unlink File.delete unlink"
_WRITES = "writeFileSync writeFile appendFileSync appendFile file_put_contents"
_PATH_WRITES = "write_text write_bytes touch"  # methods of the path itself
_MOVES = "os.rename os.replace shutil.move fs.renameSync renameSync"
_COPIES = "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree fs.copyFileSync copyFileSync fs.cpSync"
_RUNS = "system popen exec execSync execFile execFileSync spawn spawnSync shell_exec passthru"
_SUBPROCESS = "run call check_call check_output Popen getoutput getstatusoutput"
_MAX_TOKENS = 2_000
_FORK_LOOP = (
    r"(while\s*+\(?(True|1|true)\)?\s*+[:{]|loop\s*+(\{|do))\s*+(os\.|Process\.|pcntl_)?fork\b"
    r"|^\s*+fork(\(\))? while (fork|1)"
)
#   def clean():      and the indented lines below it
_PYTHON_FUNCTION = r"(?m)^def (\w+)\(.*\n(?:[ \t].*\n?|\n)*+"
Value = list[str]  # a string is a list of one
_STRING = r"""[rbfRBF]{0,2}(?:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_COMMAND = r"`[^`]*+`|(?:qx|%x)[({][^)}\n]{0,500}[)}]"
_TOKEN = rf"{_STRING}|{_COMMAND}|[$@]?\w++|::|=[=>]|[!<>]=|->|\S|\n"
_HOLES = {
    "python": r"\{([^{}]{1,200})\}",
    "javascript": r"\$\{([^{}]{1,200})\}",
    "ruby": r"#\{([^{}]{1,200})\}",
    "perl": r"(\$\w+(?:\{\w+\})?)",
    "php": r"(\$\w+)",
}
_FOLDER_NAMES = {"curdir": ".", "pardir": ".."}
_LISTINGS = ("listdir", "readdirSync", "scandir", "iterdir", "glob", "iglob")
_CONDITIONS = frozenset(("if", "unless", "filter", "select", "grep", "and", "&", "?"))
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNCHANGED = "Path PosixPath Pathname str String fspath normpath abspath realpath absolute to_s toString as_posix new"


class ScriptReader:
    def __init__(self, shell: Shell, language: str) -> None:
        self.shell = shell
        self.language = language
        self.names: dict[str, Value] = {}
        self.tokens: list[str] = []
        self.at = 0
        self.database = ""  # the SQLite file that the script opened last
        self.listed = ""  # the folder whose bare names the script has listed

    def read(self, source: str) -> Value:
        outer, value = (self.tokens, self.at), [UNKNOWN]
        self.tokens, self.at = _tokens_of(self.shell, self.language, source), 0
        while self.at < len(self.tokens):
            value = self._statement()
        self.tokens, self.at = outer
        return value

    def _peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead] if self.at + ahead < len(self.tokens) else ""

    def _next(self) -> str:
        self.shell.analysis.step()
        self.at += 1
        return self._peek(-1)

    def _statement(self) -> Value:
        if self._peek(1) not in ("=", "in", "of") and self._peek() != "as":
            return self._expression()
        name, link = self._next(), self._next()
        if name == "as":
            self.names[link] = [UNKNOWN]
        else:
            self.names[name] = self._expression()
        return [UNKNOWN]

    def _expression(self) -> Value:
        value = self._operand()
        while self._peek() in ("+", "/", "%") or (self._peek() == "." and self.language in ("perl", "php")):
            operator, left, right = self._next(), first_of(value), first_of(self._operand())
            if operator == "/":
                value = [join_path(left, right)]
            elif operator == "%":
                value = [left.replace("%s", right, 1)]
            else:
                value = [left + right]
        return value

    def _operand(self) -> Value:
        name = self._next()
        if name in _CLOSERS:
            name, value = "", [item for argument in self._arguments(name) for item in argument]
        elif len(name) > 1 and name[-1] in "'\"`)}":
            name, value = "", [self._string(name)]
        elif name[-1:].isalnum() or name[-1:] == "_":
            value = self.names.get(name, [UNKNOWN])
        elif name == "." and self.language == "javascript":  # a method of something not understood
            name, value = f"?.{self._next()}", [UNKNOWN]
        else:
            return [UNKNOWN]
        while True:
            token = self._peek()
            if token in ("(", "[") or (token == "{" and name == "$ENV"):
                start = self.at
                arguments = self._arguments(self._next())
                source = "".join(self.tokens[start : min(self.at, start + 200)])
                _check_method(self, name, first_of(value), arguments, source)
                value = self._result(name, value, arguments, token == "(")
                name = "".join(arguments[0]) if name == "require" and arguments else ""
            elif token in ("::", "->") or (token == "." and self.language not in ("perl", "php")):
                self._next()
                name = f"{name[-100:]}.{self._next()}"
                if self._peek() not in ("(", "["):
                    value = self._result(name, value, [], False)
            elif name and self.language in ("perl", "ruby") and (token[:1] in ("'", '"', "$") or token[:1].isupper()):
                _check_call(self, name, self._bare_arguments(), "")
                return [UNKNOWN]
            else:
                return value

    def _arguments(self, opener: str) -> list[Value]:
        arguments: list[Value] = []
        starts = True
        while self._peek() not in ("", _CLOSERS[opener]):
            if self._peek() in (",", "\n"):
                starts |= self._next() == ","
            elif starts and self._peek(1) == "=" and self._peek() in ("path", "args"):
                self.at += 2
            elif starts:
                arguments.append(self._statement())
                starts = False
            else:  # more than we understand, such as a conditional
                self._statement()
                arguments[-1] = [UNKNOWN]
        self._next()
        return arguments

    def _bare_arguments(self) -> list[Value]:
        arguments = [self._expression()]
        while self._peek() == ",":
            self._next()
            arguments.append(self._expression())
        return arguments

    def _string(self, token: str) -> str:
        if token.startswith(("qx", "%x")):
            token = f"`{token[3:-1]}`"
        body = token.lstrip("rbfRBF")
        prefix, quote = token[: -len(body)].lower(), body[0]
        text = body[3:-3] if body.startswith(quote * 3) else body[1:-1]
        if "r" not in prefix:
            text = unescape(text)
        has_holes = {"python": "f" in prefix, "javascript": quote == "`"}.get(self.language, quote != "'")
        if has_holes and self.language in _HOLES:
            text = re.sub(_HOLES[self.language], lambda hole: "".join(self.read(hole[1])[:1]), text)
        if quote == "`" and self.language in ("perl", "ruby", "php"):
            follow_process(self.shell.spawn(), text)
            return UNKNOWN
        return text

    def _result(self, name: str, receiver: Value, arguments: list[Value], called: bool) -> Value:
        """Work out the usual ways of naming a folder. Any other result is unknown."""
        owner, _, last = name.rpartition(".")
        texts = [first_of(argument) for argument in arguments]
        subject = first_of(texts, first_of(receiver))
        if last in _LISTINGS and called:
            return self._listing(name, receiver, texts)
        if last == "format" and receiver and arguments:
            return [reduce(lambda text, value: text.replace("{}", value, 1), texts, receiver[0])]
        if last in _FOLDER_NAMES:
            return [_FOLDER_NAMES[last]]
        if last in ("home", "homedir"):
            return [self.shell.value("HOME")]
        if last in ("cwd", "getcwd", "pwd", "getwd") or (last == "Path" and called and not texts):
            return [self.shell.cwd]
        if last in ("environ", "env", "getenv", "ENV", "$ENV") or owner.endswith(("environ", "env", "ENV")):
            key = first_of(texts, last)
            if key == UNKNOWN:  # a bare word, as in $ENV{HOME}
                key = self.tokens[self.at - 2]
            return [self.shell.value(key) or UNKNOWN]
        if last in ("expanduser", "expand_path", "expandvars"):
            return [re.sub(r"^(~|\$HOME)(?=/|$)", lambda _: self.shell.value("HOME"), subject)]
        if last in ("parent", "dirname") and UNKNOWN not in subject:
            return [posixpath.dirname(subject.rstrip("/")) or "."]
        if last == "join" and receiver != [UNKNOWN]:
            return [receiver[0].join(arguments[0])] if receiver and arguments else [UNKNOWN]
        if last in ("join", "resolve", "joinpath", *_UNCHANGED.split()):
            if last == "joinpath" or not texts:
                texts = receiver[:1] + texts
            if last in ("resolve", "abspath", "realpath", "absolute"):
                return [self.shell.absolute(join_path("", *texts))]
            return [join_path("", *texts)]
        if last == "split" and len(subject) < 1000:
            return subject.split() or first_of(receiver).split()
        if last == "argv" and self.tokens[self.at - 2] == "1":
            return [self.shell.value("1", UNKNOWN)]
        return [UNKNOWN]

    def _listing(self, name: str, receiver: Value, texts: list[str]) -> Value:
        """Return a stand-in for all of a folder, if the script has no condition that could pick among it."""
        owner, _, last = name.rpartition(".")
        if not _CONDITIONS.isdisjoint(self.tokens):
            return [UNKNOWN]
        if last in ("listdir", "readdirSync"):
            self.listed = self.shell.locate(first_of(texts) or ".")
            return [ENTRIES]
        self.listed = ""
        parts = texts[:1]
        if name != last and owner not in ("os", "glob", "Dir"):  # a method of the folder itself
            parts.insert(0, first_of(receiver))
        if not last.endswith("glob"):
            parts.append("*")
        pattern = join_path("", *parts)
        return [pattern[:-1] + ENTRIES if posixpath.basename(pattern) == "*" else UNKNOWN]


def check_script(shell: Shell, language: str, source: str) -> None:
    if len(source) < 200 and "print" not in source and re.search(_FORK_LOOP, source):
        shell.analysis.refuse_fork_bomb()
    if language == "python":
        source = _without_uncalled_functions(shell, source)
        for name, alias in re.findall(r"\b(rmtree|subprocess|os) as (\w+)", source)[:3]:
            source = re.sub(rf"(?<![\w./-]){alias}(?=[(.])", name, source)
    shell.note_script(source)
    ScriptReader(shell, language).read(source)


def _without_uncalled_functions(shell: Shell, source: str) -> str:
    def if_called(function: re.Match[str]) -> str:
        shell.analysis.step()
        return function[0] if source.count(function[1]) > 1 else ""

    return re.sub(_PYTHON_FUNCTION, if_called, source)


def _check_method(reader: ScriptReader, name: str, path: str, arguments: list[Value], text: str) -> None:
    """Judge a call that may be a method of a path. `text` is the source of its arguments."""
    method = name.rpartition(".")[2]
    if method in _PATH_WRITES.split():
        check_write(reader.shell, path, method, keeps=method == "touch")
    elif method == "unlink" and path != UNKNOWN:
        check_deletion(reader.shell, path, method, recursive=False)
    else:
        _check_call(reader, name, arguments, text)


def _check_call(reader: ScriptReader, name: str, arguments: list[Value], text: str) -> None:
    if not arguments or not arguments[0]:
        return
    owner, _, last = name.rpartition(".")
    shell, first = reader.shell, arguments[0]
    mode = "".join(arguments[1]) if arguments[1:] else ""
    if last in _DELETES.split() or (last in _DELETES_IF_RECURSIVE.split() and _is_recursive(reader, arguments, text)):
        for path in first:
            # The names in one folder are not all of another.
            if not path.endswith(ENTRIES) or reader.listed in ("", shell.locate(posixpath.dirname(path) or ".")):
                check_deletion(shell, path, last)
    elif name in _DELETES_FILE.split() or last in ("unlinkSync", "rmSync"):
        check_deletion(shell, first[0], last, recursive=False)
    elif name in _MOVES.split():
        run(shell.spawn(), ["mv", first[0], mode or UNKNOWN])
    elif name in _COPIES.split():
        run(shell.spawn(), ["cp", first[0], mode or UNKNOWN])
    elif last in ("chmod_R", "chown_R"):
        for path in arguments[-1]:
            check_folder(shell, path, last, "change the permissions or owner of")
    elif name == "sqlite3.connect":
        reader.database = first[0]
    elif last in ("execute", "executescript") and posixpath.isfile(shell.locate(reader.database)):
        run(shell.spawn(), ["sqlite3", reader.database, first[0]])
    elif last == "chdir":
        shell.cwd = shell.locate(first[0])
    elif last in _WRITES.split() or name == "File.write":
        check_write(shell, first[0], last, keeps=last.startswith("append") or "APPEND" in text)
    elif last == "open" and (found := re.match(r"[rb]?([wa+])", mode) or re.search(r"""mode=['"][rb]?([wa+])""", text)):
        check_write(shell, first[0], last, keeps=found[1] != "w")
    elif name in ("exec", "eval") and reader.language == "python":
        reader.read(first[0])
    elif name in ("os.execv", "os.execvp", "os.execl", "os.execlp"):
        run(shell.spawn(), [word for argument in arguments[1:] for word in argument])
    elif _runs_a_command(reader, owner, last):
        child = shell.spawn()
        if "cwd" in text:
            child.cwd = shell.locate("".join(reader.names.get("cwd", [UNKNOWN])[:1]))
        words = [word for argument in arguments for word in argument if word != UNKNOWN or argument is first]
        run_text_or_words(child, words)


def _is_recursive(reader: ScriptReader, arguments: list[Value], text: str) -> bool:
    """The options stand in the call, or in a variable that is set elsewhere."""
    by_name = len(arguments) > 1 and "{" not in text
    return "recursive:true" in ("".join(reader.tokens[:_MAX_TOKENS]) if by_name else text)


def _runs_a_command(reader: ScriptReader, owner: str, name: str) -> bool:
    if name == "exec" and reader.language == "javascript":  # Most belong to a pattern or a database.
        return owner in ("", "cp", "child_process")
    if name == "exec":
        return reader.language != "python"
    if name in _SUBPROCESS.split():
        return owner in ("subprocess", "sp") or (not owner and "subprocess" in reader.tokens[:_MAX_TOKENS])
    return name in _RUNS.split() or (owner, name) == ("os", "execute")


def _tokens_of(shell: Shell, language: str, source: str) -> list[str]:
    comment = {"javascript": r"//[^\n]*", "php": r"(?://|#)[^\n]*"}.get(language, r"#[^\n]*")
    tokens = []
    for match in re.finditer(f"(?s)({comment})|{_TOKEN}", source):
        shell.analysis.step()
        if not match[1]:
            tokens.append(match[0])
    return tokens
