"""Runs files on the real runtimes, each in a process of its own, since all of them abort on some files.

    with Runtime("onert") as onert:
        print(onert.judge(model).verdict)

`litert` is LiteRT as it comes, with XNNPACK, and `litert-builtin` is the same with its own kernels only.
"""

import ctypes.util
import faulthandler
import functools
import importlib
import multiprocessing
import os
import re
import resource
import signal
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flat_model import Array, Model, as_circle

Arrays = list[Array]
Result = tuple[Arrays, list[str]]  # The outputs, and what was left to LiteRT's own kernels.

# Debian's Chromium brings a Vulkan loader and a software device.
CHROMIUM = Path(os.environ.get("CIRCLET_VULKAN", "/usr/lib/chromium"))
MODULES = {"tflite-micro": "tflite_micro", "onert": "onert"}
M_PERTURB = -6
NARROWER = {"int64": "int32", "float64": "float32", "float16": "float32"}
CHATTER = re.compile(r"INFO|VERBOSE|WARNING|Warning|[IW]\d{4} |└|===|third_party|.*not supported by GPU delegate:|\s*$")
LOG_PREFIX = re.compile(r"^(ERROR: |[EF]\d{4} [^]]*] )")


@dataclass
class Outcome:
    """`refused` is any failure that shows: an error, a crash or a hang. `fallback` is right, but not accelerated."""

    verdict: Literal["runs", "fallback", "refused", "wrong"]
    detail: str = ""
    outputs: Arrays = field(default_factory=list, repr=False)


def fit(x: Array, dtype: Any, shape: Sequence[int]) -> Array:
    """A target may narrow an input, or give a scalar one axis."""
    return np.array(x if x.ndim else x.reshape(shape), dtype, order="C")


def run_litert(path: Path, inputs: Arrays, xnnpack: bool = True) -> Result:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    resolver = OpResolverType.AUTO if xnnpack else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    runner = Interpreter(model_content=path.read_bytes(), experimental_op_resolver_type=resolver, num_threads=1)
    slots = [
        (s["index"], fit(x, s["dtype"], s["shape"]), s) for s, x in zip(runner.get_input_details(), inputs, strict=True)
    ]
    for index, x, slot in slots:
        if x.shape != tuple(slot["shape"]):
            runner.resize_tensor_input(index, x.shape, strict=True)
    runner.allocate_tensors()
    for index, x, _ in slots:
        if x.size:
            runner.set_tensor(index, x)
    runner.invoke()
    ends = runner.get_output_details()
    outputs = [runner.get_tensor(s["index"]) if all(s["shape"]) else np.zeros(s["shape"], s["dtype"]) for s in ends]
    return outputs, undelegated(runner._get_ops_details(), [s["index"] for s in ends]) if xnnpack else []


def undelegated(nodes: list[dict[str, Any]], outputs: list[int]) -> list[str]:
    """The list still has the nodes that a delegate replaced, but ahead of it. So a tensor's last maker counts."""
    makers = {tensor: node for node in nodes for tensor in node["outputs"]}
    needed, names = list(outputs), {}
    for tensor in needed:
        node = makers.get(tensor)
        if node and node["index"] not in names:
            names[node["index"]] = node["op_name"]
            needed.extend(node["inputs"])
    return [name for _, name in sorted(names.items()) if name != "DELEGATE"]


@functools.cache
def gpu_environment() -> Any:
    os.environ.setdefault("VK_ICD_FILENAMES", str(CHROMIUM / "vk_swiftshader_icd.json"))
    if not ctypes.util.find_library("vulkan"):
        ctypes.CDLL(str(CHROMIUM / "libvulkan.so.1"))
    os.environ.setdefault("XDG_RUNTIME_DIR", tempfile.gettempdir())
    from ai_edge_litert.environment import Environment

    return Environment.create()


