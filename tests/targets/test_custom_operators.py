"""Circlet's own run of the custom operators, and that every target gets them in some form."""

import json

import numpy as np
import pytest
from conversions import SUFFIXES, convert_for
from harness import assert_matches, circlet
from probes import PROBES

CUSTOM = [name for name in PROBES if name.startswith("CUSTOM:")]


@pytest.mark.parametrize("name", CUSTOM)
def test_circlet_runs_it(name, tmp_path):
    model = PROBES[name]()
    (tmp_path / "model.tflite").write_bytes(model.file)
    report = json.loads(circlet("inspect", tmp_path / "model.tflite", "--json").stdout)
    assert not report["problems"]
    np.savez(tmp_path / "x.npz", **{port["name"]: x for port, x in zip(report["inputs"], model.inputs, strict=True)})
    words = ["--input", tmp_path / "x.npz", "--output-dir", tmp_path, "--json"]
    outputs = json.loads(circlet("run", tmp_path / "model.tflite", *words).stdout)["outputs"]
    assert_matches([np.load(output["file"]) for output in outputs], model.outputs, 1e-4)


@pytest.mark.parametrize("target", SUFFIXES)
def test_no_target_refuses_them(target, tmp_path):
    complaints = {name: convert_for(target, PROBES[name](), tmp_path).complaint for name in CUSTOM}
    assert {name: text for name, text in complaints.items() if text} == {}
