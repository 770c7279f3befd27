"""The probes, through ONE's own tools. No package has them, so this runs only where they have been built."""

import shutil
import subprocess

import pytest
from conversions import convert
from flat_model import Model
from probes import PROBES
from runtimes import Runtime


def fault_of(model, folder, litert):
    conversion = convert(model, folder, ".circle", "-O0", "--target=one")
    if conversion.code:
        return "" if conversion.code == 1 else conversion.complaint
    command = ["circle2circle", folder / "result.circle", passed := folder / "passed.circle"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        return f"circle2circle: {' '.join(done.stderr.split())[:200]}"
    # ONE writes the shapes and options as it has understood them, so the file must still compute the same.
    back = convert(Model(passed.read_bytes(), [], [], 0), folder, ".tflite", "-O0", "--target=litert")
    if back.code:
        return "" if "cannot be made to run" in back.complaint else back.complaint
    outcome = litert.judge(model, back.file)
    return "" if outcome.verdict in ("runs", "fallback") else f"{outcome.verdict}: {outcome.detail[:200]}"


@pytest.mark.skipif(not shutil.which("circle2circle"), reason="ONE's circle2circle is not on PATH")
def test_one_imports_what_circlet_writes_for_it(tmp_path):
    with Runtime("litert") as litert:
        faults = [
            f"{name}: {fault}" for name, build in PROBES.items() if (fault := fault_of(build(), tmp_path, litert))
        ]
    assert not faults, "\n".join(faults)
