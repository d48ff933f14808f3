"""Run an exported network with ONNX Runtime."""

import os
from typing import Any

from numpy.typing import NDArray

from canthus.arrays import Floats

# Faces are biometric data. The variable must be set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()


class Network:
    """One thread each: the graphs are small, and scans run side by side more efficiently than layers do."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._input_names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, dict(zip(self._input_names, inputs, strict=True)))
        return outputs
