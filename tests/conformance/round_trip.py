"""Checks that `convert -O0` keeps all that ONE's test models hold: `round_trip.py FOLDER COMMAND`.

Both files are decoded from the field tables in FOLDER/circle, with no code of Circlet's. The folder is not part of
the project, so `npm test` does not run this.

Three things change by design. A RESHAPE gets its target as a second input, with zeros resolved, so it is compared by
the target that it stands for. A CAST gets the options that it may lack, which only repeat its tensors' types. An
operator's version may rise to what its types and options call for, but never falls. A Circle file gains neither a
signature nor metadata, and an open input keeps its default sizes, except that a 0 becomes 1.
"""

import csv
import struct
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FORMATS = dict(bool="B", byte="b", ubyte="B", ushort="H", int="i", int32="i", uint="I", long="q", ulong="Q", float="f")
RESHAPE, CAST = 22, 53
Table = dict[str, Any]


class Schema:
    def __init__(self, folder: Path) -> None:
        self.fields: dict[str, list[dict[str, str]]] = defaultdict(list)
        self.unions: dict[str, dict[int, str]] = defaultdict(dict)
        self.formats = dict(FORMATS)
        self.numbers = {"true": 1}
        for row in csv.DictReader((folder / "circle-fields.tsv").open(), delimiter="\t"):
            self.fields[row["table"]] += [row] if row["field"] else []
        for row in csv.DictReader((folder / "circle-enums.tsv").open(), delimiter="\t"):
            if row["kind"] == "union":
                self.unions[row["type"]][int(row["value"])] = row["member"]
            else:
                self.formats[row["type"]] = FORMATS[row["stored_as"]]
                self.numbers[row["member"]] = int(row["value"])

    def value(self, data: bytes, kind: str, at: int) -> Any:
        if kind in self.formats:
            return struct.unpack_from("<" + self.formats[kind], data, at)[0]
        at += self.value(data, "uint", at)
        if kind in self.fields:
            return self.table(data, kind, at)
        count, item = self.value(data, "uint", at), kind.strip("[]")
        if item in ("string", "ubyte"):
            return data[at + 4 : at + 4 + count]
        width = struct.calcsize(self.formats.get(item, "I"))
        return [self.value(data, item, at + 4 + i * width) for i in range(count)]

    def table(self, data: bytes, name: str, at: int) -> Table:
        """Without the fields that are empty or have their default."""
        vtable = at - self.value(data, "int", at)
        offsets = struct.unpack_from(f"<{self.value(data, 'ushort', vtable) // 2 - 2}H", data, vtable + 4)
        result = {}
        for row in self.fields[name]:
            slot, kind, default = int(row["slot"]), row["type"], row["default"]
            if slot >= len(offsets) or not offsets[slot] or (kind in self.unions and not offsets[slot - 1]):
                continue
            if kind in self.unions:
                kind = self.unions[kind][data[at + offsets[slot - 1]]]
            value = self.value(data, kind, at + offsets[slot])
            usual = int(default) if default.lstrip("-").isdigit() else self.numbers.get(default, 0)
            if value not in (usual, b"", [], {}):
                result[row["field"]] = value
        return result


class File:
    def __init__(self, schema: Schema, path: Path) -> None:
        self.data = path.read_bytes()
        self.model = schema.value(self.data, "Model", 0)

    def buffer(self, index: int) -> bytes:
        entry = self.model["buffers"][index]
        start = entry.get("offset", 0)
        return bytes(self.data[start : start + entry["size"]] if start > 1 else entry.get("data", b""))

    def tensor(self, graph: Table, index: int) -> Table | None:
        if index < 0:
            return None
        tensor = graph["tensors"][index]
        kept = {key: tensor.get(key) for key in ("type", "quantization", "sparsity", "is_variable")}
        return kept | {"data": self.buffer(tensor.get("buffer", 0))}

    def target(self, graph: Table, reshape: Table) -> list[int]:
        """Empty if it is computed."""
        x, *given = (graph["tensors"][i] for i in reshape["inputs"])
        sizes = reshape.get("builtin_options", {}).get("new_shape") or graph["tensors"][reshape["outputs"][0]].get(
            "shape"
        )
        if given:
            sizes = memoryview(self.buffer(given[0].get("buffer", 0))).cast("i" if given[0]["type"] == 2 else "q")
        return [size or x["shape"][axis] for axis, size in enumerate(sizes or [])]

    def graph(self, index: int) -> Iterator[tuple[str, Any]]:
        graph = self.model["subgraphs"][index]
        for side in ("inputs", "outputs"):
            yield side, [(graph["tensors"][i].get("name"), self.tensor(graph, i)) for i in graph.get(side, [])]
        for operator in graph.get("operators", []):
            code = self.model["operator_codes"][operator.get("opcode_index", 0)]
            narrow = code.get("deprecated_builtin_code", 0)
            yield "code", (code["builtin_code"] if narrow == 127 else narrow, code.get("custom_code"))
            yield "version", code.get("version", 1)
            options = {} if narrow in (RESHAPE, CAST) else operator.get("builtin_options", {})
            if narrow == RESHAPE:
                yield "target", self.target(graph, operator)
                operator["inputs"] = operator["inputs"][:1]
            for key, value in options.items():
                yield key, list(self.graph(value)) if key.endswith("subgraph_index") else value
            yield "custom options", operator.get("custom_options")
            for side in ("inputs", "outputs", "intermediates"):
                yield f"operator {side}", [self.tensor(graph, i) for i in operator.get(side, [])]

    def contents(self) -> Iterator[tuple[str, Any]]:
        yield from self.graph(0)
        main = self.model["subgraphs"][0]
        for tensor in (main["tensors"][i] for i in main.get("inputs", [])):
            shape = tensor.get("shape", [])
            marks = tensor.get("shape_signature", shape)
            yield "input shape", [max(size, 1) if mark < 0 else size for size, mark in zip(shape, marks, strict=True)]
        yield "metadata", [(entry["name"], self.buffer(entry["buffer"])) for entry in self.model.get("metadata", [])]
        for signature in self.model.get("signature_defs", []):
            tensors = self.model["subgraphs"][signature.get("subgraph_index", 0)]["tensors"]
            for entry in signature["inputs"] + signature["outputs"]:
                yield (
                    "signature",
                    (signature["signature_key"], entry["name"], tensors[entry.get("tensor_index", 0)]["name"]),
                )


def is_kept(before: tuple[str, Any], after: tuple[str, Any]) -> bool:
    if before[0] != after[0]:
        return False
    if before[0].endswith("subgraph_index"):
        return all(is_kept(*pair) for pair in zip(before[1], after[1], strict=True))
    return bool(before[1] <= after[1] if before[0] == "version" else before[1] == after[1])


def main(shared: Path, command: str) -> int:
    schema, differing = Schema(shared / "circle"), 0
    sources = sorted((shared / "recipes").glob("*.circle"))
    with tempfile.TemporaryDirectory() as folder:
        for source in sources:
            result = Path(folder, "out.circle")
            subprocess.run([command, "convert", source, "-O0", "-o", result], check=True, capture_output=True)
            pairs = zip(File(schema, source).contents(), File(schema, result).contents(), strict=True)
            if change := next(((before, after) for before, after in pairs if not is_kept(before, after)), None):
                differing += 1
                print(f"{source.stem}: {str(change[0])[:300]} became {str(change[1])[:300]}")
    print(f"round trip: {len(sources) - differing} of {len(sources)} the same")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
