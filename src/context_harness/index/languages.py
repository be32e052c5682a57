"""The languages that we parse, and their tree-sitter grammars."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Parser

_EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "rust": "rs",
    "java": "java",
    "c": "c",
    "cpp": "cc cpp cxx h hh hpp hxx",
    "c_sharp": "cs",
    "ruby": "rb rake",
    "php": "php",
    "bash": "sh bash",
}
_LANGUAGES = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# Where a wheel holds several grammars: its package, and the function that returns this one.
_GRAMMARS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "php": ("php", "language_php"),
}


def language_of(path: str) -> str:
    """Return the file's grammar, or "" if it is indexed as plain text."""
    _, dot, extension = path.rpartition(".")
    return _LANGUAGES.get(extension.lower(), "") if dot else ""


@cache
def parser_for(language: str) -> "Parser":
    from tree_sitter import Language, Parser

    package, function = _GRAMMARS.get(language, (language, "language"))
    return Parser(Language(getattr(_binding(f"tree_sitter_{package}"), function)()))


def _binding(package: str) -> object:
    """Load a grammar without its package, whose imports cost a hook more than the parsing does."""
    from importlib.machinery import PathFinder
    from importlib.util import find_spec, module_from_spec

    home = find_spec(package)
    spec = PathFinder.find_spec(f"{package}._binding", home.submodule_search_locations) if home else None
    if not (spec and spec.loader):
        return __import__(package)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
