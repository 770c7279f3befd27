"""Holds the converted unet_4g, on LiteRT, against ONNX Runtime at a 16 x 16 latent."""

import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from support.measure import CIRCLET, UNET_DIMS, cost, figure, model

if source := model("CIRCLET_LARGE_MODELS", "unet_4g/unet_4g.onnx"):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "unet.tflite")
        cost(CIRCLET, "convert", source, "-o", result, *UNET_DIMS, "--dim=height=16", "--dim=width=16")
        resolver = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        runner = Interpreter(model_path=str(result), experimental_op_resolver_type=resolver)
        runner.allocate_tensors()
        rng, feed = np.random.default_rng(0), {}
        for slot in runner.get_input_details():
            feed[slot["name"]] = rng.uniform(-1, 1, slot["shape"]).astype(np.float32)
            runner.set_tensor(slot["index"], feed[slot["name"]])
        runner.invoke()
        got = runner.get_tensor(runner.get_output_details()[0]["index"])
        del runner
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    (want,) = onnxruntime.InferenceSession(source, options).run(None, feed)
    error = np.abs(got - want).max() / np.abs(want).max()
    figure("unet_4g on LiteRT: error against ONNX Runtime", error, "", at_most=1e-3)
