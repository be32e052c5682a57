"""Imports point one way, as docs/architecture.md draws them."""

import ast
from graphlib import TopologicalSorter

from support.project import CHECKOUT

PACKAGE = CHECKOUT / "src/context_harness"
LAYERS = [
    "__main__",
    "cli hooks mcp",
    "install guards sculpt run",
    "api pipeline",
    "handoff orchestrators bundle",
    "rank models",
    "session",
    "collect index assistants",
    "shell",
    "config events redact base",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}


def imports():
    """Return the other parts that each part imports, even inside a function."""
    graph = {}
    for file in PACKAGE.rglob("*.py"):
        part = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        names = []
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom | ast.Import):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names += [(prefix + alias.name).split(".") for alias in node.names]
        used = {name[1] for name in names if name[0] == "context_harness" and name[1:] and name[1] in DEPTH}
        graph.setdefault(part, set()).update(used - {part})
    del graph["__init__"]
    return graph


def test_every_part_has_a_layer():
    assert imports().keys() == DEPTH.keys()


def test_no_part_imports_from_a_layer_above():
    assert [(part, other) for part, used in imports().items() for other in used if DEPTH[other] < DEPTH[part]] == []


def test_the_parts_form_no_cycle():
    assert len(list(TopologicalSorter(imports()).static_order())) == len(DEPTH)
