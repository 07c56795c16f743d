"""Runs an ONNX encoder on one window of token ids."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palacelog._errors import ModelError
from palacelog.models._description import Pooling
from palacelog.models._files import one_line

_ADVICE = "set embedding_model to a folder with a sentence encoder and its own tokenizer.json"
_FATAL_ONLY = 4
_POOLED_OUTPUT = "sentence_embedding"
_POOLINGS: dict[str, Callable[[NDArray[np.float32]], Any]] = {
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "cls": lambda states: states[0],
    "last": lambda states: states[-1],
}


class Graph:
    """One single-threaded session, which any number of threads may run at once."""

    def __init__(
        self, path: Path, pooling: Pooling = "mean", dimensions: int | None = None
    ) -> None:
        self._pooling = pooling
        self._dimensions = dimensions
        self._path = path
        self._session = _open_session(path)
        self._inputs = {
            node.name: np.int32 if node.type == "tensor(int32)" else np.int64
            for node in self._session.get_inputs()
        }
        outputs = [node.name for node in self._session.get_outputs()]
        self._outputs = [_POOLED_OUTPUT] if pooling == "graph" else outputs[:1]
        if self._outputs[0] not in outputs:
            raise ModelError(f"{path} has no output {_POOLED_OUTPUT!r}; {_ADVICE}")
        if unknown := self._inputs.keys() - {"input_ids", "attention_mask", "token_type_ids"}:
            raise ModelError(f"{path} wants the input {min(unknown)!r}; {_ADVICE}")

    def vector(self, ids: list[int]) -> NDArray[np.float32]:
        output = self._run(ids or [0], [])
        if output.ndim not in ((2, 3) if self._pooling in _POOLINGS else (2,)):
            raise ModelError(f"{self._path} gives no vector for a text; {_ADVICE}")
        states: NDArray[np.float32] = output[0].astype(np.float32, copy=False)
        pooled = _POOLINGS[self._pooling](states) if states.ndim == 2 else states
        if len(pooled) < (self._dimensions or 0):
            raise ModelError(
                f"{self._path} gives {len(pooled)} dimensions, not {self._dimensions}; {_ADVICE}"
            )
        pooled = pooled[: self._dimensions]
        length = np.linalg.norm(pooled)
        if not np.isfinite(length) or length == 0:
            raise ModelError(f"{self._path} gave a vector of zeros or NaN; {_ADVICE}")
        return np.asarray(pooled / length, dtype=np.float32)

    def logit(self, first: list[int], second: list[int]) -> float:
        """What a cross-encoder makes of a pair of texts."""
        logit = float(self._run(first, second).flat[0])
        if not np.isfinite(logit):
            raise ModelError(f"{self._path} gave NaN; delete it, and it is built again")
        return logit

    def _run(self, first: list[int], second: list[int]) -> NDArray[Any]:
        # Always a batch of one: an int8 graph takes its scale from the whole batch, so a text's
        # vector would depend on its neighbours.
        rows = {
            "input_ids": first + second,
            "attention_mask": [1] * (len(first) + len(second)),
            "token_type_ids": [0] * len(first) + [1] * len(second),
        }
        feed = {name: np.array([rows[name]], dtype=kind) for name, kind in self._inputs.items()}
        try:
            return np.asarray(self._session.run(self._outputs, feed)[0])
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise ModelError(f"{self._path} failed ({one_line(error)}); {_ADVICE}") from error


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _open_session(path: Path) -> Any:
    # onnxruntime reads this once, as it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _FATAL_ONLY
    try:
        return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no base of their own
        raise ModelError(f"{path} cannot be loaded ({one_line(error)}); {_ADVICE}") from error
