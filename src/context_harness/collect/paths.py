"""Find the project file that a trace means, wherever the program ran."""

import os
import re
from collections.abc import Callable, Collection

from context_harness.base.files import read_bytes
from context_harness.base.workspace import Workspace
from context_harness.redact import is_secret_file

_PACKAGE_FOLDERS = ("/site-packages/", "/dist-packages/", "/node_modules/")
_LIBRARY = (
    r"/lib(?:64)?/(?:python|pypy|ruby)|/python[\d.]*/lib/|conda\d?/(?:envs/[^/]+/)?lib/|/gems/|/pkg/mod/|/vendor/"
    r"|/(?:local/go|go[-/]?[\d.]+(?:/x64)?|libexec)/src/|/\.cargo/|/\.rustup/|^/rustc/|/\.m2/|/\.nuget/|/sysdeps/"
    r"|^/usr/(?:local/)?(?:include|lib|share)/|^/(?:node:|internal/(?:modules|process)/|<)|extension://"
)
# Where containers mount a project, or the one folder of it that they were built from.
_MOUNTS = ("app", "code", "workspace", "srv", "html", "task", "project", "build")
_COMPILED = r"(?:^|/)(?:dist|build|out|lib)/(.+)\.[cm]?js$"


class PathResolver:
    """Maps paths from containers, CI, Windows, URLs and installed copies to the project. Lists it only on demand."""

    def __init__(self, list_paths: Callable[[], Collection[str]], workspace: Workspace) -> None:
        self._list_paths = list_paths
        self._workspace = workspace
        self._by_name: dict[str, list[str]] | None = None
        self._resolved: dict[str, str | None] = {}

    def resolve(self, raw: str) -> str | None:
        """Return the project's path for `raw`, or None for a library's file or an ambiguous name."""
        if raw not in self._resolved:
            path = _normalise(raw)
            found = self._find(path) if path.isprintable() else None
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
        root = self._workspace.root.replace("\\", "/") + "/"
        inside = path.lower().startswith(root.lower())
        path = path[len(root) :] if inside else path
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

    def _best_match(self, path: str) -> str | None:
        """Return the one file that shares the longest ending with `path`, if that is enough to go by."""
        parts = path.lower().split("/")
        mounted = path.startswith("/") and (len(parts) == 2 or parts[-2] in _MOUNTS)
        # A file that really is elsewhere on this machine is not ours for a short likeness.
        elsewhere = os.path.isabs(path) and os.path.isfile(path)
        ranked = []
        for candidate in self._named(parts[-1]):
            own = candidate.lower().split("/")
            shared = sum(own[-length:] == parts[-length:] for length in range(1, min(len(own), len(parts)) + 1))
            whole = shared in (len(own), len(parts))
            if shared + whole > 2 or (not elsewhere and (shared + whole > 1 or mounted)):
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
        if self._by_name is None:
            self._by_name = {}
            for path in self._list_paths():
                self._by_name.setdefault(path.rpartition("/")[2].lower(), []).append(path)
        return self._by_name.get(name.lower(), [])

    def _declared_package(self, path: str) -> str:
        declaration = re.search(r"(?m)^\W?package ([\w.]+)", self._head(path))
        return declaration[1] if declaration else ""

    def _head(self, path: str) -> str:
        try:
            inside = self._workspace.contains(path)
            return read_bytes(self._workspace.path(path), 4000).decode("utf-8", "replace") if inside else ""
        except OSError:
            return ""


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
    kept: list[str] = []
    for part in path.split("/"):
        if part == "..":
            del kept[-1:]
        elif part not in ("", "."):
            kept.append(part)
    return "/" * path.startswith("/") + "/".join(kept)
