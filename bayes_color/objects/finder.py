"""Matas's loop: attend, grow a region, decide, and go on to the next place."""

import functools

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.errors import InputError
from bayes_color.objects.colour.palette import build_palette
from bayes_color.objects.database import ObjectDatabase, check_known
from bayes_color.objects.decision import Decisions
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.regions.search import RegionSearch
from bayes_color.objects.search import FoundObjects, Search
from bayes_color.objects.windows.model import learned_model
from bayes_color.objects.windows.search import WindowSearch
from bayes_color.radiance import Radiance, check_is_radiance


class ObjectFinder:
    """Finds a database's objects. It keeps nothing from one frame to the next.

    Attributes:
        model: What the database learned from boxes, if anything.
    """

    def __init__(self, database: ObjectDatabase) -> None:
        self.database = database
        self.model = learned_model(database)
        self._searches = functools.lru_cache(4)(self._build_searches)

    def find(self, radiance: Radiance, search: Search | None = None) -> FoundObjects:
        """Answer *What is in the frame?* or, with `search.where`, *Where is this object?*"""
        return self.attend(radiance, search or Search()).result()

    def attend(self, radiance: Radiance, search: Search) -> Decisions:
        """Matas's loop. Candidates are worked out as they are asked for, so stopping saves time."""
        check_is_radiance(radiance)
        self.prepare(search)
        decisions = Decisions(self.database.objects, search, radiance.shape)
        sought = 0 if search.where is None else self.database.names.index(search.where) + 1
        pyramid = Pyramid(radiance)
        for source in self._searches(search.objects, search.illuminants):
            decisions.decide_in_turn(
                source.candidates(pyramid, decisions.taken, sought, search.force)
            )
        return decisions

    def classify_boxes(self, radiance: Radiance, decisions: Decisions, corners: np.ndarray) -> None:
        """Also decide on (n, 4) boxes from elsewhere, if any objects were taught from boxes."""
        source = self._searches(decisions.search.objects, decisions.search.illuminants)[0]
        if len(corners) and isinstance(source, WindowSearch) and not decisions.is_done:
            decisions.decide_in_turn(source.candidates_at(Pyramid(radiance), corners))

    def prepare(self, search: Search) -> None:
        """Refuse a search that names what the database lacks, and build the tables for it."""
        self._searches(search.objects, search.illuminants)
        if search.where is not None:
            check_known([search.where], self.database.names, "object")
            if search.objects and search.where not in search.objects:
                raise InputError(f"'{search.where}' is not among the objects that may occur")

    def warm_up(self) -> None:
        """Load every kernel and the backbone, so that no frame has to wait for them."""
        mean = np.full((48, 64, 3), 0.2)
        mean[12:36, 20:44] = 0.5, 0.1, 0.1
        self.find(Radiance(mean, (0.01 * mean) ** 2), Search(force=True))

    def _build_searches(
        self, names: tuple[str, ...], illuminants: tuple[str, ...]
    ) -> list[WindowSearch | RegionSearch]:
        """The searches for the objects and the lights that may occur."""
        database, objects = self.database, self.database.objects
        check_known(names, database.names, "object")
        check_known(illuminants, database.illuminants, "illuminant")
        may_occur = np.array([not names or known.name in names for known in objects], bool)
        classes = may_occur * np.array([known.learned_as or 0 for known in objects], int)
        has_colours = may_occur & np.array([bool(known.patches) for known in objects], bool)
        if not (classes.any() or has_colours.any()):
            raise InputError("none of the objects to look for has been taught: run `acquire`")
        lights = None
        if has_colours.any():
            lights = LightModel(build_palette(database, names, illuminants))
        searches: list[WindowSearch | RegionSearch] = []
        if self.model and classes.any():
            searches.append(WindowSearch(self.model, lights, classes))
        if lights and (has_colours & (classes == 0)).any():
            searches.append(RegionSearch(lights, classes == 0))
        return searches
