"""`circlet inspect` on unet_4g, beside ONNX Runtime's symbolic shape inference on the same graph."""

import os
import time

import onnx
from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference
from support.measure import CIRCLET, cost, figure, model

if source := model("CIRCLET_LARGE_MODELS", "unet_4g/unet_4g.onnx"):
    graph = onnx.load(source, load_external_data=False)
    os.chdir(source.parent)  # It reads a few small weights, and looks for them here.
    start = time.perf_counter()
    SymbolicShapeInference.infer_shapes(graph, auto_merge=True)
    peer = time.perf_counter() - start
    own = min(cost(CIRCLET, "inspect", source.name, "--json") for _ in range(5)).seconds
    figure("unet_4g: symbolic_shape_infer, without loading", peer, "s")
    figure("unet_4g: circlet inspect --json, the whole command", own, "s")
    figure("unet_4g: symbolic_shape_infer / circlet", peer / own, "x", at_least=20)
