"""Run an exported network with ONNX Runtime."""

import os
from typing import Any, Literal

from numpy.typing import NDArray

from canthus.errors import UsageError
from canthus.geometry.arrays import Floats

# Faces are biometric data. The variable must be set before the library loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()

Device = Literal["cpu", "cuda"]

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_CUDA_ADVICE = 'run: pip uninstall onnxruntime && pip install "onnxruntime-gpu[cuda,cudnn]"'


def prepare_device(device: Device) -> None:
    """Refuse a device that is not there; ONNX Runtime itself would fall back to the processor."""
    if device not in _PROVIDERS:
        raise UsageError(f"device must be {' or '.join(_PROVIDERS)}, not {device!r}")
    if _PROVIDERS[device] not in onnxruntime.get_available_providers():
        raise UsageError(f"this ONNX Runtime has no CUDA provider; {_CUDA_ADVICE}")
    if device == "cuda":
        onnxruntime.preload_dlls()


class Network:
    """One thread each: the graphs are small, and scans run side by side more efficiently than layers do."""

    def __init__(self, model: bytes, device: Device = "cpu") -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(model, options, providers=[_PROVIDERS[device]])
        self._session.disable_fallback()
        if _PROVIDERS[device] not in self._session.get_providers():
            raise UsageError(f"ONNX Runtime could not start CUDA, whose libraries may be missing; {_CUDA_ADVICE}")
        self._input_names = [entry.name for entry in self._session.get_inputs()]

    def __call__(self, *inputs: NDArray[Any]) -> list[Floats]:
        outputs: list[Floats] = self._session.run(None, dict(zip(self._input_names, inputs, strict=True)))
        return outputs
