import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from palacelog.models.embedder import Graph
from palacelog.models.token_table import with_rows_picked_first

ROWS, WIDTH = 300, 16


def quantized_graph(folder, axis=None, *, has_zero_point=True):
    """As in the hub's cache: the graph and its tensors are links to files with other names."""
    random = np.random.default_rng(0)
    shape = () if axis is None else ((ROWS, WIDTH)[axis],)
    parts = {
        "table": random.integers(-128, 128, (ROWS, WIDTH)).astype(np.int8),
        "scale": np.asarray(random.uniform(0.01, 0.1, shape), np.float32),
    }
    if has_zero_point:
        parts["zero"] = np.asarray(random.integers(-9, 9, shape), np.int8)
    along = {} if axis is None else {"axis": axis}
    graph = helper.make_graph(
        [
            helper.make_node("DequantizeLinear", list(parts), ["floats"], **along),
            helper.make_node("Gather", ["floats", "input_ids"], ["states"]),
        ],
        "quantized",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, None])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, None, WIDTH])],
        [numpy_helper.from_array(values, name) for name, values in parts.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    blobs, snapshot = folder / "blobs", folder / "snapshot"
    blobs.mkdir()
    snapshot.mkdir()
    onnx.save(model, snapshot / "model.onnx", save_as_external_data=True, location="model.data")
    for number, path in enumerate(list(snapshot.iterdir())):
        path.symlink_to(path.rename(blobs / str(number)))
    return snapshot / "model.onnx", snapshot / "model.data"


@pytest.mark.parametrize("has_zero_point", [True, False])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_rows_are_picked_first_and_the_vector_stays_the_same(tmp_path, axis, has_zero_point):
    path, data = quantized_graph(tmp_path, axis, has_zero_point=has_zero_point)
    ids = [0, 7, 7, ROWS - 1]

    nodes = onnx.load_from_string(with_rows_picked_first(path, data).graph).graph.node

    assert [node.op_type for node in nodes if "table" in node.input] == ["Gather"]
    np.testing.assert_array_equal(Graph(path, data=data).vector(ids), Graph(path).vector(ids))


def test_a_token_beyond_the_table_is_passed_over(tmp_path):
    path, data = quantized_graph(tmp_path)
    graph = Graph(path, data=data)
    np.testing.assert_array_equal(graph.vector([3, ROWS, 5]), graph.vector([3, 5]))
