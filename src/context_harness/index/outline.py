"""The structure of a file: its definitions and long comments or, in prose, its sections."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from context_harness.base.kinds import LOCALE, TEST, extension_of, kind_of
from context_harness.collect.source import CELL_MARK

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

WHOLE_LINES = 40  # A function up to this long is kept in one piece.
_PROSE_LINES = 7  # A comment or docstring this long is quoted only on its own merit.
_MAX_NESTING = 40

# The languages that a tree-sitter grammar parses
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
_WITH_SCRIPT_TAGS = (".vue", ".svelte")  # Their grammar reads only what is inside <script>.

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
_PYTHON_OPENING = r"\s*(?:def|class|async def) (\w+)"
#   "empty": "..."     'empty' => '...'     empty: ...     cart.empty = ...     <string name="empty">     msgid "..."
_LOCALE_KEY = r"""\s*(?:msgid "(.+)"|<[\w-]+ (?:name|id)="(.+?)"|"(.+?)" *[:=]|'(.+?)' *[:=]|([\w.-]+) *[:=])"""

# Node types of all the grammars together: they seldom disagree on what a name means.
_FUNCTIONS = {
    *("function_definition", "function_declaration", "generator_function_declaration", "function_item"),
    *("method_definition", "method_declaration", "method", "singleton_method", "constructor_declaration"),
    *("macro_definition", "preproc_function_def", "property_declaration", "local_function_statement"),
    "init_declaration",
}
_TYPES = {
    *("class_definition", "class_declaration", "abstract_class_declaration", "class", "module"),
    *("interface_declaration", "enum_declaration", "record_declaration", "struct_declaration", "trait_declaration"),
    *("annotation_type_declaration", "type_alias_declaration", "type_spec", "type_definition"),
    *("struct_item", "enum_item", "union_item", "trait_item", "impl_item", "mod_item", "type_item"),
    *("class_specifier", "struct_specifier", "enum_specifier", "object_declaration", "protocol_declaration"),
}
_VALUES = {
    *("variable_declarator", "assignment", "assignment_expression", "pair", "field_definition"),
    *("public_field_definition", "const_item", "static_item", "const_spec", "var_spec", "preproc_def"),
}
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration", "expression_statement"}
_COMMENTS = {"comment", "line_comment", "block_comment", "multiline_comment"}
_LEADING = {*_COMMENTS, "attribute_item", "decorator"}
_LAMBDAS = {"arrow_function", "function_expression", "function", "generator_function"}
_NAME_FIELDS = ("name", "declarator", "left", "key", "property", "type")
_MARKDOWN = (".md", ".mdx", ".markdown")
_UNDERLINED = (".rst", ".txt")
_LONGEST_TITLE = 120
_LONGEST_OPENING = 300
# A line that starts so still belongs to a definition with the same indentation.
_CONTINUATIONS = (")", "]", "}", "</", "{% end", "{{ end", "<% end", "msgstr", "msgid_plural")


class Definition(NamedTuple):
    name: str
    start: int  # with its decorators and the comment above it
    end: int
    signature_line: int
    depth: int
    is_value: bool = False  # a constant, a table or a section of prose, not a function or type


class Structure(NamedTuple):
    definitions: list[Definition]  # in the file's order, outer before inner
    prose: list[tuple[int, int]]


def language_of(path: str) -> str:
    """Return the file's grammar, or ""."""
    return _LANGUAGES.get(extension_of(path), "")


def parents(definitions: list[Definition]) -> list[int]:
    """Return, for each definition, the place of the one around it, or -1."""
    latest = {-1: -1}
    found = []
    for place, definition in enumerate(definitions):
        found.append(latest[definition.depth - 1])
        latest[definition.depth] = place
    return found


