"""Matas's loop: attend, grow a region, decide, and go on to the next place."""

import functools
import time
from collections.abc import Callable, Iterable

import numpy as np

from bayes_color.appearance.pyramid import Pyramid
from bayes_color.errors import InputError
from bayes_color.objects.candidate import Candidate
from bayes_color.objects.colour.palette import build_palette
from bayes_color.objects.database import ObjectDatabase, check_known
from bayes_color.objects.decision import Decisions
from bayes_color.objects.illumination.estimate import LightModel
from bayes_color.objects.regions.search import RegionSearch
from bayes_color.objects.search import FoundObjects, Search
from bayes_color.objects.windows.model import WindowModel
from bayes_color.objects.windows.search import WindowSearch
from bayes_color.radiance import Radiance

Finish = Callable[[Callable[[FoundObjects], np.ndarray] | None], FoundObjects]


class ObjectFinder:
    """Finds a database's objects. It keeps nothing from one frame to the next.

    Attributes:
        model: What the database learned from boxes, if anything.
    """

    def __init__(self, database: ObjectDatabase) -> None:
        self.database = database
        self.model = WindowModel.from_bytes(database.learned) if database.learned else None
        for known in database.objects:
            if self.model and (known.learned_as or 0) > self.model.classes:
                raise InputError(f"'{known.name}': learned_as is at most {self.model.classes}")
        self._searches = functools.lru_cache(4)(self._build_searches)

    def find(self, radiance: Radiance, search: Search | None = None) -> FoundObjects:
        """Answer *What is in the frame?* or, with `search.where`, *Where is this object?*"""
        return self.begin(radiance, search or Search())(None)

    def begin(self, radiance: Radiance, search: Search) -> Finish:
        """As `find`, but returns a function that ends the search.

        That function may take another, which proposes (n, 4) boxes from what was found so far.
        """
        self.prepare(search)
        deadline = time.perf_counter() + (search.time_budget or np.inf)
        sought = 0 if search.where is None else self.database.names.index(search.where) + 1
        pyramid = Pyramid(radiance)
        decisions = Decisions(self.database.objects, search, radiance.shape)
        sources = self._searches(search.objects, search.illuminants)

        def is_done_after(candidates: Iterable[Candidate]) -> bool:
            # Candidates are worked out only as they are asked for, so stopping saves the rest.
            for candidate in candidates:
                decisions.decide(candidate)
                found = len(decisions.detections)
                if found and (found == search.n_best or time.perf_counter() > deadline):
                    return True
            return False

        def finish(propose: Callable[[FoundObjects], np.ndarray] | None) -> FoundObjects:
            if propose and not is_done and isinstance(sources[0], WindowSearch):
                is_done_after(sources[0].candidates_at(pyramid, propose(decisions.result())))
            return decisions.result()

        arguments = pyramid, decisions.taken, sought, search.force
        is_done = any(is_done_after(source.candidates(*arguments)) for source in sources)
        return finish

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
