"""The loop of attention and region growing."""

import functools
import itertools
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayes_color.errors import InputError
from bayes_color.labels import UNLABELLED
from bayes_color.materials import SceneLabels
from bayes_color.objects.blocks import Blocks, to_blocks
from bayes_color.objects.borders import split_blocks
from bayes_color.objects.database import ObjectDatabase, check_known
from bayes_color.objects.decision import Judge, Verdict
from bayes_color.objects.evidence import gather_evidence, shortlist_patches
from bayes_color.objects.growing import Claim, Growth, grow_objects
from bayes_color.objects.layout import Layout
from bayes_color.objects.light_field import Paints
from bayes_color.objects.light_prior import LightPrior, light_prior, with_hints
from bayes_color.objects.palette import Palette, build_palette
from bayes_color.objects.scene_hints import scene_hints
from bayes_color.objects.search import Detection, FoundObjects, Search
from bayes_color.objects.survey import Survey, survey_fragments
from bayes_color.objects.suspects import find_suspects
from bayes_color.objects.table import ChromaTable, build_table
from bayes_color.radiance import Radiance

_BATCH = 32


@dataclass(frozen=True, eq=False)
class _Environment:
    palette: Palette
    paints: Paints
    table: ChromaTable
    prior: LightPrior


@dataclass(frozen=True, eq=False)
class Outlook:
    """What can be seen of a frame before anything is known of its light."""

    blocks: Blocks
    survey: Survey
    layout: Layout
    shortlist: tuple[np.ndarray, np.ndarray]


class ObjectFinder:
    """Finds a database's objects. It keeps nothing from one frame to the next."""

    def __init__(self, database: ObjectDatabase) -> None:
        self.database = database
        self._names = database.names
        self._environment = functools.lru_cache(4)(self._build_environment)
        self._salience = functools.lru_cache(256)(self._build_salience)

    def prepare(self, search: Search) -> None:
        """Refuse a search that names what the database lacks, and build the tables for it."""
        self._environment(search.objects, search.illuminants)
        if search.where is not None:
            check_known([search.where], self._names, "object")
            if search.objects and search.where not in search.objects:
                raise InputError(f"'{search.where}' is not among the objects that may occur")

    def warm_up(self) -> None:
        """Load every kernel, so that no frame has to wait for one."""
        palette = self._environment((), ()).palette
        mean = np.full((48, 64, 3), palette.colours[-1, 0])
        mean[12:36, 16:48] = palette.colours[0, 0]
        self.find(Radiance(mean, (0.01 * mean) ** 2), Search(force=True))

    @staticmethod
    def read(radiance: Radiance, search: Search) -> Blocks:
        """The first step of `find`, which keeps every thread busy."""
        return to_blocks(radiance, search.mask_for(radiance.shape))

    def look(self, blocks: Blocks, search: Search) -> Outlook | None:
        """The second, which needs no scene model. None if there is no region."""
        environment = self._environment(search.objects, search.illuminants)
        palette = environment.palette
        survey = survey_fragments(split_blocks(blocks), palette.light_axes)
        if survey is None:
            return None
        layout = Layout(survey)
        shortlist = shortlist_patches(survey, layout, palette, environment.table)
        return Outlook(blocks, survey, layout, shortlist)

    def find(
        self,
        radiance: Radiance,
        search: Search | None = None,
        scene_labels: SceneLabels | None = None,
        outlook: Outlook | None = None,
    ) -> FoundObjects:
        """Answer *What is in the frame?* or, with `search.where`, *Where is this object?*

        Args:
            scene_labels: A scene model's answer for the same frame, whose light is then used.
            outlook: What `look` gave for this frame and search, if it was called ahead.
        """
        search = search or Search()
        self.prepare(search)
        deadline = time.perf_counter() + (search.time_budget or np.inf)
        environment = self._environment(search.objects, search.illuminants)
        palette, mask = environment.palette, search.mask_for(radiance.shape)
        # Pixels outside the mask are marked as taken until the end, so that nothing grows there.
        labels = np.zeros(radiance.shape, np.uint8)
        if mask is not None:
            labels[~mask] = UNLABELLED
        confidence = ~labels
        outlook = outlook or self.look(self.read(radiance, search), search)
        if outlook is None:
            return FoundObjects(np.zeros_like(labels), confidence, (), mask)
        blocks, survey, layout = outlook.blocks, outlook.survey, outlook.layout
        hints = scene_hints(scene_labels, survey, blocks.step)
        evidence = gather_evidence(survey, layout, outlook.shortlist, palette, hints)
        prior = with_hints(environment.prior, hints, palette)
        paints, force = environment.paints, search.force
        suspects = find_suspects(survey, layout, evidence, palette, paints, prior, force)

        sought = 0 if search.where is None else self._names.index(search.where) + 1
        salience = self._salience(search.objects, search.illuminants, sought)
        judge = Judge(survey, layout, suspects, palette, _rows_of(palette, sought), force)
        accepted = _accepted(judge, sought, search, deadline)
        detections: list[Detection] = []
        examined = 0
        # Several at a time, so that threads can share them.
        while batch := list(itertools.islice(accepted, _room(search, len(detections)))):
            verdicts, claims = zip(*batch, strict=True)
            growths = grow_objects(radiance, blocks, survey, claims, salience, (labels, confidence))
            for verdict, growth in zip(verdicts, growths, strict=True):
                examined += growth.examined
                if growth.area:
                    detections.append(self._describe(verdict, growth, len(detections) + 1))
        if mask is not None:
            labels *= mask
        strengths = np.exp(suspects.fit.parameters[:-7:3])
        lights = tuple(zip(palette.lights, (strengths / strengths.sum()).tolist(), strict=True))
        return FoundObjects(labels, confidence, tuple(detections), mask, examined, lights)

    def _describe(self, verdict: Verdict, growth: Growth, order: int) -> Detection:
        (label, probability), *others = verdict.ranking
        return Detection(
            name=self._names[label - 1],
            label=label,
            probability=probability,
            runners_up=tuple([(self._names[other - 1], p) for other, p in others if p]),
            box=growth.box,
            centroid=growth.centroid,
            area=growth.area,
            attention_point=growth.attention_point,
            order=order,
        )

    def _build_environment(self, objects: tuple[str, ...], lights: tuple[str, ...]) -> _Environment:
        palette = build_palette(self.database, objects, lights)
        return _Environment(palette, Paints.of(palette), build_table(palette), light_prior(palette))

    def _build_salience(
        self, objects: tuple[str, ...], lights: tuple[str, ...], sought: int
    ) -> np.ndarray:
        environment = self._environment(objects, lights)
        return environment.table.salience(_rows_of(environment.palette, sought))


def _rows_of(palette: Palette, sought: int) -> np.ndarray:
    return palette.labels == sought if sought else palette.labels > 0


def _accepted(
    judge: Judge, sought: int, search: Search, deadline: float
) -> Iterator[tuple[Verdict, Claim]]:
    """The objects to report, in the order of attention. The first is never too late."""
    has_found = False
    for suspect in judge.attention():
        if has_found and time.perf_counter() > deadline:
            return
        verdict = judge.decide(suspect)
        label, probability = verdict.ranking[0]
        if search.accepts(probability, verdict.known):
            regions = judge.claim(verdict)
            if sought in (0, label):
                has_found = True
                yield verdict, Claim(regions, label, round(255 * probability))


def _room(search: Search, found: int) -> int:
    """How many objects to take next. Under a time budget, each one's growth must count at once."""
    batch = 1 if search.time_budget else _BATCH
    return min(batch, search.n_best - found) if search.n_best else batch
