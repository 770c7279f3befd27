"""Converts full-size models with Circlet, natively and in Node, beside onnx2tf and onnxsim, each as a whole command."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from support.measure import CIRCLET, NODE_CIRCLET, ROOT, cost, fastest, figure, model

VERSIONS = {"onnx2tf": "2.6.9", "onnxsim": "0.8.1"}
SHAPES = {
    "resnet50": {"pixel_values": "1,3,224,224"},
    "minilm": dict.fromkeys(("input_ids", "attention_mask", "token_type_ids"), "1,128"),
}


def peer(name: str) -> Path:
    """Each has its own environment, since onnx2tf pins an old onnxsim."""
    folder = Path(os.environ.get("CIRCLET_PEERS", ROOT / "build/peers"), name)
    if not (folder / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"{name}=={VERSIONS[name]}"], check=True)
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return folder / "bin" / name


def best_seconds(*words: object, rounds: int, cwd: Path | None = None) -> float:
    return min(cost(*words, cwd=cwd) for _ in range(rounds)).seconds


def loaded(path: Path) -> Interpreter:
    runner = Interpreter(str(path), num_threads=1)
    runner.allocate_tensors()
    for port in runner.get_input_details():
        runner.set_tensor(port["index"], np.ones(port["shape"], port["dtype"]))
    return runner


def compare(name: str, source: Path, folder: Path) -> None:
    # A copy, because onnx2tf simplifies its input in place.
    (copy := folder / source.name).write_bytes(source.read_bytes())
    sizes = [f"{key}:{shape}" for key, shape in SHAPES[name].items()]
    try:
        words = [source, folder / "simple.onnx", "--overwrite-input-shape", *sizes]
        onnxsim = best_seconds(peer("onnxsim"), *words, rounds=2)
        figure(f"{name}: onnxsim", onnxsim, "s")
    except RuntimeError as error:
        onnxsim = None
        print(f"{name}: {error}")
    onnx2tf = best_seconds(peer("onnx2tf"), "-i", copy, "-o", folder, "-ois", *sizes, rounds=2, cwd=folder)
    figure(f"{name}: onnx2tf", onnx2tf, "s")

    # onnx2tf's pictures have their channels last too.
    flags = ["--io-layout=nhwc", *(f"--input-shape={key}={shape}" for key, shape in SHAPES[name].items())]
    result = folder / "out.tflite"
    for build, command in (("native", [CIRCLET]), ("WASM", NODE_CIRCLET)):
        own = best_seconds(*command, "convert", source, "-o", result, *flags, rounds=3)
        figure(f"{name}: circlet, {build}", own, "s")
        figure(f"{name}: onnx2tf / circlet, {build}", onnx2tf / own, "x", at_least=20)
        if onnxsim:
            figure(f"{name}: onnxsim / circlet, {build}", onnxsim / own, "x", at_least=1)
    theirs, ours = fastest(loaded(folder / f"{name}_float32.tflite").invoke, loaded(result).invoke)
    figure(f"{name}: onnx2tf's result on LiteRT", theirs, "ms")
    figure(f"{name}: Circlet's result on LiteRT", ours, "ms")
    figure(f"{name}: Circlet's / onnx2tf's", ours / theirs, "x", at_most=1.1)


for name in SHAPES:
    if source := model("CIRCLET_FULL_MODELS", f"{name}.onnx"):
        with tempfile.TemporaryDirectory() as temporary:
            compare(name, source, Path(temporary))
