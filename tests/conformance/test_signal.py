import numpy as np
import pytest
from harness import Graph

# ONNX Runtime's own transform is less exact than the product with the matrix.
TOLERANCE = 1e-4


@pytest.mark.parametrize("length", [None, 6, 16])
@pytest.mark.parametrize(("parts", "attributes"), [(1, {"onesided": 1}), (2, {}), (2, {"inverse": 1})])
def test_dft(length, parts, attributes):
    g = Graph()
    g.check(g.DFT(g.input(["n", "w", 3, parts]), length, 1, **attributes), tolerance=TOLERANCE)


@pytest.mark.parametrize("opset", [17, 20])
def test_the_default_axis_of_dft_depends_on_the_opset(opset):
    def reference(_, feed):
        spectrum = np.fft.fft(feed["input0"][..., 0], axis=1 if opset == 17 else -1)
        return [np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32)]

    g = Graph(opset)
    g.check(g.DFT(g.input([2, 4, 5, 1])), reference=reference)


@pytest.mark.parametrize("length", [None, 9])
def test_inverse_of_a_one_sided_spectrum(length):
    def reference(_, feed):
        return [np.fft.irfft(feed["input0"].view(np.complex64), length, axis=1)]

    g = Graph()
    g.check(g.DFT(g.input(["n", "d", 2]), length, inverse=1, onesided=1), reference=reference)


@pytest.mark.parametrize("onesided", [0, 1])
def test_stft(onesided):
    g = Graph()
    x = g.input(["n", "t", 1])
    g.check(
        g.STFT(x, 3, g.HannWindow(8), onesided=onesided),
        g.STFT(x, 5, g.input([12]), 12, onesided=onesided),
        g.STFT(x, 4, None, 16, onesided=onesided),
        sizes=[{"n": 2, "t": 37}, {"n": 1, "t": 16}],
        tolerance=TOLERANCE,
    )


@pytest.mark.parametrize(("given", "length"), [(8192, 8192), (5000, 6006)])
@pytest.mark.parametrize(("parts", "inverse"), [(1, 0), (2, 0), (2, 1)])
def test_a_long_dft(parts, inverse, given, length):
    def reference(_, feed):
        signal = feed["input0"].astype(np.float64) @ np.array([1, 1j])[:parts]
        spectrum = (np.fft.ifft if inverse else np.fft.fft)(signal, length)
        return [np.stack([spectrum.real, spectrum.imag], -1).astype(np.float32)]

    g = Graph()
    g.check(g.DFT(g.input(["n", given, parts]), length, inverse=inverse), reference=reference)


def test_stft_of_long_frames():
    g = Graph()
    y = g.STFT(g.input(["n", "t", 1]), 512, g.HannWindow(8192))
    g.check(y, sizes=[{"n": 2, "t": 9300}, {"n": 1, "t": 8192}], tolerance=TOLERANCE)


@pytest.mark.parametrize("periodic", [0, 1])
def test_windows_of_an_open_size(periodic):
    g = Graph()
    size = g.Size(g.input(["w"]))
    g.check(*(g.node(op, size, periodic=periodic) for op in ("HannWindow", "HammingWindow", "BlackmanWindow")))


@pytest.mark.parametrize(("bands", "length"), [(8, 16), (40, 512)])
def test_mel_weight_matrix(bands, length):
    g = Graph()
    g.check(g.MatMul(g.input(["n", length // 2 + 1]), g.MelWeightMatrix(bands, length, 16000, 20.0, 7600.0)))
