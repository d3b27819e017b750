"""The object database as a YAML file that people can read and edit."""

from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.formats.yaml_file import read_yaml, write_yaml
from bayes_color.objects import ObjectDatabase
from bayes_color.objects.windows.model import learned_model

_KIND, _VERSION = "objects", 2


def load_objects(path: str | Path) -> ObjectDatabase:
    """Read a database, or say what is wrong with the file."""
    database = read_yaml(path, _KIND, _VERSION, ObjectDatabase)
    try:
        learned_model(database)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return database


def save_objects(path: str | Path, database: ObjectDatabase) -> None:
    """Write a database atomically."""
    write_yaml(path, _KIND, _VERSION, database, database.learned)
