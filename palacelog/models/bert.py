"""Builds an int8 ONNX graph from the weights of a BERT-family model, without PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct, json
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError, safe_open

from palacelog.errors import ModelError, one_line

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_WORDS = "embeddings.word_embeddings.weight"
_CONTRIB = "com.microsoft"
# Processors without VNNI add pairs of products in 16 bits, which larger weights would overflow.
_WEIGHT_RANGE = 64
_ROWS_AT_ONCE = 8192  # Bounds memory (12 MB at 384 dimensions), and does not affect the result.


class _Config(Struct):
    model_type: str = "bert"
    num_hidden_layers: int = 12
    num_attention_heads: int = 12
    hidden_act: str = "gelu"
    layer_norm_eps: float = 1e-12
    pad_token_id: int = 0
    position_embedding_type: str = "absolute"


def build_graph(weights: Path, config: Path, *, classifier: bool) -> bytes:
    """A graph for one unpadded text. It gives each token's state, or a classifier's logits."""
    try:
        shape = json.decode(config.read_bytes(), type=_Config)
        _require_supported(shape)
        with safe_open(weights, framework="numpy") as tensors:
            return _Builder(tensors, shape).model(classifier=classifier)
    except (OSError, ValueError, TypeError, SafetensorError) as error:
        raise ModelError(
            f"the model in {weights.parent} cannot be converted ({one_line(error)}); "
            "export it to ONNX and set embedding_model to that folder"
        ) from error


def _require_supported(config: _Config) -> None:
    for key, known in (
        ("model_type", _FAMILIES),
        ("hidden_act", ("gelu",)),
        ("position_embedding_type", ("absolute",)),
    ):
        if (value := getattr(config, key)) not in known:
            raise ValueError(f"its {key} is {value!r}, not {' or '.join(known)}")


class _Builder:
    def __init__(self, tensors: Any, config: _Config) -> None:
        self._tensors = tensors
        self._config = config
        # A model with a head keeps its encoder under a prefix, such as "bert.".
        words = next((key for key in list(tensors.keys()) if key.endswith(_WORDS)), _WORDS)
        self._prefix = words.removesuffix(_WORDS)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, *, classifier: bool) -> bytes:
        states = self._embeddings()
        for number in range(self._config.num_hidden_layers):
            states = self._layer(states, f"{self._prefix}encoder.layer.{number}")
        output = self._logits(states) if classifier else states
        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(self._nodes, "bert", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=8).SerializeToString()
        )

    def _embeddings(self) -> str:
        name = f"{self._prefix}embeddings"
        places = self._read(f"{name}.position_embeddings.weight")
        if self._config.model_type != "bert":  # RoBERTa counts positions from after its padding.
            places = places[self._config.pad_token_id + 1 :]
        length = self._node("Shape", "input_ids", start=1)
        zero = self._constant(np.zeros(1, np.int64))
        positions = self._node("Slice", self._constant(places), zero, length)
        kinds = self._constant(self._read(f"{name}.token_type_embeddings.weight"))
        others = self._node("Add", self._node("Gather", kinds, "token_type_ids"), positions)
        return self._normalised(self._words(), others, f"{name}.LayerNorm")

    def _words(self) -> str:
        """The largest tensor by far in a multilingual model, so it is read in pieces."""
        table = self._tensors.get_slice(self._prefix + _WORDS)
        rows = table.get_shape()[0]
        pieces = [
            _quantised(table[start : min(start + _ROWS_AT_ONCE, rows)].astype(np.float32), 127)
            for start in range(0, rows, _ROWS_AT_ONCE)
        ]
        values, scales = (
            self._node("Gather", self._constant(np.concatenate(part)), "input_ids")
            for part in zip(*pieces, strict=True)
        )
        return self._node("Mul", self._node("Cast", values, to=TensorProto.FLOAT), scales)

    def _layer(self, states: str, name: str) -> str:
        roles = [
            self._linear(states, f"{name}.attention.self.{role}")
            for role in ("query", "key", "value")
        ]
        heads = self._config.num_attention_heads
        attended = self._node("MultiHeadAttention", *roles, domain=_CONTRIB, num_heads=heads)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._normalised(attended, states, f"{name}.attention.output.LayerNorm")
        wide = self._linear(states, f"{name}.intermediate.dense")
        narrow = self._linear(self._node("Gelu", wide, domain=_CONTRIB), f"{name}.output.dense")
        return self._normalised(narrow, states, f"{name}.output.LayerNorm")

    def _logits(self, states: str) -> str:
        first = self._node("Gather", states, self._constant(np.array(0, np.int64)), axis=1)
        pooled = self._node("Gemm", first, *self._pair(f"{self._prefix}pooler.dense"), transB=1)
        return self._node("Gemm", self._node("Tanh", pooled), *self._pair("classifier"), transB=1)

    def _linear(self, given: str, name: str) -> str:
        values, scales = _quantised(self._read(f"{name}.weight"), _WEIGHT_RANGE)
        zeros = np.zeros(len(scales), np.int8)
        constants = map(self._constant, (values.T, scales[:, 0], zeros, self._read(f"{name}.bias")))
        return self._node("DynamicQuantizeMatMul", given, *constants, domain=_CONTRIB)

    def _normalised(self, given: str, skipped: str, name: str) -> str:
        inputs = (given, skipped, *self._pair(name))
        epsilon = self._config.layer_norm_eps
        return self._node("SkipLayerNormalization", *inputs, domain=_CONTRIB, epsilon=epsilon)

    def _pair(self, name: str) -> list[str]:
        return [self._constant(self._read(f"{name}.{part}")) for part in ("weight", "bias")]

    def _read(self, name: str) -> NDArray[np.float32]:
        return np.asarray(self._tensors.get_tensor(name), dtype=np.float32)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(values, name))
        return name

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name


def _quantised(rows: NDArray[np.float32], limit: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Whole numbers within the limit, and a column with the scale of each row."""
    if not np.isfinite(rows).all():
        raise ValueError("its weights hold NaN or infinity")
    scales = np.maximum(np.abs(rows).max(axis=1, keepdims=True), 1e-12) / limit
    return np.rint(rows / scales).astype(np.int8), scales.astype(np.float32)
