"""Converts full-size models with Circlet, natively and in Node, beside onnx2tf and onnxsim, each as a whole command."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from support.measure import CIRCLET, NODE_CIRCLET, ROOT, cost, figure, model

VERSIONS = {"onnx2tf": "2.6.9", "onnxsim": "0.8.1"}
# onnx2tf downloads this file unless the current folder has it. A plain conversion does not depend on its values.
SAMPLE_IMAGES = "calibration_image_sample_data_20x128x128x3_float32.npy"
# onnx2tf can take many minutes. It is stopped after this long, and its ratio is then a lower bound.
PATIENCE_SECONDS = float(os.environ.get("CIRCLET_PEER_SECONDS", "60"))


def peer(name: str) -> Path:
    """Each has its own environment, since onnx2tf pins an old onnxsim."""
    folder = Path(os.environ.get("CIRCLET_PEERS", ROOT / "build/peers"), name)
    if not (folder / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", f"{name}=={VERSIONS[name]}"], check=True)
    os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
    return folder / "bin" / name


def patiently(*words: object, cwd: Path) -> tuple[float, str]:
    """The seconds that a command ran for, and a remark if it had not finished."""
    start = time.perf_counter()
    try:
        subprocess.run(list(map(str, words)), cwd=cwd, capture_output=True, check=True, timeout=PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        return PATIENCE_SECONDS, ", stopped unfinished"
    return time.perf_counter() - start, ""


for name in ("resnet50", "minilm"):
    if source := model("CIRCLET_FULL_MODELS", f"{name}.onnx"):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            np.save(folder / SAMPLE_IMAGES, np.random.default_rng(0).random([20, 128, 128, 3], np.float32))
            # A copy, because onnx2tf simplifies its input in place.
            (copy := folder / source.name).write_bytes(source.read_bytes())
            try:
                onnxsim = min(cost(peer("onnxsim"), source, folder / "simple.onnx") for _ in range(2)).seconds
                figure(f"{name}: onnxsim", onnxsim, "s")
            except RuntimeError as error:
                onnxsim = None
                print(f"{name}: {error}")
            onnx2tf, remark = patiently(peer("onnx2tf"), "-i", copy, "-o", folder / "tf", cwd=folder)
            figure(f"{name}: onnx2tf{remark}", onnx2tf, "s")
            for build, command in (("native", [CIRCLET]), ("WASM", NODE_CIRCLET)):
                own = min(cost(*command, "convert", source, "-o", folder / "out.tflite") for _ in range(3)).seconds
                figure(f"{name}: circlet, {build}", own, "s")
                figure(f"{name}: onnx2tf / circlet, {build}", onnx2tf / own, "x", at_least=20)
                if onnxsim:
                    figure(f"{name}: onnxsim / circlet, {build}", onnxsim / own, "x", at_least=1)
