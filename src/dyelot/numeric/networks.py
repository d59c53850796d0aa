"""Run the small neural networks that ship with dyelot, using ONNX Runtime."""

import os
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

# ONNX Runtime sends telemetry as soon as it is imported, unless this variable is already set.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

Float32s = NDArray[np.float32]
INPUT_NAME = "picture"  # the name of every network's input


@cache
def _load_session(package: str, file_name: str) -> onnxruntime.InferenceSession:
    """Load an ONNX model file from a package, once per process."""
    options = onnxruntime.SessionOptions()
    # Each worker process has one core, and results must not depend on the number of threads.
    options.intra_op_num_threads = 1
    model = files(package).joinpath(file_name).read_bytes()
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def run_network(package: str, file_name: str, image: Float32s) -> list[Float32s]:
    """Run the ONNX model `file_name` of `package` on one image of shape (channels, height, width).

    Returns the model's outputs in order, each without its batch axis.
    """
    outputs = _load_session(package, file_name).run(None, {INPUT_NAME: image[None]})
    return [output[0] for output in outputs]
