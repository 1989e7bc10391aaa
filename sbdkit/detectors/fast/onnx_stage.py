"""One half of the network, run by onnxruntime."""

import os
import threading
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sbdkit.core.errors import InputError
from sbdkit.detectors.fast.layout import ENCODER_FILE, HEAD_FILE


def import_onnxruntime() -> Any:
    # Otherwise the import starts a thread that reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


class OnnxStage:
    def __init__(self, path: Path, optimise: bool) -> None:
        self._path = path.absolute()
        self._optimise = optimise
        self._session: Any = None
        self._loading = threading.Lock()

    def __call__(self, inputs: NDArray[Any]) -> NDArray[Any]:
        self.prepare()
        return self._session.run(None, {"inputs": inputs[None]})[0][0]

    def __reduce__(self) -> tuple[type, tuple[Path, bool]]:
        return OnnxStage, (self._path, self._optimise)  # a session cannot travel to a worker process

    def prepare(self) -> None:
        with self._loading:
            self._session = self._session or self._load()

    def _load(self) -> Any:
        onnxruntime = import_onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are decoding
        options.enable_mem_pattern = False  # it holds 25 MB more and gains no time
        options.log_severity_level = 4
        if not self._optimise:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        model = self._path.read_bytes()
        try:
            return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise InputError(self._path, "not a usable ONNX model") from error


def onnx_stages(folder: Path) -> tuple[OnnxStage, OnnxStage]:
    """Optimising the head takes longer than it saves in minutes of video."""
    return OnnxStage(folder / ENCODER_FILE, optimise=True), OnnxStage(folder / HEAD_FILE, optimise=False)
