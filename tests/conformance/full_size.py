"""Converts full-size trained models and holds a runtime's results against ONNX Runtime's.

    pip install -r tests/requirements.txt -r tests/conformance/full_size_requirements.txt
    python tests/conformance/full_size.py FOLDER [NAME]... [--target TARGET]...

The weights come from Hugging Face. The ONNX files stay in FOLDER, where a later run and the benchmarks find them.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from harness import Array, RefusedError, circlet, operators, run_onnx, run_tflite

sys.path.append(str(Path(__file__).parents[1] / "targets"))
from conversions import SUFFIXES  # noqa: E402
from runtimes import Runtime  # noqa: E402

TOLERANCE = 1e-4
Feed = dict[str, Array]
rng = np.random.default_rng(0)


def images(batch: int) -> Feed:
    return {"pixel_values": rng.standard_normal((batch, 3, 224, 224), np.float32)}


def text(batch: int) -> Feed:
    """The last sequence ends in padding."""
    length = 16 * batch + 3
    mask = np.ones((batch, length), np.int64)
    mask[-1, -3:] = 0
    return {"input_ids": rng.integers(1000, 20000, (batch, length)), "attention_mask": mask}


def segmented_text(batch: int) -> Feed:
    feed = text(batch)
    return feed | {"token_type_ids": np.zeros_like(feed["input_ids"])}


def speech(batch: int) -> Feed:
    features = rng.uniform(-1, 1, (batch, 80, 3000)).astype(np.float32)
    return {"input_features": features} | {f"decoder_{name}": value for name, value in text(batch).items()}


def next_token(batch: int) -> Feed:
    """One step of SmolLM2-135M, after 127 tokens."""
    past = 127
    cache = {f"past_{i}": rng.standard_normal((batch, 3, past, 64), np.float32) for i in range(60)}
    return {
        "input_ids": rng.integers(1000, 20000, (batch, 1)),
        "attention_mask": np.ones((batch, past + 1), np.int64),
        "position_ids": np.full((batch, 1), past),
    } | cache


def phonemes(batch: int) -> Feed:
    """Without noise, so that a run can be repeated."""
    ids = np.tile(rng.integers(3, 130, 50), (batch, 1))
    return {"input": ids, "input_lengths": np.full(batch, 50), "scales": np.array([0, 1, 0], np.float32)}


def export(module: Any, call: Callable[..., Any], feed: Feed, path: Path, outputs: Sequence[str] = ("logits",)) -> None:
    """The batch and the length of a sequence of tokens stay open."""
    import torch

    class Logits(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, *inputs: Any) -> Any:
            return call(**dict(zip(feed, inputs, strict=True)))

    axes = {name: {0: "batch", 1: "length"} if value.ndim == 2 else {0: "batch"} for name, value in feed.items()}
    if "past_0" in feed:
        axes |= {name: {0: "batch", 2: "past"} for name in feed if name.startswith("past_")}
        axes["attention_mask"][1] = "total"
    example = tuple(map(torch.from_numpy, feed.values()))
    names = {"input_names": list(feed), "output_names": list(outputs)}
    torch.onnx.export(Logits().eval(), example, path, **names, dynamic_axes=axes, opset_version=17, dynamo=False)


def pretrained(task: str, repository: str, output: str = "logits", **options: Any) -> Callable[[Feed, Path], None]:
    def make(feed: Feed, path: Path) -> None:
        import transformers

        module = getattr(transformers, task).from_pretrained(repository)
        export(module, lambda **inputs: module(**inputs, **options)[output], feed, path)

    return make


def published(repository: str, file: str) -> Callable[[Feed, Path], None]:
    def make(_: Feed, path: Path) -> None:
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(repository, file), path)

    return make


def smollm2_with_cache(feed: Feed, path: Path) -> None:
    import torch
    import transformers

    module = transformers.AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M", dtype=torch.float32)
    past = [name for name in feed if name.startswith("past_")]

    def step(**inputs: Any) -> Any:
        cache = transformers.DynamicCache([(inputs.pop(key), inputs.pop(value)) for key, value in batched(past, 2)])
        logits = module(**inputs, past_key_values=cache).logits
        return logits, *(part for layer in cache.layers for part in (layer.keys, layer.values))

    # A longer example, or the exporter would leave the causal mask out.
    longer = {name: np.repeat(feed[name], 2, axis=1) for name in ("input_ids", "position_ids")}
    longer["attention_mask"] = np.pad(feed["attention_mask"], [(0, 0), (0, 1)], constant_values=1)
    export(module, step, feed | longer, path, ["logits", *(name.replace("past", "present") for name in past)])


def seeded_mobilenet(feed: Feed, path: Path) -> None:
    import torch
    import torchvision

    torch.manual_seed(0)
    module = torchvision.models.mobilenet_v3_large()
    # Without statistics of real activations, the batch norms would let the signal die out.
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], module)
    export(module, lambda pixel_values: module(pixel_values), feed, path)


@dataclass
class Subject:
    make: Callable[[Feed, Path], None]
    feed: Callable[[int], Feed]


SUBJECTS = {
    "minilm": Subject(published("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), segmented_text),
    "resnet50": Subject(pretrained("AutoModelForImageClassification", "microsoft/resnet-50"), images),
    "mobilenetv3": Subject(seeded_mobilenet, images),
    "vit": Subject(pretrained("AutoModelForImageClassification", "google/vit-base-patch16-224"), images),
    "dinov2": Subject(pretrained("AutoModel", "facebook/dinov2-small", "last_hidden_state"), images),
    "detr": Subject(pretrained("AutoModelForObjectDetection", "facebook/detr-resnet-50"), images),
    "distilgpt2": Subject(pretrained("AutoModelForCausalLM", "distilbert/distilgpt2", use_cache=False), text),
    "whisper_tiny": Subject(pretrained("AutoModelForSpeechSeq2Seq", "openai/whisper-tiny", use_cache=False), speech),
    "smollm2": Subject(smollm2_with_cache, next_token),
    "piper": Subject(
        published("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"), phonemes
    ),
}


def shape_flags(feed: Feed) -> list[str]:
    return [f"--input-shape={key}={','.join(map(str, value.shape))}" for key, value in feed.items()]


def largest_error(results: list[Array], expected: list[Array]) -> float:
    """As a share of the largest expected value."""
    pairs = zip(results, expected, strict=True)
    return float(np.max([np.abs(a - b).max() / np.abs(b).max() if a.shape == b.shape else np.inf for a, b in pairs]))


def compare(path: Path, feeds: list[Feed], flags: list[str]) -> tuple[float, int]:
    """The largest error, and the number of operators."""
    with tempfile.TemporaryDirectory() as folder:
        circlet("convert", path, "-o", result := Path(folder, "model.tflite"), *flags)
        tflite = result.read_bytes()
    errors = [largest_error(run_tflite(tflite, list(feed.values())), run_onnx(path, feed)) for feed in feeds]
    return float(np.max(errors)), len(operators(tflite))


def check(name: str, path: Path) -> bool:
    """One file with fixed shapes, and one with open shapes at two sizes."""
    feeds = [SUBJECTS[name].feed(batch) for batch in (1, 2)]
    passed = True
    for shapes, used, flags in (("fixed", feeds[:1], shape_flags(feeds[0])), ("open", feeds, [])):
        try:
            error, count = compare(path, used, flags)
            outcome = f"error {error:.1e}, {count} operators"
        except (RefusedError, RuntimeError) as problem:
            error, outcome = np.inf, str(problem)
        passed &= error <= TOLERANCE
        print(f"{'passed' if error <= TOLERANCE else 'FAILED'}  {name}, {shapes} shapes: {outcome}", flush=True)
    return passed


def check_on(target: str, name: str, path: Path) -> bool:
    """With fixed shapes, on the target's own runtime."""
    feed = SUBJECTS[name].feed(1)
    with tempfile.TemporaryDirectory() as folder, Runtime(target, timeout=1800) as runtime:
        result = Path(folder, f"model{SUFFIXES[target]}")
        report = json.loads(
            circlet("convert", path, "-o", result, "--json", f"--target={target}", *shape_flags(feed)).stdout
        )
        outcome = runtime.run(result.read_bytes(), list(feed.values()))
    ran = outcome.verdict in ("runs", "fallback")
    error = largest_error(outcome.outputs, run_onnx(path, feed)) if ran else np.inf
    fallback = len(report["target"]["fallback"])
    passed = error <= TOLERANCE and (outcome.verdict == "fallback") == (fallback > 0)
    counts = f"{sum(report['operators']['after'].values())} operators, {fallback} of them on plain kernels"
    print(f"{'passed' if passed else 'FAILED'}  {name} on {target}: error {error:.1e}, {counts} {outcome.detail[:200]}")
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SUBJECTS)}; all by default")
    parser.add_argument("--export-only", action="store_true", help="make the ONNX files, and convert nothing")
    parser.add_argument("--target", action="append", choices=SUFFIXES, help="convert for this runtime, and run there")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SUBJECTS):
        parser.error(f"unknown models: {', '.join(sorted(unknown))}")
    arguments.folder.mkdir(parents=True, exist_ok=True)
    passed = True
    for name in arguments.names or SUBJECTS:
        path = arguments.folder / f"{name}.onnx"
        if not path.exists():
            SUBJECTS[name].make(SUBJECTS[name].feed(2), partial := path.with_suffix(".partial"))
            partial.rename(path)
        if arguments.target:
            passed &= all([check_on(target, name, path) for target in arguments.target])
        elif not arguments.export_only:
            passed &= check(name, path)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
