"""Every import that a release has documented, and all that the docs show today."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
RELEASED = {
    "camera": "CameraRig CameraSettings",
    "errors": "InputError",
    "evaluation.campaign": "evaluate",
    "evaluation.measures": "Confusion",
    "evaluation.replay": "replay",
    "evaluation.truth": "Truth",
    "hdr": "Bracket CameraModel calibrate fuse fuse_with_report warm_up",
    "io": "load_objects load_scene read_photo",
    "io.brackets": "read_bracket",
    "io.models": "load_recognizer",
    "io.profile_file": "load_profile",
    "io.recordings": "find_recordings",
    "materials": "MaterialOptions classify",
    "materials.training": "train",
    "objects": "Search",
    "recognition": "Recognizer Stream",
    "sim.emulator": "EmulatedCamera Fault",
    "sim.site": "Site",
}


def documented():
    text = "".join(page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")))
    yield from re.findall(r"^from bayes_color\.([\w.]+) import (.*)", text, re.MULTILINE)
    sections, others = (ROOT / "docs/python.md").read_text().split("\n## Other modules")
    for section in sections.split("\n## bayes_color.")[1:]:
        cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        yield section.split()[0], " ".join(re.findall(r"`(\w+)[^`]*`", cells))
    yield from re.findall(r"^\| `([\w.]+)` \| (.*?) \|", others, re.MULTILINE)


@pytest.mark.parametrize(("module", "names"), sorted({*RELEASED.items(), *documented()}))
def test_the_names_import_and_dir_shows_them(module, names):
    found = importlib.import_module(f"bayes_color.{module}")
    for name in re.findall(r"\w+", names):
        assert name in dir(found) and getattr(found, name).__doc__
