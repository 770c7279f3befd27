"""Small models that find the limits of a runtime. PROBES maps each one's id to a function that builds it."""

from . import (
    compressed,
    control,
    custom,
    elementwise,
    graphs,
    indexing,
    linear,
    movement,
    recurrent,
    reductions,
    windows,
)
from .catalogue import PROBES

__all__ = [
    "PROBES",
    "compressed",
    "control",
    "custom",
    "elementwise",
    "graphs",
    "indexing",
    "linear",
    "movement",
    "recurrent",
    "reductions",
    "windows",
]
