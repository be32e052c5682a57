"""The languages whose definitions we find: by a tree-sitter grammar, or by the lines that open them."""

from functools import cache
from typing import TYPE_CHECKING

from context_harness.base.kinds import extension_of

if TYPE_CHECKING:
    from tree_sitter import Parser

_EXTENSIONS = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts vue svelte",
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
    "kotlin": "kt kts",
    "swift": "swift",
}
_LANGUAGES = {extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()}
# Where a wheel holds several grammars: its package, and the function that returns this one.
_GRAMMARS = {
    "typescript": ("typescript", "language_typescript"),
    "tsx": ("typescript", "language_tsx"),
    "php": ("php", "language_php"),
}
WITH_SCRIPT_TAGS = (".vue", ".svelte")  # Their grammar reads only what is inside <script>.

# Without a grammar, a definition runs from a line that matches to where its indentation ends. A group holds its name.
#   class Cart extends Base {     Future<int> total(List<Item> items) async {     int get count => 1;
_DART = (
    r"(?:[a-z]+ ){0,3}(?:class|mixin|enum|extension(?: \w+)? on|extension) (\w+)"
    r"| {0,2}(?!(?:return|await|throw|else|yield|const|new) )[\w(][\w<>?,.() ]{0,80}[\w>?)] "
    r"(?:(?<=get )(\w+) |(?!Function)(\w+)(?:<[\w ,]{1,40}>)?\()"
)
#   CREATE TABLE IF NOT EXISTS shop.orders (     -- name: ListOrders :many
_SQL = (
    r"(?i:(?:create|alter) (?:\w+ ){0,3}?(?:table|view|index|function|procedure|trigger|type) "
    r"""(?:if (?:not )?exists |only )?(?:[`"\[]?\w+[`"\]]?\.)?[`"\[]?(\w+))|-- name: (\w+)"""
)
#   {% block content %}     {{ define "content" }}     <% content_for :title do %>
_TEMPLATE = r"""\s*(?:\{%-? *(?:block|macro) |\{\{-? *define "|<%=? *content_for :)(\w+)"""
#   model User {     message Order {     type Query {
_SCHEMA = r"\s*(?:model|message|service|enum|type|input|interface) (\w+)"
_PATTERNS = {
    "dart": _DART,
    "sql": _SQL,
    "html htm jinja jinja2 j2 njk twig liquid tmpl gohtml erb": _TEMPLATE,
    "prisma proto graphql gql": _SCHEMA,
}
_OPENINGS = {extension: pattern for extensions, pattern in _PATTERNS.items() for extension in extensions.split()}
PYTHON_OPENING = r"\s*(?:def|class|async def) (\w+)"
#   "empty": "..."     'empty' => '...'     empty: ...     cart.empty = ...     <string name="empty">     msgid "..."
LOCALE_KEY = r"""\s*(?:msgid "(.+)"|<[\w-]+ (?:name|id)="(.+?)"|"(.+?)" *[:=]|'(.+?)' *[:=]|([\w.-]+) *[:=])"""


def language_of(path: str) -> str:
    """Return the file's grammar, or ""."""
    return _LANGUAGES.get(extension_of(path), "")


def opening_pattern(path: str) -> str:
    """Return the pattern of a line that opens a definition, or "" if the file's language has none."""
    return _OPENINGS.get(extension_of(path), "")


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
