"""Camera profiles: the shipped ones by name, and users' own by path."""

from pathlib import Path

from bayes_color.camera.profile import Profile
from bayes_color.errors import InputError
from bayes_color.io.formats.yaml_file import read_yaml, write_yaml
from bayes_color.io.share import share_folder

_KIND, _VERSION = "profile", 1


def shipped_profiles() -> dict[str, Path]:
    """The file of each shipped profile, by name."""
    return {path.stem: path for path in sorted(share_folder("profiles").glob("*.yaml"))}


def load_profile(name_or_path: str | Path) -> Profile:
    """Read a shipped profile, such as ``evi-330`` or ``uvc``, or a profile file."""
    shipped = shipped_profiles()
    name = str(name_or_path).lower().replace("_", "-")
    path = shipped.get(name, Path(name_or_path).expanduser())
    if not path.is_file():
        raise InputError(
            f"the profile {name_or_path} is neither a file nor one of {', '.join(shipped)}"
        )
    return read_yaml(path, _KIND, _VERSION, Profile)


def save_profile(path: str | Path, profile: Profile) -> None:
    """Write a profile file, atomically."""
    write_yaml(path, _KIND, _VERSION, profile)
