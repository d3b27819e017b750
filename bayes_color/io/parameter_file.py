"""The parameter files that the nodes take, read without ROS."""

from pathlib import Path
from typing import Any, TypeVar

import pydantic

from bayes_color.errors import InputError
from bayes_color.io.yaml_file import parse_yaml, validate

Settings = TypeVar("Settings", bound=pydantic.BaseModel)


def read_settings(path: Path | None, model: type[Settings], node: str, **given: Any) -> Settings:
    """A stage's settings: those `given` that are not None, over the file's, over the defaults.

    Args:
        node: The node that runs the stage. Its entries count, with pipeline_node's and wildcards'.
    """
    values: dict[str, Any] = {}
    if path:
        blocks = dict(_blocks(parse_yaml(path), ""))
        if not blocks:
            raise InputError(f"{path} is no ROS parameter file: it has no ros__parameters")
        names = ("**", "*", "pipeline_node", node)
        # A node may have been renamed.
        ours = [block for key, block in blocks.items() if key.rpartition("/")[2] in names]
        if not ours and len(blocks) > 1:
            raise InputError(f"{path} has no parameters for {node}, only for {', '.join(blocks)}")
        for block in ours or blocks.values():
            values |= block
    values |= {name: value for name, value in given.items() if value is not None}
    return validate(path or "option", without_blanks(values), model)


def without_blanks(values: dict[str, Any]) -> dict[str, Any]:
    """ROS cannot write an empty list in a file or on a command line, so [""] stands for one."""
    return {
        name: [item for item in value if item != ""] if isinstance(value, list) else value
        for name, value in values.items()
        if value is not None
    }


def _blocks(content: Any, name: str) -> list[tuple[str, dict[str, Any]]]:
    """Each node's name and parameters. Namespaces may be nested."""
    if not isinstance(content, dict):
        return []
    if isinstance(content.get("ros__parameters"), dict):
        return [(name, content["ros__parameters"])]
    return [
        block
        for key, inner in content.items()
        for block in _blocks(inner, f"{name}/{str(key).strip('/')}")
    ]
