"""A pytest plugin that fills $CIRCLET_SEED_FOLDER/TARGET/ with starting inputs for each fuzz target.

The models are those that the conformance tests convert.
"""

import hashlib
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

FOLDER = Path(os.environ["CIRCLET_SEED_FOLDER"])
LARGEST = 8000
TEXTS = {
    "shape": ["1,3,8,8", "[batch, 3, ?, -1]\n2,96,2", "4x3x9x12", "(None, 3, 'h', 'h')\n?,n,2"],
    "config": [
        "[onecc]\none-import-onnx=True\none-optimize=True\ninclude=O1\n\n[one-import-onnx]\ninput_path=a.onnx\n"
        "output_path=a.circle\n\n[one-optimize]\ninput_path=a.circle ; a note\noutput_path=b.circle\n"
        "convert_nchw_to_nhwc=True\nfuse_instnorm=False\n",
        "circle2circle --decompose_softmax --change_outputs sum 'a b.circle' c.circle",
        "one-optimize -i a.circle -o b.circle -p --expand_broadcast_const --nchw_to_nhwc_input_shape",
    ],
}


def keep(folder: Path, content: bytes) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if len(content) <= LARGEST:
        (folder / hashlib.sha256(content).hexdigest()[:16]).write_bytes(content)


@pytest.fixture(autouse=True)
def keep_models(monkeypatch: pytest.MonkeyPatch, request: pytest.FixtureRequest) -> None:
    # The models at the limits take a second each, and a minute under the sanitizers.
    if request.path.name == "test_limits.py":
        return
    run = subprocess.run

    def run_and_keep(words: list[str], **options: object) -> object:
        done = run(words, **options)
        for path in map(Path, words):
            if path.suffix in (".onnx", ".tflite", ".circle") and path.is_file():
                keep(FOLDER / ("onnx" if path.suffix == ".onnx" else "circle"), path.read_bytes())
        return done

    monkeypatch.setattr(subprocess, "run", run_and_keep)


def pytest_sessionfinish() -> None:
    for target, texts in TEXTS.items():
        for text in texts:
            keep(FOLDER / target, text.encode())
    (arrays := FOLDER / "numpy").mkdir(parents=True, exist_ok=True)
    x = np.arange(6).reshape(2, 3)
    np.save(arrays / "plain.npy", x.astype(np.float32))
    np.save(arrays / "odd.npy", np.asfortranarray(x.astype(">i2")))
    np.savez(arrays / "stored.npz", a=x, b=x > 2)
    np.savez_compressed(arrays / "deflated.npz", a=x)
