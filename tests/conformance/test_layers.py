"""Folders depend on each other one way: the core's in the order that docs/architecture.md lists them."""

import graphlib
import re
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parents[2]
CORE = ROOT / "core"


def dependencies():
    """Pairs of a source file and a file that it includes or imports."""
    for path in CORE.rglob("*.[ch]*"):
        yield from ((path, CORE / other) for other in re.findall(r'#include "(\w+/.+)"', path.read_text()))
    for path in [*ROOT.glob("wasm/src/**/*.ts"), *ROOT.glob("web/src/**/*.ts*")]:
        for other in re.findall(r"(?:from |import\()'(\.[^']+)'", path.read_text()):
            yield path, (path.parent / other).resolve()


def test_a_folder_of_the_core_includes_only_those_above_it():
    order = re.findall(r"^\| `core/(\w+)`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in CORE.iterdir() if path.is_dir())

    def rank(path):
        return order.index(path.relative_to(CORE).parts[0])

    assert [(a, b) for a, b in dependencies() if CORE in a.parents and rank(b) > rank(a)] == []


def test_only_the_builder_may_change_a_type():
    users = [path for path in CORE.rglob("*.[ch]*") if "BuilderAccess" in path.read_text()]
    assert {path.parent.name for path in users if path != CORE / "ir/graph.h"} == {"builder"}


def test_no_folders_form_a_cycle():
    needs = defaultdict(set)
    for path, other in dependencies():
        needs[path.parent] |= {other.parent} - {path.parent}
    order = list(graphlib.TopologicalSorter(needs).static_order())
    assert order.index(CORE / "support") < order.index(ROOT / "core/cli")
