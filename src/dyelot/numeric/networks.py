"""Run the small networks that ship with dyelot."""

import os
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime reports to its makers from the moment of its import, unless this is set by then.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Float32s = NDArray[np.float32]
PICTURE = "picture"  # the name of every network's input


@cache
def _session(package: str, name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # each worker has one core, and rows must not depend on it
    model = files(package).joinpath(name).read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def run_network(package: str, name: str, picture: Float32s) -> list[Float32s]:
    """Return a network's outputs for one picture of shape (channels, height, width)."""
    outputs = _session(package, name).run(None, {PICTURE: picture[None]})
    return [output[0] for output in outputs]
