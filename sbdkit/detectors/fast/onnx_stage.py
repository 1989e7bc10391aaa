"""One half of the network, run by onnxruntime."""

import os
import threading
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sbdkit.core.errors import InputError

_LOADING = threading.Lock()


def import_onnxruntime() -> Any:
    # Otherwise the import starts a thread that reports its use over the network.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


class OnnxStage:
    """Loaded at its first use, by when the decoders are already busy."""

    def __init__(self, path: Path, optimise: bool) -> None:
        self._path = path.absolute()
        self._optimise = optimise
        self._session: Any = None

    def __call__(self, inputs: NDArray[Any]) -> NDArray[Any]:
        return self.session().run(None, {"inputs": inputs[None]})[0][0]

    def __reduce__(self) -> tuple[type, tuple[Path, bool]]:
        return OnnxStage, (self._path, self._optimise)  # a session cannot travel to a worker process

    def session(self) -> Any:
        with _LOADING:
            self._session = self._session or self._load()
        return self._session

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
