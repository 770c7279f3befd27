"""The command's exit codes, and what it leaves on disk."""

import resource
import subprocess

import onnx
import pytest
from harness import CIRCLET, Graph


def run(*words, **options):
    return subprocess.run([CIRCLET, *map(str, words)], capture_output=True, text=True, check=False, **options)


@pytest.fixture
def source(tmp_path):
    g = Graph()
    model = g.model(g.MatMul(g.input(["n", 300]), g.random([300, 300])))
    (folder := tmp_path / "моя модель").mkdir()
    onnx.save(model, path := folder / "Model.ONNX", format="protobuf", save_as_external_data=True, location="w.bin")
    return path


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["-o", "x.txt"],
        ["-o", "x.circle", "-O3"],
        ["-o", "x.circle", "--fuse_nothing"],
        ["-o", "x.circle", "--dim=n"],
    ],
)
def test_wrong_usage_exits_with_2(source, words):
    done = run("convert", source, *words, cwd=source.parent)
    assert (done.returncode, done.stderr[:7]) == (2, "error: ")


def test_a_shape_check_needs_no_data_file_but_a_conversion_names_it(source):
    source.with_name("w.bin").unlink()
    assert run("inspect", source).returncode == 0
    done = run("convert", source, "-o", source.with_name("out.circle"))
    assert (done.returncode, "'w.bin' is missing" in done.stderr) == (1, True)
    assert [path.name for path in source.parent.iterdir()] == [source.name]


def test_a_full_disk_leaves_the_earlier_result(source):
    (result := source.with_name("out.circle")).write_text("earlier")
    before = set(source.parent.iterdir())
    done = run(
        "convert", source, "-o", result, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
    )
    assert (done.returncode, "cannot write" in done.stderr) == (1, True)
    assert (result.read_text(), set(source.parent.iterdir())) == ("earlier", before)


def test_a_file_converts_onto_itself(source):
    result = source.with_name("out.CIRCLE")
    assert run("convert", source, "-o", result).returncode == 0
    first = result.read_bytes()
    assert run("convert", result, "-o", result, "-O0").returncode == 0
    assert result.read_bytes()[-360000:] == first[-360000:]


def test_a_model_of_symbolic_links_opens(source, tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    for name in (source.name, "w.bin"):
        (snapshot / name).symlink_to(source.with_name(name))
    assert run("convert", snapshot / source.name, "-o", tmp_path / "out.circle").returncode == 0


def test_a_name_cannot_drive_the_terminal(tmp_path):
    g = Graph()
    model = g.model(g.Abs(g.input([1])))
    model.graph.input[0].name = model.graph.node[0].input[0] = "\x1b[2Jx"
    onnx.save(model, path := tmp_path / "model.onnx")
    assert "\\u001b[2Jx" in run("inspect", path).stdout
