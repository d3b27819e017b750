"""Versioned YAML model files, checked against a pydantic schema."""

from pathlib import Path
from typing import Any, TypeVar

import pydantic
import yaml

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path

Schema = TypeVar("Schema", bound=pydantic.BaseModel)


class _Loader(yaml.CSafeLoader):
    """PyYAML would let a repeated key replace the first without a word."""

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats '{key.value}'")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def check_format(path: str | Path, header: Any, kind: str, version: int) -> None:
    """Refuse a file whose ``format`` and ``version`` entries are not ones that we can read."""
    found = header.get("format") if isinstance(header, dict) else None
    if found != f"bayes_color/{kind}":
        actual = f" (its format is {found})" if found else ""
        raise InputError(f"{path} is not a bayes_color {kind} file{actual}")
    if str(header.get("version")) != str(version):
        raise InputError(
            f"{path} has format version {header.get('version')}; "
            f"this bayes_color reads version {version}"
        )


def validate(path: str | Path, content: Any, schema: type[Schema]) -> Schema:
    """Check a file's content, and name the first entries that are wrong."""
    try:
        return schema.model_validate(content)
    except pydantic.ValidationError as error:
        faults = (_describe(fault, content) for fault in error.errors()[:3])
        raise InputError(f"{path}: {'; '.join(faults)}") from None


def _describe(fault: Any, content: Any) -> str:
    """Where a fault is, with list entries by their own names, and what it is."""
    steps = []
    for step in fault["loc"]:
        try:
            content = content[step]
        except (LookupError, TypeError):
            content = None
        is_named = isinstance(step, int) and isinstance(content, dict) and "name" in content
        steps.append(str(content["name"] if is_named else step))
    message = fault["msg"].removeprefix("Value error, ").replace("valid tuple", "list")
    return f"{'.'.join(steps)}: {message}" if steps else str(message)


def parse_yaml(path: str | Path) -> Any:
    """The content of a YAML file."""
    try:
        return yaml.load(Path(path).read_bytes(), _Loader)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {error}") from None


def read_yaml(path: str | Path, kind: str, version: int, schema: type[Schema]) -> Schema:
    """Read a file of the given kind. The schema describes everything but format and version."""
    content = parse_yaml(path)
    check_format(path, content, kind, version)
    del content["format"], content["version"]
    return validate(path, content, schema)


def write_yaml(path: str | Path, kind: str, version: int, content: pydantic.BaseModel) -> None:
    """Write a file that `read_yaml` reads, atomically."""
    entries = {"format": f"bayes_color/{kind}", "version": version}
    entries |= content.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(
        entries, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
