"""Find the project's lines that a stack trace, a compiler or a link points to, wherever the program ran."""

import os
import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from functools import cached_property
from typing import NamedTuple

from context_harness.base.text import shorten_middle
from context_harness.base.workspace import Workspace
from context_harness.collect.files import is_plain_name, optional_text
from context_harness.redact import is_secret_file

_MAX_LINE = 1000
_MAX_TEXT = 100_000
_MAX_FRAMES = 40
_INNERMOST_LAST = ('", line ', "most recent call last", "\nE  ")

# A file's extension, then its line, as each tool writes it:
#   a.js:12:5    a.tsx?t=17:12:5    a.py", line 12    a.cs:line 12    a.php on line 12    a.php(12)    a.ts(12,5)
#   A.java:[12,5]    a.py#L12    ./a.js 12:5    and without a line:  a.py in total(cart)    a.py::test_total
#   and in a JSON record:  a.go", "source.line": 12    a.py", "lineno": 12
_PLACE = (
    r"\.[A-Za-z][A-Za-z\d+]{0,9}(?P<end>)(?:\?[\w=&.-]{1,80})?"
    r"(?:(?::\[?|[\"']?[,:]? (?:on |at )?line:? |:line |\((?=\d+[,)])|#L| (?=\d+:\d+\b(?!:))"
    r"|\", \"[\w.]{0,20}line(?:no)?\": )(?P<line>\d{1,7})\b"
    r"|(?<=\.py)(?= in [\w<]|::\w))"
)
_JVM_FILES = (".java:", ".kt:", ".scala:", ".groovy:")
#   at com.shop.Cart.total(Cart.java:12)    at app//com.shop.Cart$1.run(Cart.kt:12)
_JVM_FRAME = r"\bat (?:\S*/)?(?:([\w.]+)\.)?[\w$]+\.([\w$<>-]+) ?\((\w+\.(?:java|kt|scala|groovy)):(\d{1,7})\)"
#   , in total    :in `total'    :in 'Cart#total'    ::test_total
_NAME_AFTER = r"(?:[,:]? ?in [`']?(?:block (?:\(.{1,12}\) )?in )?|(?:::\w+)*::)(?:[\w:]+[#.])?(?!block )(\w+)"
#   at Cart.total (    at Shop.Cart.Total(Int32 n) in    total@    #0 0x55d in total
_NAME_BEFORE = (
    r"(?:\bat (?:async |new )?|^\s*(?=\S+@)|0x\w+ in |#\d+ {2,})"
    r"(?:[\w$.<>`+:]*[.:])?([\w$]+)(?: ?[(@\[]| \S*/)"
)
#   /app/my shop/a.js    C:\My Shop\a.cs    file:///app/a.js    webpack:///./src/a.js
_PATH_START = r"(?:^|(?<=[\s(\[@=]))(?:[a-z-]{3,20}://|[A-Za-z]:[\\/]|[.~]{0,2}[\\/](?=\S))"

_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/", "/node_modules/")
_LIBRARY = (
    r"/lib(?:64)?/(?:python|pypy|ruby)|/python[\d.]*/lib/|conda\d?/(?:envs/[^/]+/)?lib/|/gems/|/pkg/mod/|/vendor/"
    r"|/(?:local/go|go[-/]?[\d.]+(?:/x64)?|libexec)/src/|/\.cargo/|/\.rustup/|^/rustc/|/\.m2/|/\.nuget/|/sysdeps/"
    r"|^/usr/(?:local/)?(?:include|lib|share)/|^/(?:node:|internal/(?:modules|process)/|<)|extension://"
)
# Where containers mount a project, or the one folder of it that they were built from.
_MOUNTS = ("app", "code", "workspace", "srv", "html", "task", "project", "build")
_COMPILED = r"(?:^|/)(?:dist|build|out|lib)/(.+)\.[cm]?js$"


class Frame(NamedTuple):
    path: str  # a project file
    line: int  # 0 where the trace gives none
    function: str = ""


