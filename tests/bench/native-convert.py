"""Converts the large UNets with the native command, beside `cp` on the same bytes. Arguments name models."""

import sys
import tempfile
from pathlib import Path

from support.measure import CIRCLET, UNET_DIMS, Cost, cost, figure, model

# A virtual machine's first touch of a page can cost several times the copy, so only the best rounds can be compared.
ROUNDS = 7


def afresh(*words: object, result: Path) -> Cost:
    """Removing the last result spares the disk from writing it, and frees its pages for this one."""
    result.unlink(missing_ok=True)
    return cost(*words)


def compare(name: str, weights: Path, command: list[object], result: Path, limit: float | None) -> None:
    copies, conversions = [], []
    for _ in range(ROUNDS):
        copies.append(afresh("cp", "--reflink=never", weights, result, result=result))
        conversions.append(afresh(CIRCLET, "convert", *command, "-o", result, result=result))
    copy, conversion = min(copies).seconds, min(conversions).seconds
    figure(f"{name}: cp", copy, "s")
    figure(f"{name}: circlet", conversion, "s")
    figure(f"{name}: circlet / cp", conversion / copy, "x", at_most=limit)
    figure(f"{name}: peak RSS", max(run.megabytes for run in conversions), "MB", at_most=128 if limit else 256)


for name in sys.argv[1:] or ("unet_4g", "unet_10g"):
    if source := model("CIRCLET_LARGE_MODELS", f"{name}/{name}.onnx"):
        with tempfile.TemporaryDirectory() as folder:
            circle, again = Path(folder, "first.circle"), Path(folder, "again.circle")
            command = [source, *UNET_DIMS, "--dim=height=128", "--dim=width=128"]
            compare(name, source.with_suffix(".onnx_data"), command, circle, 1.5 if name == "unet_4g" else None)
            if name == "unet_4g":
                compare(f"{name}, Circle to Circle at -O1", circle, [circle, "-O1"], again, 1.5)