def structure(path: str, text: str) -> Structure:
    """Return what a file holds; nothing for a language that we do not parse."""
    found = Structure([], [])
    kind = kind_of(path)
    if kind == TEST and language_of(path) == "python":  # Tests can be most of a project, and this is far quicker.
        found.definitions.extend(_by_indentation(text, _PYTHON_OPENING))
    elif kind == LOCALE:
        found.definitions.extend(key._replace(is_value=True) for key in _by_indentation(text, _LOCALE_KEY))
    elif language := language_of(path):
        code = _scripts_only(text) if path.lower().endswith(_WITH_SCRIPT_TAGS) else text
        tree = _parser_for(language).parse(code.encode("utf-8", "replace"))
        _walk(tree.root_node, found, depth=0, nesting=0, local=False, start=0)
    elif pattern := _OPENINGS.get(extension_of(path)):
        found.definitions.extend(_by_indentation(text, pattern))
    elif extension_of(path) == "ipynb":
        found.definitions.extend(_cells(text))
    elif path.lower().endswith(_MARKDOWN + _UNDERLINED):
        found.definitions.extend(_sections(path, text))
    return found


@cache
def _parser_for(language: str) -> "Parser":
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


def _scripts_only(text: str) -> str:
    """Return the code in a component's script tags, with every line in its place."""
    pieces = re.split(r"(?m)^[ \t]*</?script\b.*", text)
    pieces[::2] = ["\n" * markup.count("\n") for markup in pieces[::2]]
    return "".join(pieces)


def _by_indentation(text: str, pattern: str) -> list[Definition]:
    """Return a definition for each line that matches. It holds the deeper lines below, and what closes them."""
    opens = re.compile(pattern).match
    lines = text.split("\n")
    found: list[Definition] = []
    unfinished: list[tuple[int, int]] = [(-1, 0)]  # indentation, and place in `found`; first the file itself
    last = 0  # the latest line that is not blank
    for number, line in enumerate([*lines, "."], 1):  # The added line ends every definition.
        if not (code := line.lstrip()):
            continue
        indentation = len(line) - len(code)
        while unfinished[-1][0] >= indentation:
            if unfinished[-1][0] == indentation and code.startswith(_CONTINUATIONS):
                break
            _, place = unfinished.pop()
            found[place] = found[place]._replace(end=last)
        if match := opens(line, 0, _LONGEST_OPENING):
            start = number
            while start > 1 and lines[start - 2].lstrip().startswith("@"):  # a decorator
                start -= 1
            found.append(Definition(match[match.lastindex or 0], start, number, number, len(unfinished) - 1))
            unfinished.append((indentation, len(found) - 1))
        last = number
    return found


def _cells(text: str) -> Iterator[Definition]:
    """Yield a notebook's cells, each under the first name that it defines."""
    start = 1
    for cell in re.split(rf"(?m)^(?={CELL_MARK})", text):
        if cell.strip():
            defined = re.search(r"(?m)^(?:def|class|function) (\w+)", cell)
            end = start + cell.rstrip().count("\n")
            yield Definition(defined[1] if defined else "cell", start, end, start, 0)
        start += cell.count("\n")


def _walk(parent: "Node", found: Structure, depth: int, nesting: int, local: bool, start: int) -> None:
    """Visit only what can hold a definition. `start` is where a wrapper around `parent` began."""
    lead_start = lead_end = 0  # the run of comments and decorators above the next node
    previous_end = 0
    for node in parent.named_children:
        kind = node.type
        first, last = _lines(node)
        if kind in _LEADING:
            if first > previous_end:
                if not lead_start or first != lead_end + 1:
                    lead_start = first
                lead_end = last
                if kind in _COMMENTS:
                    _note_prose(found, lead_start, last)
            continue
        begins = start or (lead_start if lead_start and first <= lead_end + 1 else first)
        lead_start, previous_end = 0, last
        if local and last - first < 3:
            continue
        inner_depth, inner_local = depth, local
        if definition := _definition(node, kind, begins, last, depth, local):
            found.definitions.append(definition)
            inner_depth, inner_local = depth + 1, local or kind not in _TYPES
            if inner_local and last - first < WHOLE_LINES:
                _note_docstring(node, found)
                continue
        elif kind == "string":
            _note_prose(found, first, last)
            continue
        wraps = kind in _WRAPPERS or kind.endswith("_declaration")
        if (wraps or last > first) and nesting < _MAX_NESTING:
            passes_on = kind in _WRAPPERS or kind in ("lexical_declaration", "variable_declaration", "type_declaration")
            _walk(node, found, inner_depth, nesting + 1, inner_local, begins if passes_on else 0)