class PathResolver:
    """Maps paths from containers, CI, Windows, URLs and installed copies to the project. Lists it only on demand."""

    def __init__(self, list_paths: Callable[[], Collection[str]], workspace: Workspace) -> None:
        self._list_paths = list_paths
        self._workspace = workspace
        self._resolved: dict[str, str | None] = {}

    def resolve(self, raw: str) -> str | None:
        """Return the project's path for `raw`, or None for a library's file or an ambiguous name."""
        if raw not in self._resolved:
            path = _normalise(raw)
            found = self._find(path) if is_plain_name(path) else None
            self._resolved[raw] = None if found is None or is_secret_file(found) else found
        return self._resolved[raw]

    def resolve_class(self, package: str, name: str) -> str | None:
        """Return the file of a JVM frame, which gives a package and a base name but no folder."""
        folders = "/" + "/".join([*package.split("."), name]).lstrip("/")
        for path in self._named(name):
            if (package and f"/{path}".endswith(folders)) or self._declared_package(path) == package:
                return path
        return None

    def _find(self, path: str) -> str | None:
        if path.startswith(("package:", "dart:")):
            return self._dart_source(path)
        root = self._workspace.root.replace("\\", "/") + "/"
        if path.lower().startswith(root.lower()):
            path = path[len(root) :]
        elif os.path.isabs(path):  # The program may have been run through a link.
            path = self._workspace.relative(path) or path
        candidates = self._named(path.rpartition("/")[2])
        if path in candidates:
            return path
        lowered = "/" + path.lower().lstrip("/")
        for folder in _PACKAGE_FOLDERS:
            if folder in lowered:
                return self._installed_copy(lowered.rpartition(folder)[2], folder, candidates)
        if re.search(_LIBRARY, lowered):
            return None
        if compiled := re.search(_COMPILED, path):
            sources = (self._best_match(compiled[1] + ending) for ending in (".ts", ".tsx"))
            if source := next(filter(None, sources), None):
                return source
        if not path.startswith("/") and self._workspace.contains(path) and os.path.isfile(self._workspace.path(path)):
            return path
        return self._best_match(path)

    def _dart_source(self, uri: str) -> str | None:
        """Return lib/cart.dart for package:shop/cart.dart, if a pubspec.yaml of the project names `shop`."""
        package, _, module = uri.removeprefix("package:").partition("/")
        for manifest in self._named("pubspec.yaml"):
            path = f"{manifest[: -len('pubspec.yaml')]}lib/{module}"
            is_named = re.search(rf"(?m)^\W?name: *['\"]?{re.escape(package)}\b", self._head(manifest))
            if is_named and path in self._named(module.rpartition("/")[2]):
                return path
        return None

    def _best_match(self, path: str) -> str | None:
        """Return the one file that shares the longest ending with `path`, if that is enough to go by."""
        parts = path.lower().split("/")
        mounted = path.startswith("/") and (len(parts) == 2 or parts[-2] in _MOUNTS)
        # A file that really is elsewhere on this machine is not ours for a short likeness.
        elsewhere = os.path.isabs(path) and os.path.isfile(path)
        ranked = []
        for candidate in self._named(parts[-1]):
            own = candidate.lower().split("/")
            shared = 1  # names at the end of both paths
            while shared < min(len(own), len(parts)) and own[-shared - 1] == parts[-shared - 1]:
                shared += 1
            whole = shared in (len(own), len(parts))
            is_sure = shared >= 3 or (shared == 2 and whole)
            is_likely = shared == 2 or whole or mounted
            if is_sure or (is_likely and not elsewhere):
                ranked.append(((shared, whole), candidate))
        ranked.sort(reverse=True)
        return ranked[0][1] if ranked and (len(ranked) == 1 or ranked[0][0] > ranked[1][0]) else None

    def _installed_copy(self, module: str, folder: str, candidates: list[str]) -> str | None:
        """Return the source of an installed file, if its package is this project's own."""
        if folder == "/node_modules/":
            package = "/".join(module.split("/")[: 2 if module.startswith("@") else 1])
            module = module[len(package) + 1 :]
        else:
            module = module.rpartition(".egg/")[2]
        for path in sorted(candidates, key=len):
            if not f"/{path.lower()}".endswith(f"/{module}"):
                continue
            home = path[: -len(module)]
            if folder == "/node_modules/":
                if re.search(rf'"name":\s*"{re.escape(package)}"', self._head(home + "package.json")):
                    return path
            # Inside another package, it would be a different module that has the same name.
            elif home in ("", "src/", "lib/") or (
                "/" in module and home + "__init__.py" not in self._named("__init__.py")
            ):
                return path
        return None

    def _named(self, name: str) -> list[str]:
        return self._by_name.get(name.lower(), [])

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for path in self._list_paths():
            by_name.setdefault(path.rpartition("/")[2].lower(), []).append(path)
        return by_name

    def _declared_package(self, path: str) -> str:
        declaration = re.search(r"(?m)^\W?package ([\w.]+)", self._head(path))
        return declaration[1] if declaration else ""

    def _head(self, path: str) -> str:
        return optional_text(self._workspace, path, 4000)


