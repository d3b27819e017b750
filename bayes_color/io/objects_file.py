"""The object database as a YAML file that people can read and edit."""

from pathlib import Path

from bayes_color.io.yaml_file import read_yaml, write_yaml
from bayes_color.objects import ObjectDatabase

_KIND, _VERSION = "objects", 1


def load_objects(path: str | Path) -> ObjectDatabase:
    """Read a database, or say what is wrong with the file."""
    return read_yaml(path, _KIND, _VERSION, ObjectDatabase)


def save_objects(path: str | Path, database: ObjectDatabase) -> None:
    """Write a database atomically."""
    write_yaml(path, _KIND, _VERSION, database)
