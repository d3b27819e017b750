"""Check that a stored ONNX model is a plain network that holds all of its own weights.

Any tensor in an ONNX model may name a file, which ONNX Runtime would read. So only the fields and
operators that `graph` writes are accepted. They are read by their numbers in onnx.proto, which
spares a robot the `onnx` package.
"""

from collections import defaultdict

from bayes_color.errors import InputError

_MODEL = {1: "ir_version", 7: "graph", 8: "opset_import"}
_GRAPH = {1: "node", 2: "name", 5: "initializer", 11: "input", 12: "output"}
_NODE = {1: "input", 2: "output", 4: "op_type", 5: "attribute"}
_ATTRIBUTE = {1: "name", 2: "f", 3: "i", 8: "ints", 20: "type"}
_TENSOR = {1: "dims", 2: "data_type", 8: "name", 9: "raw_data"}
_VALUE_INFO = {1: "name", 2: "type"}
_OPERATORS = {
    b"Add",
    b"Conv",
    b"GlobalAveragePool",
    b"HardSigmoid",
    b"Identity",
    b"MaxPool",
    b"Mul",
    b"Relu",
    b"Sub",
}


def check_graph(onnx: bytes) -> list[str]:
    """Return the names of a serialised model's outputs, or raise `InputError`."""
    model = _fields(onnx, _MODEL)
    if len(model["graph"]) != 1 or not model["opset_import"]:
        raise InputError("it is not a whole ONNX model")
    graph = _fields(model["graph"][0], _GRAPH)
    for tensor in graph["initializer"]:
        _fields(tensor, _TENSOR)
    for node in (_fields(node, _NODE) for node in graph["node"]):
        if not _OPERATORS.issuperset(node["op_type"]):
            raise InputError(f"it has an operator that no backbone has: {node['op_type']}")
        for attribute in node["attribute"]:
            _fields(attribute, _ATTRIBUTE)
    outputs = [_fields(output, _VALUE_INFO) for output in graph["output"]]
    return [
        str(name, "ascii", "replace")
        for o in outputs
        for name in o["name"]
        if isinstance(name, bytes)
    ]


def _fields(message: bytes, allowed: dict[int, str]) -> dict[str, list]:
    """The values of a protobuf message by field name. Nested messages stay as bytes."""
    from google.protobuf import empty_pb2, unknown_fields
    from google.protobuf.message import DecodeError

    try:
        parsed = empty_pb2.Empty.FromString(message)
    except (DecodeError, TypeError) as error:
        raise InputError("it is not an ONNX model") from error
    values = defaultdict(list)
    for field in unknown_fields.UnknownFieldSet(parsed):
        if field.field_number not in allowed or not isinstance(field.data, bytes | int):
            raise InputError("it holds more than a plain network, such as a link to another file")
        values[allowed[field.field_number]].append(field.data)
    return values
