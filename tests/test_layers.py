"""Imports point down only."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "src/ward_plugins"
ORDER = ["core", "documents connect", "owner", "notices", "mark audit scan", "cli sites"]
LEVELS = {layer: level for level, layers in enumerate(ORDER) for layer in layers.split()}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")


def is_allowed(layer, package, *rest):
    if package == "ward_plugins" and rest and rest[0] in LEVELS:
        return rest[0] == layer or LEVELS[rest[0]] < LEVELS[layer]
    if package in ("torch", "transformers"):
        return layer == "mark"
    return not package.startswith(("langchain", "llama_index"))


def test_no_layer_imports_one_beside_or_above_it():
    paths = [(layer, path) for layer in LEVELS for path in (PACKAGE / layer).rglob("*.py")]
    assert {layer for layer, _ in paths} == set(LEVELS)
    faults = [
        (path.name, ".".join(module))
        for layer, path in paths
        for module in imports(path)
        if not is_allowed(layer, *module)
    ]
    assert not faults


def test_no_files_import_each_other_in_a_circle():
    names = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path
        for path in PACKAGE.rglob("*.py")
    }
    graph = {name: {".".join(module) for module in imports(path)} for name, path in names.items()}
    assert set(TopologicalSorter(graph).static_order()) >= set(names)
