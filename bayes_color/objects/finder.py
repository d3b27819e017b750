"""The loop of attention and region growing."""

import functools
import time
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from bayes_color.errors import InputError
from bayes_color.labels import UNLABELLED
from bayes_color.objects.blocks import Blocks, to_blocks
from bayes_color.objects.database import ObjectDatabase, check_known
from bayes_color.objects.decision import Judge
from bayes_color.objects.evidence import gather_evidence, light_range
from bayes_color.objects.growing import grow_object
from bayes_color.objects.light import LightPrior, light_prior
from bayes_color.objects.palette import Palette, build_palette
from bayes_color.objects.search import Detection, FoundObjects, Search
from bayes_color.objects.survey import survey_blocks
from bayes_color.objects.table import ChromaTable, build_table, look_up
from bayes_color.radiance import Radiance

_WORTH_A_LOOK = 0.02


@dataclass(frozen=True, eq=False)
class _Environment:
    palette: Palette
    table: ChromaTable
    prior: LightPrior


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

    def find(
        self, radiance: Radiance, search: Search = Search(), scene_labels: Any = None
    ) -> FoundObjects:
        """Answer *What is in the frame?* or, with `search.where`, *Where is this object?*"""
        self.prepare(search)
        deadline = time.perf_counter() + (search.time_budget or np.inf)
        environment = self._environment(search.objects, search.illuminants)
        palette = environment.palette
        labels = np.zeros(radiance.shape, np.uint8)
        mask = search.mask
        if mask is not None:
            if mask.shape != radiance.shape:
                raise InputError("mask size")
            labels[~mask] = UNLABELLED
        confidence = ~labels
        blocks = to_blocks(radiance, mask)
        survey = survey_blocks(blocks, light_range(palette))
        if not len(survey.sizes):
            return FoundObjects(np.zeros_like(labels), confidence, (), mask)
        evidence = gather_evidence(survey, palette, environment.table)
        judge = Judge(survey, evidence, palette, environment.prior, search.force)

        sought = 0 if search.where is None else self._names.index(search.where) + 1
        wanted = palette.labels == sought if sought else palette.labels > 0
        interest = (judge.posterior * wanted[judge.rows]).sum(axis=1)
        priority = (judge.posterior * wanted[judge.rows]).max(axis=1, initial=0)
        detections: list[Detection] = []
        examined = 0
        for suspect in np.argsort(-priority, kind="stable"):
            region = judge.suspects[suspect]
            if judge.taken[region] or interest[suspect] < _WORTH_A_LOOK:
                continue
            if 0 < search.n_best <= len(detections) or time.perf_counter() > deadline:
                break
            verdict = judge.decide(suspect)
            label, probability = verdict.ranking[0]
            if (sought and label != sought) or (
                probability < search.min_probability and not search.force
            ):
                continue
            members = np.zeros(len(survey.sizes) + 1, np.uint8)
            members[judge.claim(verdict)] = 1
            growth = grow_object(
                radiance, blocks, survey.regions, members.take(survey.regions), labels
            )
            examined += growth.examined
            moments = cv2.moments(growth.mask, binaryImage=True)
            if not moments["m00"]:
                continue
            pixels = growth.mask.view(bool)
            labels[growth.window][pixels] = label
            confidence[growth.window][pixels] = round(255 * probability)
            top, left = (side.start for side in growth.window)
            x, y, width, height = cv2.boundingRect(growth.mask)
            salience = self._salience(search.objects, search.illuminants, sought)
            detections.append(
                Detection(
                    name=self._names[label - 1],
                    label=label,
                    probability=probability,
                    runners_up=tuple((self._names[k - 1], p) for k, p in verdict.ranking[1:]),
                    box=(left + x, top + y, width, height),
                    centroid=(
                        left + moments["m10"] / moments["m00"],
                        top + moments["m01"] / moments["m00"],
                    ),
                    area=int(moments["m00"]),
                    attention_point=_most_salient(blocks, survey.regions == region, salience),
                    order=len(detections) + 1,
                )
            )
        shares = (judge.strengths / judge.strengths.sum()).tolist()
        lights = tuple(zip(palette.lights, shares, strict=True))
        if mask is not None:
            labels *= mask
        return FoundObjects(labels, confidence, tuple(detections), mask, examined, lights)

    def _build_environment(self, objects: tuple[str, ...], lights: tuple[str, ...]) -> _Environment:
        palette = build_palette(self.database, objects, lights)
        return _Environment(palette, build_table(palette), light_prior(palette))

    def _build_salience(
        self, objects: tuple[str, ...], lights: tuple[str, ...], sought: int
    ) -> np.ndarray:
        environment = self._environment(objects, lights)
        labels = environment.palette.labels
        return environment.table.salience(labels == sought if sought else labels > 0)


def _most_salient(blocks: Blocks, region: np.ndarray, salience: np.ndarray) -> tuple[int, int]:
    """The centre of the region's least ambiguous block; of the first, in a tie."""
    inside = np.flatnonzero(region)
    mean, variance = (a.reshape(-1, 3)[inside] for a in (blocks.mean, blocks.variance))
    row, column = divmod(int(inside[look_up(salience, mean, variance).argmax()]), region.shape[1])
    return column * blocks.step + blocks.step // 2, row * blocks.step + blocks.step // 2