def _definition(node: "Node", kind: str, start: int, end: int, depth: int, local: bool) -> Definition | None:
    if kind in _VALUES:
        value = node.child_by_field_name("value") or node.child_by_field_name("right")
        is_value = value is None or value.type not in _LAMBDAS
        if is_value and local and node.type in ("assignment", "assignment_expression", "pair"):
            return None
    elif kind in _FUNCTIONS or kind in _TYPES:
        is_value = kind == "property_declaration" and node.start_point[0] + 1 == end
        if kind.endswith("_specifier") and node.child_by_field_name("body") is None:
            return None
    else:
        return None
    if kind == "init_declaration":
        return Definition("init", start, end, node.start_point[0] + 1, depth)
    name = node
    while inner := next(filter(None, map(name.child_by_field_name, _NAME_FIELDS)), None):
        if name is not node and name.type in ("member_expression", "attribute"):
            name = name.named_children[-1]
            break
        name = inner
    if name.type == "reference_declarator":  # The grammar gives its child no field.
        return _definition(name.named_children[-1], "function_definition", start, end, depth, local)
    text = (name.text or b"").decode("utf-8", "replace").strip("'\"") if name is not node else ""
    if not text or len(text) > 80 or not text.replace("_", "a").replace("-", "a").strip("$#~?!=@").isalnum():
        return None
    return Definition(text, start, end, name.start_point[0] + 1, depth, is_value)


def _lines(node: "Node") -> tuple[int, int]:
    first, (last, column) = node.start_point[0], node.end_point
    return first + 1, last + 1 if column or last == first else last


def _note_docstring(node: "Node", found: Structure) -> None:
    body = node.child_by_field_name("body")
    statement = body.named_child(0) if body and body.named_child_count else None
    if statement and statement.type == "expression_statement" and statement.children[0].type == "string":
        _note_prose(found, *_lines(statement))


def _note_prose(found: Structure, first: int, last: int) -> None:
    if last - first + 1 >= _PROSE_LINES:
        if found.prose and found.prose[-1][0] == first:
            found.prose.pop()
        found.prose.append((first, last))


def _sections(path: str, text: str) -> list[Definition]:
    """Return the sections of Markdown or reStructuredText, each with its subsections, outer before inner."""
    lines = text.split("\n")
    find_headings = _marked if path.lower().endswith(_MARKDOWN) else _underlined
    found: list[Definition] = []
    unfinished: list[tuple[int, int]] = []  # level, and place in `found`
    for line, level, title in find_headings(lines):
        while unfinished and unfinished[-1][0] >= level:
            _, place = unfinished.pop()
            found[place] = found[place]._replace(end=line - 1)
        found.append(Definition(title[:_LONGEST_TITLE], line, len(lines), line, len(unfinished), is_value=True))
        unfinished.append((level, len(found) - 1))
    return found


def _marked(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    fence = ""
    for number, line in enumerate(lines, 1):
        if fence:
            fence = "" if line.lstrip().startswith(fence) else fence
        elif line.lstrip().startswith(("```", "~~~")):
            opening = line.lstrip()
            fence = opening[: len(opening) - len(opening.lstrip(opening[0]))]
        elif line.startswith("#"):
            marks, _, title = line.partition(" ")
            if not marks.strip("#") and title.strip():
                yield number, len(marks), title.strip()


def _underlined(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """A level is set by the order in which its underline first appears."""
    levels: dict[str, int] = {}
    for number, (title, rule) in enumerate(pairwise(lines), 1):
        if rule.startswith(("===", "---", "~~~", "^^^")) and not rule.rstrip().strip(rule[0]) and title.strip():
            yield number, levels.setdefault(rule[0], len(levels)), title.strip()
