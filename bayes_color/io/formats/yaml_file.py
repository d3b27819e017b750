"""Versioned YAML model files, checked against a pydantic schema."""

import base64
import re
import textwrap
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import pydantic
import yaml

from bayes_color.errors import InputError
from bayes_color.io.atomic import atomic_path

Schema = TypeVar("Schema", bound=pydantic.BaseModel)

# The largest object database takes about 6 MB, and parsing needs a hundred times a file's size.
_MOST_MEBIBYTES = 16
# Learned weights are one long value, which costs far less to parse.
_LEARNED, _MOST_WITH_LEARNED = "\nlearned: |", 96
# YAML that is cut between two entries is still valid, and defaults would fill in the rest.
_FIRST_LINE, _LAST_LINE = "# This file is whole if it has the line '# end'.", "# end"
_UNSEEN = {"\t": "a tab", "\xa0": "a no-break space"}


class _Loader(yaml.CSafeLoader):
    """Leaves all but nulls and plain whole numbers as text, for the schema to convert.

    YAML 1.1 would read 010 as 8, 12:30 as 750, a name such as 1.10 as 1.1, and `off` as false.
    """

    yaml_implicit_resolvers: ClassVar[dict] = {}  # type: ignore[misc]

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        # PyYAML would let a repeated key replace the first without a word.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats '{key.value}'")
                seen.add(key.value)
        return super().construct_mapping(node, deep)


for _tag, _pattern in (("null", "~|null|"), ("int", "0|-?[1-9][0-9]{0,19}"), ("merge", "<<")):
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


def check_format(path: str | Path, header: Any, kind: str, version: int) -> None:
    """Refuse a file of another ``format``, or whose ``version`` is not from 1 to `version`."""
    found = header.get("format") if isinstance(header, dict) else None
    if found != f"bayes_color/{kind}":
        actual = f" (its format is {found})" if found else ""
        raise InputError(f"{path} is not a bayes_color {kind} file{actual}")
    if str(header.get("version")) not in map(str, range(1, version + 1)):
        raise InputError(
            f"{path} has format version {header.get('version')}; "
            f"this bayes_color reads {'version 1' if version == 1 else f'versions 1 to {version}'}"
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
    message = message.replace("Tuple", "The list").replace(" after validation", "")
    message = re.sub("valid dictionary.*", "set of 'key: value' entries", message)
    return f"{'.'.join(steps)}: {message}" if steps else str(message)


def parse_yaml(path: str | Path) -> Any:
    """The content of a YAML file."""
    try:
        with Path(path).open("rb") as file:
            data = file.read((_MOST_WITH_LEARNED << 20) + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    text = data.partition(_LEARNED.encode())[0]
    for part, most in ((text, _MOST_MEBIBYTES), (data, _MOST_WITH_LEARNED)):
        if len(part) > most << 20:
            raise InputError(f"{path} is over the limit of {most} MiB for a YAML file")
    try:
        content = yaml.load(data, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not valid YAML: {_syntax_fault(error, data)}") from None
    lines = set(map(bytes.strip, data.splitlines()))
    if _FIRST_LINE.encode() in data and _LAST_LINE.encode() not in lines:
        raise InputError(f"{path} is cut short; if it is whole, end it with a line '{_LAST_LINE}'")
    return content


def _syntax_fault(error: Exception, data: bytes) -> str:
    """One line on what is wrong. The parser does not name the characters that nobody can see."""
    if isinstance(error, yaml.reader.ReaderError):
        return "it is not UTF-8 text"
    if not isinstance(error, yaml.MarkedYAMLError) or not error.problem_mark:
        return str(error)
    last = error.problem_mark.line + 1
    # A no-break space after a key shows only on the line that follows.
    lines = list(enumerate(data.splitlines()[:last], 1))[-2:]
    for number, line in lines:
        for character, name in _UNSEEN.items():
            if character.encode() in line.partition(b"#")[0]:
                return f"line {number} holds {name}; use plain spaces"
    return f"line {last}, column {error.problem_mark.column + 1}: {error.problem}"


def read_yaml(path: str | Path, kind: str, version: int, schema: type[Schema]) -> Schema:
    """Read a file of the given kind. The schema describes everything but format and version."""
    content = parse_yaml(path)
    check_format(path, content, kind, version)
    del content["format"], content["version"]
    return validate(path, content, schema)


def write_yaml(
    path: str | Path,
    kind: str,
    version: int,
    content: pydantic.BaseModel,
    learned: bytes | None = None,
) -> None:
    """Write a file that `read_yaml` reads, atomically. `learned` comes last, in Base64."""
    entries = {"format": f"bayes_color/{kind}", "version": version}
    entries |= content.model_dump(mode="json", exclude_none=True)
    text = yaml.safe_dump(
        entries, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )
    if learned:
        text += f"# Learned weights: leave these lines as they are.{_LEARNED}\n"
        text += textwrap.indent(base64.encodebytes(learned).decode(), "  ")
    with atomic_path(path) as temporary:
        temporary.write_text(f"{_FIRST_LINE}\n{text}{_LAST_LINE}\n", encoding="utf-8")
