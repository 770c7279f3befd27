"""Resize, GridSample and RoiAlign in every mode."""

import numpy as np
import pytest
from harness import Graph, circlet

COORDINATES = ["half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
SCALES = [[2.0, 3.0], [0.5, 1.5], [1.7, 0.6], [1.0, 4.0]]
SIZES = [[14, 5], [1, 23]]


def resized_every_way(g, **attributes):
    x = g.input(["n", 2, "h", "w"])
    by_scales = [g.Resize(x, None, [1.0, 1.0, *scales], **attributes) for scales in SCALES]
    batch_and_channels = g.Shape(x, end=2)
    return by_scales + [g.Resize(x, None, None, g.Concat(batch_and_channels, s, axis=0), **attributes) for s in SIZES]


# half_pixel_symmetric puts the middle element on a whole position, give or take rounding noise, which `floor` and
# `ceil` would turn into a different pixel.
@pytest.mark.parametrize(
    ("coordinates", "rounding"),
    [
        (coordinates, rounding)
        for coordinates in [*COORDINATES, "tf_half_pixel_for_nn"]
        for rounding in ROUNDINGS[: 2 if coordinates == "half_pixel_symmetric" else 4]
    ],
)
def test_nearest(coordinates, rounding):
    g = Graph()
    g.check(*resized_every_way(g, coordinate_transformation_mode=coordinates, nearest_mode=rounding))


@pytest.mark.parametrize(
    "method",
    [{"mode": "linear"}, {"mode": "cubic"}, {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}],
    ids=str,
)
@pytest.mark.parametrize("coordinates", COORDINATES)
def test_interpolation(coordinates, method):
    g = Graph()
    g.check(*resized_every_way(g, coordinate_transformation_mode=coordinates, **method))


@pytest.mark.parametrize("exclude_outside", [0, 1])
@pytest.mark.parametrize("mode", ["linear", "cubic"])
def test_antialias(mode, exclude_outside):
    g = Graph()
    x = g.input(["n", 2, "h", "w"])
    attributes = {"mode": mode, "antialias": 1, "exclude_outside": exclude_outside}
    g.check(*(g.Resize(x, None, [1.0, 1.0, *scales], **attributes) for scales in ([0.5, 0.3], [0.6, 2.0])))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    ("shape", "scales"),
    [
        (["n", 2, "w"], [1.0, 1.0, 2.0]),
        (["h", "w"], [1.5, 2.0]),
        (["n", "h", "w", 3], [1.0, 2.0, 3.0, 1.0]),
        (["n", 2, "d", "h", "w"], [1.0, 1.0, 2.0, 0.5, 1.5]),
    ],
    ids=str,
)
def test_other_ranks_and_layouts(shape, scales, mode):
    g = Graph()
    g.check(g.Resize(g.input(shape), None, scales, mode=mode))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("opset", [7, 9, 10])
def test_old_opsets(opset, mode):
    g = Graph(opset)
    x = g.input(["n", 2, "h", "w"])
    if opset == 10:
        g.check(*(g.Resize(x, [1.0, 1.0, *scales], mode=mode) for scales in SCALES))
    elif opset == 9:
        g.check(g.Upsample(x, [1.0, 1.0, 2.0, 1.5], mode=mode))
    else:
        g.check(g.Upsample(x, scales=[1.0, 1.0, 3.0, 2.0], mode=mode))


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_scales_sizes_and_region_from_inputs(mode):
    g = Graph()
    x = g.input([1, 2, "h", "w"])
    cropping = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 9.0}
    g.check(
        g.Resize(x, None, g.given([1.0, 1.0, 1.5, 0.7]), mode=mode),
        g.Resize(x, None, None, g.given([1, 2, 11, 4]), mode=mode),
        g.Resize(x, g.given([0.0, 0.0, 0.21, -0.1, 1.0, 1.0, 1.3, 0.8]), None, [1, 2, 5, 6], mode=mode, **cropping),
    )


@pytest.mark.parametrize("policy", ["stretch", "not_larger", "not_smaller"])
def test_aspect_ratio(policy):
    g = Graph()
    x = g.input(["n", 2, "h", "w"])
    g.check(g.Resize(x, None, None, [13, 17], axes=[3, 2], mode="linear", keep_aspect_ratio_policy=policy))


def test_common_resizes_are_one_operator():
    g = Graph()
    x = g.input(["n", 2, "h", "w"])
    scales = [1.0, 1.0, 2.0, 3.0]
    used = g.check(g.Resize(x, None, scales), g.Resize(x, None, scales, mode="linear"))
    assert set(used) == {"TRANSPOSE", "RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR"}


