"""How probes are declared, and what the families share.

    @probes("ABS NEG", vary(kind=["int32", "qint8"]), vary(rank=[0, 5]))
    def unary(g, op, kind="float32", rank=2): ...

This declares ABS, with the defaults, then ABS/int32, ABS/qint8, ABS/rank=0 and ABS/rank=5, and the same for NEG.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from flat_model import Array, Graph, Model, Tensor

Variant = dict[str, Any]
Outputs = Tensor | list[Tensor] | Model
Builder = Callable[..., Outputs]

PROBES: dict[str, Callable[[], Model]] = {}

QUANTIZED = ["qint8", "quint8", "qint16"]
INDICES = ["int32", "int64"]
NUMBERS = [*INDICES, *QUANTIZED]
KINDS = [*NUMBERS, "bool", "int8", "uint8", "int16", "float16"]
# The fused activations, in the order of their codes.
ACTIVATIONS: dict[str, Callable[[Array], Any]] = {
    "none": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "relu_n1_to_1": lambda x: np.clip(x, -1, 1),
    "relu6": lambda x: np.clip(x, 0, 6),
    "tanh": np.tanh,
}
FUSED = list(ACTIVATIONS)[1:]


def fused(activation: str) -> Variant:
    return {"fusedActivationFunction": list(ACTIVATIONS).index(activation)}


def shape_of(rank: int) -> tuple[int, ...]:
    """No size is 1, so the batch is above 1 too, and neighbouring sizes differ."""
    return (2, 3, 2, 3, 2, 3, 2, 3)[: rank - 1] + (6,) if rank else ()


def sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def vary(**choices: Any) -> list[Variant]:
    """Every combination. A list holds the choices for an argument, and anything else is the only one."""
    lists = [values if isinstance(values, list) else [values] for values in choices.values()]
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*lists)]


def spelled(key: str, value: object) -> str:
    if key in ("kind", "form"):
        return str(value)
    if isinstance(value, bool):
        return key if value else f"no_{key}"
    return f"{key}={('x'.join(map(str, value)) or 'scalar') if isinstance(value, tuple) else value}"


def build(builder: Builder, name: str, variant: Variant) -> Model:
    g = Graph()
    outputs = builder(g, name, **variant)
    if isinstance(outputs, Model):
        return outputs
    return g.finish(*outputs) if isinstance(outputs, list) else g.finish(outputs)


def probes(names: str, *variants: list[Variant], plain: bool = True) -> Callable[[Builder], Builder]:
    """A further use for the same names leaves out the `plain` probe, which has the defaults."""

    def declare(builder: Builder) -> Builder:
        for name, variant in itertools.product(names.split(), itertools.chain([{}] * plain, *variants)):
            key = "/".join([name, *itertools.starmap(spelled, variant.items())])
            assert key not in PROBES, f"{key} is declared twice"
            PROBES[key] = functools.partial(build, builder, name, variant)
        return builder

    return declare


def more(names: str, *variants: list[Variant]) -> Callable[[Builder], Builder]:
    return probes(names, *variants, plain=False)
