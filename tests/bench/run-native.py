"""Runs the same .tflite files of full-size models with the native command and on LiteRT. Arguments name models."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from support.measure import CIRCLET, cost, figure, model

ROUNDS = 3
SECONDS_A_ROUND = 0.5
rng = np.random.default_rng(0)
PICTURE = {"pixel_values": rng.standard_normal((1, 3, 224, 224), np.float32)}
TEXT = {
    "input_ids": rng.integers(1000, 20000, (1, 128)),
    "attention_mask": np.ones((1, 128), np.int64),
    "token_type_ids": np.zeros((1, 128), np.int64),
}
FEEDS = {"resnet50": PICTURE, "mobilenetv3": PICTURE, "dinov2": PICTURE, "minilm": TEXT}


def on_litert(runner: Interpreter, runs: int) -> float:
    best = float("inf")
    for _ in range(runs):
        start = time.perf_counter()
        runner.invoke()
        best = min(best, time.perf_counter() - start)
    return best * 1000


def on_circlet(path: Path, inputs: Path, runs: int, threads: int) -> float:
    words = [CIRCLET, "run", path, f"--input={inputs}", f"--repeat={runs}", f"--threads={threads}", "--json"]
    return float(json.loads(subprocess.check_output(list(map(str, words))))["milliseconds"])


def compare(name: str, path: Path, inputs: Path) -> tuple[float, float]:
    """Circlet's time over LiteRT's on one thread, and over its own on two."""
    runner = Interpreter(str(path), num_threads=1)
    runner.allocate_tensors()
    for port in runner.get_input_details():
        runner.set_tensor(port["index"], np.load(inputs)[port["name"]])
    runs = max(3, round(SECONDS_A_ROUND * 1000 / on_litert(runner, 2)))
    rounds = [
        (on_litert(runner, runs), on_circlet(path, inputs, runs, 1), on_circlet(path, inputs, runs, 2))
        for _ in range(ROUNDS)
    ]
    litert, one, two = map(min, zip(*rounds, strict=True))
    figure(f"{name}: LiteRT", litert, "ms")
    figure(f"{name}: Circlet", one, "ms")
    figure(f"{name}: Circlet on two cores", two, "ms")
    return one / litert, one / two


ratios = []
for name in sys.argv[1:] or FEEDS:
    if source := model("CIRCLET_FULL_MODELS", f"{name}.onnx"):
        with tempfile.TemporaryDirectory() as folder:
            result, inputs = Path(folder, "model.tflite"), Path(folder, "inputs.npz")
            np.savez(inputs, allow_pickle=False, **FEEDS[name])
            shapes = [f"--input-shape={key}={','.join(map(str, value.shape))}" for key, value in FEEDS[name].items()]
            for precision, flags in {"float32": [], "int8": ["--quantize=int8", f"--calibration={inputs}"]}.items():
                cost(CIRCLET, "convert", source, "-o", result, "--target=litert", *shapes, *flags)
                ratios.append(compare(f"{name}, {precision}", result, inputs))
if ratios:
    against_litert, speed_up = map(statistics.geometric_mean, zip(*ratios, strict=True))
    figure(f"Circlet over LiteRT, geometric mean of {len(ratios)}", against_litert, "x", at_most=1.5)
    figure("One core over two, geometric mean", speed_up, "x", at_least=1.7)