def run_gpu(path: Path, inputs: Arrays) -> Result:
    from ai_edge_litert.compiled_model import CompiledModel
    from ai_edge_litert.hardware_accelerator import HardwareAccelerator
    from ai_edge_litert.options import GpuOptions, Options

    options = Options(HardwareAccelerator.GPU, gpu_options=GpuOptions(enforce_f32=True))
    try:
        model = CompiledModel.from_file(str(path), options=options, environment=gpu_environment())
    except RuntimeError:
        return run_litert(path, inputs)[0], ["not compiled:"]  # The log goes on to say why.
    file = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph, signature = file.subgraphs[0], (file.signatureDefs or [None])[0]
    types = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}

    def ports(side: str) -> list[tuple[str, str, list[int]]]:
        names = {entry.tensorIndex: entry.name for entry in getattr(signature, side)} if signature else {}
        tensors = [(index, graph.tensors[index]) for index in getattr(graph, side)]
        return [(names.get(i, t.name).decode(), types[t.type], [] if t.shape is None else t.shape) for i, t in tensors]

    key = next(iter(model.get_signature_list()))
    sources = {name: model.create_input_buffer_by_name(key, name) for name, _, _ in ports("inputs")}
    sinks = {name: model.create_output_buffer_by_name(key, name) for name, _, _ in ports("outputs")}
    for (name, dtype, shape), x in zip(ports("inputs"), inputs, strict=True):
        sources[name].write(fit(x, dtype, shape).reshape(shape))
    model.run_by_name(key, sources, sinks)
    outputs = [
        sinks[name].read(int(np.prod(s)), np.dtype(dtype).type).reshape(s) for name, dtype, s in ports("outputs")
    ]
    return outputs, [] if model.is_fully_accelerated() else ["partly compiled:"]


def run_micro(path: Path, inputs: Arrays, arena: int = 1 << 24) -> Result:
    from tflite_micro import runtime

    # A device's arena need not start as zeros, so glibc is told to fill what it allocates.
    ctypes.CDLL(None).mallopt(M_PERTURB, 0x0F)
    runner = runtime.Interpreter.from_file(str(path), arena_size=arena)
    for index, x in enumerate(inputs):
        slot = runner.get_input_details(index)
        runner.set_input(fit(x, slot["dtype"], slot["shape"]), index)
    runner.invoke()
    count = schema.Model.GetRootAs(path.read_bytes()).Subgraphs(0).OutputsLength()
    return [np.array(runner.get_output(index)) for index in range(count)], []


def run_onert(path: Path, inputs: Arrays) -> Result:
    import onert

    session = onert.infer.session(str(path))
    slots = zip(inputs, session.get_inputs_tensorinfo(), strict=True)
    return [np.array(y) for y in session.infer([fit(x, s.dtype, s.dims[: s.rank]) for x, s in slots])], []


RUNNERS = {
    "litert-builtin": functools.partial(run_litert, xnnpack=False),
    "litert": run_litert,
    "litert-gpu": run_gpu,
    "tflite-micro": run_micro,
    "onert": run_onert,
}


def difference(got: Arrays, want: Arrays, tolerance: float) -> str:
    """Empty if they agree. A target may narrow an output, or give a scalar one axis."""
    if len(got) != len(want):
        return f"{len(got)} outputs, not {len(want)}"
    for index, (a, b) in enumerate(zip(got, want, strict=True)):
        same_shape = a.shape == b.shape or (b.ndim, a.shape) == (0, (1,))
        if not same_shape or a.dtype.name not in (b.dtype.name, NARROWER.get(b.dtype.name)):
            return f"output {index} is {a.dtype}{list(a.shape)}, not {b.dtype}{list(b.shape)}"
        largest = float(np.abs(b[np.isfinite(b)] * 1.0).max(initial=1e-3))
        # Integers must be exact, unless they are quantized values.
        is_rounded = b.dtype.kind in "fc" or (b.dtype.kind != "b" and b.itemsize <= 2 and tolerance >= 1e-2)
        agree = np.isclose(a, b, rtol=0, atol=tolerance * largest, equal_nan=True) if is_rounded else a == b
        if not np.all(agree):
            at = int(np.argmin(agree))
            return f"output {index}: {np.sum(~agree)} of {b.size} differ; [{at}] is {a.flat[at]!s}, not {b.flat[at]!s}"
    return ""


