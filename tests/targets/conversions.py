"""Converts a probe for a target, and holds what Circlet says against what the runtime does."""

import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ai_edge_litert import schema_py_generated as schema
from flat_model import Array, Model
from harness import CIRCLET, run_onnx
from runtimes import Runtime

SUFFIXES = {"litert": ".tflite", "litert-gpu": ".tflite", "tflite-micro": ".tflite", "onert": ".circle"}


@dataclass
class Conversion:
    code: int
    complaint: str = ""
    file: bytes = b""
    report: dict[str, Any] = field(default_factory=dict)


def convert(model: Model, folder: Path, suffix: str, *flags: str) -> Conversion:
    source, result = folder / f"source{model.suffix}", folder / f"result{suffix}"
    source.write_bytes(model.file)
    command = [CIRCLET, "convert", str(source), "-o", str(result), "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode:
        return Conversion(done.returncode, " ".join(done.stderr.split()))
    return Conversion(0, file=result.read_bytes(), report=json.loads(done.stdout))


def convert_for(target: str, model: Model, folder: Path, *flags: str) -> Conversion:
    """Open inputs get the sizes of the probe's arrays, if the target asks for that."""
    conversion = convert(model, folder, SUFFIXES[target], f"--target={target}", *flags)
    said = conversion.complaint + "".join(problem["message"] for problem in conversion.report.get("problems", []))
    if "needs fixed shapes" not in said or model.suffix == ".onnx":
        return conversion
    graph = schema.ModelT.InitFromPackedBuf(model.file).subgraphs[0]
    names = [graph.tensors[index].name.decode() for index in graph.inputs]
    shapes = [
        f"--input-shape={name}={','.join(map(str, x.shape))}" for name, x in zip(names, model.inputs, strict=True)
    ]
    return convert(model, folder, SUFFIXES[target], f"--target={target}", *flags, *shapes)


def from_onnx(model: Any, feed: dict[str, Array], tolerance: float = 1e-4) -> Model:
    """With ONNX Runtime's results as the expected ones."""
    file = model.SerializeToString()
    return Model(file, list(feed.values()), run_onnx(file, feed), tolerance)


def broken_promise(runtime: Runtime, model: Model, conversion: Conversion) -> str:
    """Empty if the conversion for this runtime did what `--target` promises."""
    if conversion.code == 1:
        runs_as_it_is = "cannot be made to run" in conversion.complaint and runtime.judge(model).verdict == "runs"
        return f"refused in vain: {conversion.complaint}" if runs_as_it_is else ""
    if conversion.code:
        return f"exit code {conversion.code}: {conversion.complaint}"
    target = conversion.report["target"]
    options = {"arena": target["arenaBytes"]} if "arenaBytes" in target else {}
    outcome = runtime.judge(model, conversion.file, **options)
    foreseen = [entry["reason"] for entry in target["fallback"]]
    if outcome.verdict == ("fallback" if foreseen else "runs"):
        return ""
    return f"{outcome.verdict}: {outcome.detail[:200]} (rewrites {[*target['rewrites']]}, foreseen {foreseen[:2]})"
