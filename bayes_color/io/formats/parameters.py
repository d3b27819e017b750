"""The parameter files that the nodes take, read and written without ROS."""

import re
from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from bayes_color.errors import InputError
from bayes_color.io.formats.yaml_file import parse_yaml, validate

Settings = TypeVar("Settings", bound=pydantic.BaseModel)


class _RosLoader(yaml.SafeLoader):
    """ROS reads 1e-3 as a number, where YAML 1.1 wants a decimal point."""


class _RosDumper(yaml.SafeDumper):
    """Quotes the names in lists. ROS would take 1e3 or y for a number or a truth value."""

    def represent_list(self, data: Any) -> Any:
        items = [
            self.represent_scalar("tag:yaml.org,2002:str", item, style='"')
            if isinstance(item, str)
            else self.represent_data(item)
            for item in data
        ]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=True)


_RosLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), None
)
_RosDumper.add_representer(list, _RosDumper.represent_list)


def read_typed(path: Path) -> Any:
    """A parameter file's content, with the types that ROS would give it."""
    # That names any fault, but leaves numbers as text.
    parse_yaml(path)
    return yaml.load(path.read_bytes(), _RosLoader)


def parameter_text(content: Any) -> str:
    """The inverse of `read_typed`."""
    return yaml.dump(content, None, _RosDumper, sort_keys=False, allow_unicode=True, width=100)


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
