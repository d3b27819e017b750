"""Keeps a rig's adapted site map between runs, apart from the user's scene file."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

from bayes_color.errors import InputError
from bayes_color.io.formats.scene import load_scene, save_scene
from bayes_color.materials import SceneModel

_log = logging.getLogger(__name__)


class SiteMapStore:
    """The adapted copy of one scene file. Its name holds that file's hash, so it fits no other."""

    def __init__(self, folder: Path, scene_file: str | Path) -> None:
        digest = hashlib.sha256(Path(scene_file).read_bytes()).hexdigest()[:12]
        self.path = folder / f"site_map_{digest}.npz"

    def load(self, trained: SceneModel) -> SceneModel:
        """The trained scene, with the site map as last saved."""
        try:
            site = load_scene(self.path).site_map if self.path.exists() else None
        except InputError as error:
            _log.error("Using the site map as trained, since %s", error)
            return trained
        if not (site and trained.site_map):
            return trained
        # Release 0.1.0 blended materials that come and go into the maps that it saved.
        return replace(trained, site_map=site.without(trained.site_map.transient))

    def save(self, scene: SceneModel) -> None:
        """Save an adapted scene. A full disk must not stop the rig."""
        try:
            save_scene(self.path, replace(scene, site_appearance=None))
        except OSError as error:
            _log.error("Cannot save the site map in %s: %s", self.path, error)

    def forget(self) -> None:
        """Delete what was saved."""
        self.path.unlink(missing_ok=True)
