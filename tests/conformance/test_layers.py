"""The core's folders depend on each other one way, in the order that docs/architecture.md lists them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_folder_includes_only_those_above_it():
    order = re.findall(r"^\| `core/(\w+)`", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (ROOT / "core").iterdir() if path.is_dir())
    upward = [
        f"{path.relative_to(ROOT)} includes {other}/"
        for rank, folder in enumerate(order)
        for path in (ROOT / "core" / folder).rglob("*.[ch]*")
        for other in re.findall(r'#include "(\w+)/', path.read_text())
        if order.index(other) > rank
    ]
    assert upward == []