def answer(name: str, request: tuple[Path, Arrays, dict[str, int]]) -> Result | str:
    path, inputs, options = request
    try:
        return RUNNERS[name](path, inputs, **options)
    except Exception as error:  # Each runtime has its own classes.
        return str(error) or type(error).__name__


def serve(name: str, pipe: Connection, log: Path, timeout: int) -> None:
    """A kernel may write out of bounds even where its result is right, so each file gets a copy of this process.

    Not so on the GPU, whose device takes long to start and does not survive a fork.
    """
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    faulthandler.disable()
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    importlib.import_module(MODULES.get(name, "ai_edge_litert.interpreter"))
    while True:
        request = pipe.recv()
        if name == "litert-gpu":
            pipe.send(answer(name, request))
        elif child := os.fork():
            if os.waitpid(child, 0)[1]:
                pipe.send("(crashes)")
        else:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(timeout + 1)
            pipe.send(answer(name, request))
            os._exit(0)


class Runtime:
    """One of RUNNERS. Its process serves file after file, and is replaced when it dies."""

    def __init__(self, name: str, timeout: int = 20) -> None:
        """The timeout is in seconds, for one file."""
        self.name = name
        self._timeout = timeout
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._process: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()
        self._folder.cleanup()

    def run(self, file: bytes, inputs: Arrays, **options: int) -> Outcome:
        """Compares with nothing. onert gets a TFLite file as a Circle file."""
        path = Path(self._folder.name, "model.circle" if self.name == "onert" else "model.tflite")
        path.unlink(missing_ok=True)  # The last one may still be mapped.
        path.write_bytes(as_circle(file) if self.name == "onert" else file)
        self._log.write_bytes(b"")
        reply = self._ask(path, inputs, options)
        lines = self._log.read_text(errors="replace").splitlines()
        said = [LOG_PREFIX.sub("", line).strip() for line in lines if not CHATTER.match(line)]
        if isinstance(reply, str):
            return Outcome("refused", " ".join(" ".join([*said[:3], reply]).split()))
        outputs, left = reply
        if not left and any("Validation error" in line for line in said):  # A shader is skipped without an error.
            return Outcome("wrong", " ".join(said[:2]), outputs)
        return Outcome("fallback" if left else "runs", " ".join([*left, *said[:3]]), outputs)

    def judge(self, model: Model, file: bytes | None = None, **options: int) -> Outcome:
        """Runs the model, or a file that was converted from it, and compares with the model's expected outputs."""
        outcome = self.run(file or model.file, model.inputs, **options)
        if outcome.verdict in ("refused", "wrong"):
            return outcome
        fault = difference(outcome.outputs, model.outputs, model.tolerance)
        return Outcome("wrong", f"{fault} {outcome.detail}".strip(), outcome.outputs) if fault else outcome

    def _ask(self, path: Path, inputs: Arrays, options: dict[str, int]) -> Result | str:
        if self._process is None:
            context = multiprocessing.get_context("spawn")
            self._pipe, theirs = context.Pipe()
            arguments = (self.name, theirs, self._log, self._timeout)
            self._process = context.Process(target=serve, args=arguments, daemon=True)
            self._process.start()
            theirs.close()
        try:
            self._pipe.send((path, inputs, options))
            if self._pipe.poll(self._timeout):
                reply: Result | str = self._pipe.recv()
                return reply
            failure = "(hangs)"
        except (EOFError, OSError):
            failure = "(crashes)"
        self._stop()
        return failure

    def _stop(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.join()
            self._pipe.close()
            self._process = None
