"""Imports point one way, as docs/architecture.md draws them."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

from support.project import CHECKOUT

PACKAGE = CHECKOUT / "src/context_harness"
LAYERS = [
    "__main__",
    "cli hooks mcp",
    "install guards sculpt history run",
    "api pipeline",
    "handoff orchestrators bundle",
    "rank models",
    "work",
    "record",
    "collect index assistants wording",
    "shell",
    "events faults config redact base",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}
# A command can hold commands, so the interpreter's modules call each other. They count as one module here.
RECURSIVE = "guards.commands.interpreter"


def module_name(file):
    return ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__")


TREES = {module_name(file): ast.parse(file.read_bytes()) for file in PACKAGE.rglob("*.py")}
del TREES["__init__"]  # It only names the version and the public API.


def imported_by(tree):
    """Return our modules that a module imports, even inside a function."""
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    ours = [name.removeprefix("context_harness.") for name in names if name.startswith("context_harness.")]
    modules = {name if name in TREES else name.rpartition(".")[0] for name in ours}
    return modules & TREES.keys()


def imports_between(group_of):
    graph = {}
    for module, tree in TREES.items():
        group = group_of(module)
        graph.setdefault(group, set()).update({group_of(other) for other in imported_by(tree)} - {group})
    return graph


PARTS = imports_between(lambda module: module.partition(".")[0])


def test_every_part_has_a_layer():
    assert PARTS.keys() == DEPTH.keys()


def test_no_part_imports_from_a_layer_above():
    assert [(part, other) for part, used in PARTS.items() for other in used if DEPTH[other] < DEPTH[part]] == []


def test_the_parts_form_no_circle():
    assert len(list(TopologicalSorter(PARTS).static_order())) == len(PARTS)


def test_modules_form_no_circle_outside_the_interpreter():
    modules = imports_between(lambda module: RECURSIVE if module.startswith(RECURSIVE) else module)

    assert len(list(TopologicalSorter(modules).static_order())) == len(modules)


def test_a_class_name_has_one_meaning():
    classes = [node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)]

    assert [name for name, count in Counter(classes).items() if count > 1] == []