def test_nearest_where_float32_rounding_decides():
    g = Graph()
    x = g.input([1, 1, "h", "w"])
    modes = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    results = g.Resize(x, None, None, [1, 1, 32, 58], **modes), g.Resize(x, None, [1.0, 1.0, 41.0, 1.0], **modes)
    g.check(*results, sizes=[{"h": 14, "w": 30}])


@pytest.mark.parametrize("rounding", ROUNDINGS[:2])
@pytest.mark.parametrize("coordinates", COORDINATES)
@pytest.mark.parametrize(("given", "wanted"), [(14, 19), (30, 9), (36, 21), (38, 12), (26, 28), (70000, 60000)])
def test_nearest_breaks_exact_ties_as_asked(given, wanted, coordinates, rounding):
    # ONNX Runtime and ONNX's evaluator compute in floats, and miss some of these ties.
    def reference(_, feed):
        i = np.arange(wanted)
        fractions = {"asymmetric": (i * given, wanted), "align_corners": (i * (given - 1), wanted - 1)}
        top, bottom = fractions.get(coordinates, ((2 * i + 1) * given - wanted, 2 * wanted))
        nearest = (2 * top + bottom - (rounding == "round_prefer_floor")) // (2 * bottom)
        return [feed["input0"][..., nearest.clip(0, given - 1)]]

    g = Graph()
    modes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
    y = g.Resize(g.input([1, 1, 1, "w"]), None, None, [1, 1, 1, wanted], **modes)
    g.check(y, sizes=[{"w": given}], reference=reference)


def test_nearest_warns_where_rounding_noise_decides(tmp_path):
    g = Graph()
    modes = {"coordinate_transformation_mode": "half_pixel_symmetric", "nearest_mode": "floor"}
    model = g.model(g.Resize(g.input([1, 1, 5, 5]), None, [1.0, 1.0, 1.7, 1.7], **modes))
    (path := tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    assert "another neighbour" in circlet("convert", path, "-o", tmp_path / "out.circle").stderr


@pytest.mark.parametrize("antialias", [0, 1])
def test_bytes_are_interpolated_to_within_one(antialias):
    g = Graph()
    x = g.input([1, 3, 10, 20], np.uint8, 0, 255)
    g.check(g.Resize(x, None, None, [1, 3, 4, 7], mode="linear", antialias=antialias), tolerance=1)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_a_chain_of_resizes_whose_size_outgrows_an_expression(mode):
    g = Graph()
    x = g.input([1, 1, "w"])
    for _ in range(16):
        x = g.Resize(g.Conv(x, g.random([1, 1, 3]), strides=[2], pads=[1, 1]), None, [1.0, 1.0, 1.5], mode=mode)
    g.check(x, sizes=[{"w": 40}, {"w": 67}])


def test_nearest_keeps_integers():
    g = Graph()
    g.check(g.Resize(g.input([1, 2, "h", "w"], np.int32, 0, 2**30), None, [1.0, 1.0, 2.0, 2.0]))


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize(("mode", "axes"), [("nearest", 2), ("linear", 2), ("cubic", 2), ("linear", 3)])
def test_grid_sample(mode, axes, padding, align_corners):
    g = Graph()
    x = g.input(["n", 3, *["d", "h", "w"][-axes:]])
    grid = g.input(["n", *[2, "w", 4][-axes:], axes], low=-2.5, high=2.5)
    g.check(g.GridSample(x, grid, mode=mode, padding_mode=padding, align_corners=align_corners))


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("axes", [["h", "w"], ["d", "h", "w"]], ids=str)
def test_affine_grid(axes, align_corners):
    g = Graph()
    theta = g.input(["n", len(axes), len(axes) + 1])
    g.check(g.AffineGrid(theta, g.Shape(g.input(["n", 1, *axes])), align_corners=align_corners))


@pytest.mark.parametrize("sampling_ratio", [0, 2])
@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(opset, mode, sampling_ratio):
    g = Graph(opset)
    regions = g.given([[1.0, 2.0, 15.0, 9.0], [-5.0, -3.0, 30.0, 31.0], [4.2, 4.1, 4.9, 5.0], [3.0, 3.0, 3.0, 8.0]])
    attributes = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5, "sampling_ratio": sampling_ratio}
    g.check(g.RoiAlign(g.input([2, 3, "h", "w"]), regions, g.given([1, 0, 0, 1]), mode=mode, **attributes))
