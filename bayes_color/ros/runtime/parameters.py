"""Declares ROS parameters from pydantic models, which hold their defaults, limits and help."""

from typing import Any, Literal, TypeVar, get_args, get_origin

import pydantic
from pydantic.fields import FieldInfo
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from bayes_color.io.formats.parameters import without_blanks
from bayes_color.io.formats.yaml_file import validate

Settings = TypeVar("Settings", bound=pydantic.BaseModel)
_BOUNDS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<"}


def declare(node: Node, model: type[pydantic.BaseModel]) -> None:
    """Declare each field that the node does not have yet."""
    for name, field in model.model_fields.items():
        if not node.has_parameter(name):
            # pydantic checks types and limits, so `1` passes as 1.0 and errors read alike.
            descriptor = ParameterDescriptor(
                description=field.description or "",
                additional_constraints=_constraints(field),
                dynamic_typing=True,
            )
            node.declare_parameter(name, field.get_default(call_default_factory=True), descriptor)


def read(node: Node, model: type[Settings], changes: dict[str, Any] | None = None) -> Settings:
    """The node's parameters, with `changes` applied. Raises `InputError` for a bad value."""
    values = {name: node.get_parameter(name).value for name in model.model_fields}
    values |= {name: value for name, value in (changes or {}).items() if name in values}
    return validate("parameter", without_blanks(values), model)


def check(model: type[pydantic.BaseModel], changes: dict[str, Any]) -> None:
    """Check each new value on its own, so that bad ones can be mended one at a time."""
    for name, value in changes.items():
        if name in model.model_fields and value is not None:
            field = model.model_fields[name]
            single: Any = {name: (field.annotation, field)}
            validate("parameter", {name: value}, pydantic.create_model("Single", **single))


def _constraints(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return f"one of {', '.join(map(str, get_args(field.annotation)))}"
    return ", ".join(
        f"{symbol} {getattr(limit, attribute)}"
        for limit in field.metadata
        for attribute, symbol in _BOUNDS.items()
        if hasattr(limit, attribute)
    )
