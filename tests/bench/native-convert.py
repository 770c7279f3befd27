"""Converts the large UNets with the native command, beside `cp` on the same bytes."""

import os
import statistics
import tempfile
from pathlib import Path

from support.measure import CIRCLET, UNET_DIMS, Cost, cost, figure, model

ROUNDS = 3


def settled(*words: object, result: Path) -> Cost:
    """With no earlier writes still on their way to the disk."""
    result.unlink(missing_ok=True)
    os.sync()
    return cost(*words)


def compare(name: str, weights: Path, command: list[object], result: Path, limit: float | None) -> None:
    copies, conversions = [], []
    for _ in range(ROUNDS):
        copies.append(settled("cp", "--reflink=never", weights, result, result=result))
        conversions.append(settled(CIRCLET, "convert", *command, "-o", result, result=result))
    copy, conversion = (statistics.median(run.seconds for run in runs) for runs in (copies, conversions))
    figure(f"{name}: cp", copy, "s")
    figure(f"{name}: circlet", conversion, "s")
    figure(f"{name}: circlet / cp", conversion / copy, "x", at_most=limit)
    figure(f"{name}: peak RSS", max(run.megabytes for run in conversions), "MB", at_most=256)


for name in ("unet_4g", "unet_10g"):
    if source := model("CIRCLET_LARGE_MODELS", f"{name}/{name}.onnx"):
        with tempfile.TemporaryDirectory() as folder:
            circle, again = Path(folder, "first.circle"), Path(folder, "again.circle")
            command = [source, *UNET_DIMS, "--dim=height=128", "--dim=width=128"]
            compare(name, source.with_suffix(".onnx_data"), command, circle, 2 if name == "unet_4g" else None)
            if name == "unet_4g":
                compare(f"{name}, Circle to Circle at -O1", circle, [circle, "-O1"], again, 1.5)
