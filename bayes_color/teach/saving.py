"""Writes the full models where a launch command can find them."""

import shlex
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.io.atomic import write_atomically
from bayes_color.io.formats.parameters import parameter_text, read_typed
from bayes_color.teach.learner import FILES, JOBS, TRAINING, Learner
from bayes_color.teach.workspace import Workspace

_PARAMETERS = {"materials": "scene", "objects": "objects"}


def save(workspace: Workspace, learner: Learner, folder: Path) -> dict[str, Any]:
    """Wait for the full models, write them and ``parameters.yaml``, and return the parameters."""
    changes, parameters = workspace.changes, dict[str, Any]()

    def is_ready() -> bool:
        return all(learner.is_current(k, learner.taught[k].model is not None) for k in FILES)

    def has_failed() -> bool:
        return any(changes.faults.get(job) for job in JOBS) and not changes.work.keys() & JOBS

    with changes:
        learner.saves += 1
        changes.faults.pop(TRAINING, None)
        changes.announce()
        changes.wait_for(lambda: is_ready() or has_failed() or changes.is_closed)
        if not is_ready():
            raise InputError("; ".join(filter(None, changes.faults.values())) or "it was stopped")
        if learner.recognizer is None:
            raise InputError("there is nothing to save yet: paint a material, or box an object")
        for kind, name in FILES.items():
            parameters[_PARAMETERS[kind]] = ""
            if learner.taught[kind].model is not None:
                _replace(folder / name, learner.full_file(kind).read_bytes())
                parameters[_PARAMETERS[kind]] = str((folder / name).resolve())
        materials, preferences = learner.recognizer.names.materials, workspace.preferences
        colours = workspace.colours()
        lists = {
            "drivable": [name for name in preferences.drivable if name in materials],
            "colours": ["{}=#{:02x}{:02x}{:02x}".format(n, *colours[n]) for n in materials],
            "zones": [
                f"{name}: {' '.join(f'{x},{y}' for x, y in corners)}"
                for name, corners in preferences.zones.items()
            ],
        }
    parameters |= {key: items or [""] for key, items in lists.items()}
    _update_parameters(folder / "parameters.yaml", parameters)
    return parameters


def launch_command(folder: Path, topic: str, drivable: list[str]) -> str:
    """The command that runs what `save` wrote."""
    words = ["ros2", "launch", "bayes_color", "image.launch.py", f"image:={topic}"]
    words.append(f"params_file:={(folder / 'parameters.yaml').resolve()}")
    return shlex.join(words + [f"drivable:={','.join(drivable)}"] * any(drivable))


def _replace(path: Path, content: bytes) -> None:
    """The file before is kept, since the user may have edited it."""
    if path.exists() and (old := path.read_bytes()) != content:
        write_atomically(path.with_name(f"{path.stem}_previous{path.suffix}"), old)
    write_atomically(path, content)


def _update_parameters(path: Path, parameters: dict[str, Any]) -> None:
    """Those that the user has added, such as the camera's pose, stay."""
    content = read_typed(path) if path.exists() else {}
    try:
        content.setdefault("/**", {}).setdefault("ros__parameters", {}).update(parameters)
    except AttributeError:
        raise InputError(f"{path} is no ROS parameter file; mend it, or delete it") from None
    _replace(path, parameter_text(content).encode())
