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
    from importlib import import_module

    from tree_sitter import Language, Parser

    package, function = _GRAMMARS.get(language, (language, "language"))
    return Parser(Language(getattr(import_module(f"tree_sitter_{package}"), function)()))