def _normalise(raw: str) -> str:
    """Return a plain path with `/`. That of a URL is relative, as its server's root may be any folder."""
    path = raw.strip().replace("\\", "/")
    scheme, is_url, rest = path.partition("://")
    if is_url and "extension" not in scheme:
        if "%" in rest:
            from urllib.parse import unquote

            rest = unquote(rest)
        path = rest.partition("?")[0].partition("/")[2].rpartition("/./")[2].removeprefix("@fs")
        if scheme == "file" and path[1:2] != ":":
            path = "/" + path
    inner = posixpath.normpath("/" + path.lstrip("/"))  # At a root, it drops each leading "..".
    return inner if path.startswith("/") else inner[1:]


def project_frames(text: str, resolver: PathResolver) -> tuple[Frame, ...]:
    """Return the places in the project that a text points to, innermost first, each once."""
    text = shorten_middle(text, _MAX_TEXT)
    if any(sign in text for sign in _INNERMOST_LAST) and "recent call first" not in text:
        frames = list(_frames(text, resolver))[::-1]
    else:  # The root cause comes last.
        frames = [frame for cause in text.split("Caused by: ")[::-1] for frame in _frames(cause, resolver)]
    places: dict[tuple[str, int], Frame] = {}
    for frame in frames:  # Of several at one line, the outermost names its function: the others are what it called.
        if frame.function or frame[:2] not in places:
            places[frame[:2]] = frame
    return tuple(places.values())[:_MAX_FRAMES]


def _frames(text: str, resolver: PathResolver) -> Iterator[Frame]:
    lines = [line[:_MAX_LINE] for line in text.split("\n")]
    for index, line in enumerate(lines):
        if "." not in line:
            continue
        if any(ending in line for ending in _JVM_FILES) and (jvm := re.search(_JVM_FRAME, line)):
            if path := resolver.resolve_class(jvm[1] or "", jvm[3]):
                yield Frame(path, int(jvm[4]), jvm[2])
            continue
        done, following = 0, lines[index + 1 : index + 12]
        for place in re.finditer(_PLACE, line):
            lead, done = line[done : place.end("end")], place.end()
            if path := next(filter(None, map(resolver.resolve, _spellings(lead))), None):
                # A compiled file's lines are not those of its source.
                same_file = os.path.splitext(path)[1].lower() == os.path.splitext(lead)[1].lower()
                number = int(place["line"] or 0) or _marked_line(following)
                function = _function(lead, line[done:], lines[max(index - 1, 0)])
                yield Frame(path, number if same_file else 0, function)
        # ESLint puts the file above its findings.
        finding = following and " error " in following[0] and re.match(r" +(\d{1,7}):\d+ +error ", following[0])
        if finding and (path := resolver.resolve(line)):
            yield Frame(path, int(finding[1]))


def _spellings(lead: str) -> list[str]:
    """Return the paths that may end where `lead` does: nothing says whether a space is a part of one."""
    lead = re.split(r"[\"'`<>]", lead)[-1]
    word = re.split(r"[\s(\[=]", lead)[-1]
    if word.startswith("package:"):
        return [word]
    starts = [start.start() for start in re.finditer(_PATH_START, lead)]
    if starts and not re.search(r"[:,] |\.\w+ ", lead[starts[-1] :]):
        return [lead[starts[-1] :]]
    return [word] if word == lead else [re.split(r" \(|\bat |--> |: ", lead)[-1].strip(), word.lstrip("@")]


def _marked_line(following: list[str]) -> int:
    """Return the line that IPython marks with an arrow."""
    marks = (re.match(r"-+> ?(\d{1,7})\b", line) for line in following)
    return next((int(mark[1]) for mark in marks if mark), 0)


def _function(before: str, after: str, above: str) -> str:
    name = re.match(_NAME_AFTER, after) or re.search(_NAME_BEFORE, before[:300])
    if not name and before.endswith((".go", ".rs")):  # main.(*Cart).Total(0x0)    3: shop::cart::total
        name = re.search(r"(?:\.|::)(\w+)(?:\[\.\.\.\])?(?:\([^()]*\))?$", above[-300:])
    return name[1] if name else ""
