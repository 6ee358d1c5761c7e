"""The source tree has no cycle of includes or imports. The build checks the direction between parts."""

import ast
import graphlib
import re
from collections import defaultdict

from folders import ROOT

INCLUDE_PATH = [
    ROOT / name for name in ("src", "include", "emulator", "src/tiles/include", "compat/simpler/include")
]


def sources(*suffixes):
    folders = ("src", "include", "compat", "emulator", "python")
    return [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]


def includes(file):
    return re.findall(r'^#include ["<]([^">]+)[">]', file.read_text(), re.MULTILINE)


def assert_acyclic(graph):
    assert len(graph) > 10
    graphlib.TopologicalSorter({node: uses - {node} for node, uses in graph.items()}).prepare()


def test_no_include_cycle():
    """A header and its .cpp count as one."""
    graph = defaultdict(set)
    for file in sources(".h", ".hpp", ".cpp", ".inc"):
        for name in includes(file):
            found = [folder / name for folder in (file.parent, *INCLUDE_PATH) if (folder / name).is_file()]
            graph[file.with_suffix("")] |= {path.with_suffix("") for path in found[:1]}
    assert_acyclic(graph)


def test_no_include_climbs_past_its_path():
    files = sources(".h", ".hpp", ".cpp")
    assert [file for file in files if any(".." in name for name in includes(file))] == []


def test_no_import_cycle():
    modules = {}
    for file in sources(".py"):
        parts = file.with_suffix("").parts
        top = len(parts) - parts[::-1].index("python")
        modules[".".join(parts[top:]).removesuffix(".__init__")] = file
    graph = defaultdict(set)
    for module, file in modules.items():
        package = module if file.name == "__init__.py" else module.rpartition(".")[0]
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names} & modules.keys()
            elif isinstance(node, ast.ImportFrom):
                parent = package.rsplit(".", node.level - 1)[0] if node.level else None
                origin = ".".join(filter(None, (parent, node.module)))
                for alias in node.names:
                    inner = f"{origin}.{alias.name}"
                    if inner != "tilestitch._native":
                        graph[module] |= {inner if inner in modules else origin} & modules.keys()
    assert_acyclic(graph)
