"""What each of a frame's regions may be, before the light is known."""

from dataclasses import dataclass

import numpy as np

from bayes_color.objects.chroma import channel_weights, chromaticity
from bayes_color.objects.database import MAX_PIECES
from bayes_color.objects.fragments import GLARE, TOUCH
from bayes_color.objects.likelihood import pack, shortlist
from bayes_color.objects.palette import Palette
from bayes_color.objects.scene_hints import SceneHints
from bayes_color.objects.survey import Survey
from bayes_color.objects.table import ChromaTable, cell_of

_SHORTLIST = 16
# The density of the log ratio of two unrelated neighbours' colours.
_CHANCE_RATIO = 0.1
# A region has about this many neighbours that could have been a sibling by chance.
_CHANCE_NEIGHBOURS = 2.0
_SIBLING_BRIGHTNESS = 0.4
# A region is half as likely to be an object with this few blocks, or with this many neighbours.
_SMALL_REGION, _CROWDED = 10.0, 12.0
# A piece of a lawn or a carpet: over this share of its surroundings look like it.
_CAMOUFLAGED = 0.5
_COMPACT, _RAGGED = 0.75, 0.15
# Floors and walls run along the frame's edge for more than this many of their own widths.
_CROPPED = 1.4
# What it costs an object to be fused to an unexplained patch.
_FUSED = 0.02
# Lines across a border, for each root of a block: that make it a sibling's, and a fused one.
_SIBLING_BORDER, _FUSED_BORDER = 2.0, 2.5
# Squared deviations beyond which a neighbour is another paint.
_OTHER_PAINT = 12.0
# How likely a neighbour is to be an object of its own, before the light is known.
_EXPLAINED = 0.3
# A neighbour is more of a patch with this much border, and within these squared deviations and
# this ratio of areas: beyond a highlight, and beyond an edge.
_BEYOND_GLARE, _BEYOND_EDGE = (1.5, 60, 8), (2.0, 20, 1.5)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Arrays with one entry for each region.

    Attributes:
        regions: As `illuminate` takes them.
        candidates: (regions, K) rows of the palette: a shortlist, then the whole background.
        fixed_priors: (regions, K) prior within the candidate's kind; 0 for an empty place.
        supports: (regions, K) what the neighbours lend, before the light is known.
        shaded: The prior probability that the region lies in a shadow.
    """

    regions: tuple[np.ndarray, ...]
    candidates: np.ndarray
    fixed_priors: np.ndarray
    supports: np.ndarray
    shaded: np.ndarray

    def select(self, chosen: np.ndarray) -> "Evidence":
        """The evidence of some regions."""
        regions = tuple(a.take(chosen, 0) for a in self.regions)
        rest = (self.candidates, self.fixed_priors, self.supports, self.shaded)
        return Evidence(regions, *(a.take(chosen, 0) for a in rest))


class Layout:
    """What the regions' sizes, shapes and borders say, whatever their colours.

    Attributes:
        plausibility: How much each region is shaped like a patch of an object, up to 1.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey, sizes = survey, survey.sizes
        touching = np.bincount(survey.owners, survey.crossings[:, TOUCH] > 5, len(sizes))
        self.plausibility = (
            np.clip((survey.fullness / _COMPACT) ** 4, _RAGGED, 1)
            * np.exp(-np.square(survey.cropped / _CROPPED))
            / (1 + (_SMALL_REGION / sizes) ** 2)
            / (1 + (survey.camouflage / _CAMOUFLAGED) ** 6)
            / (1 + (touching / _CROWDED) ** 6)
        )
        own, other = sizes[survey.owners], sizes[survey.neighbours]
        borders = survey.crossings / np.sqrt(np.maximum(own, other))[:, None]
        thing = self.plausibility[survey.neighbours]
        sibling = thing * np.minimum(borders.sum(axis=1) / _SIBLING_BORDER, 1) ** 2
        fused = thing**2 * np.minimum(3 * other / own, 1) * np.minimum(5 * own / other, 1)
        fused /= 1 + (_FUSED_BORDER / (borders[:, TOUCH] + borders[:, GLARE] + 0.01)) ** 4
        fused /= 1 + (_OTHER_PAINT / (survey.differences + 0.01)) ** 2
        self._sibling, self._fused = sibling / _CHANCE_NEIGHBOURS, fused

        lines = survey.crossings / np.sqrt(np.minimum(own, other))[:, None]
        beyond_glare, beyond_edge = (
            (border > least) & (survey.differences < squares) & (other < ratio * own)
            for border, (least, squares, ratio) in (
                (lines[:, GLARE], _BEYOND_GLARE),
                (lines[:, GLARE] + lines[:, TOUCH], _BEYOND_EDGE),
            )
        )
        is_compact = survey.fullness[survey.neighbours] > _COMPACT
        self._continues = (beyond_glare | beyond_edge) & is_compact

    def continuations(self, region: int) -> list[int]:
        """The neighbours that may be more of a region's patch."""
        links = slice(self._survey.starts[region], self._survey.starts[region + 1])
        return self._survey.neighbours[links][self._continues[links]].tolist()

    def frame(self, noise: np.ndarray, otherwise: np.ndarray, explained: np.ndarray) -> tuple:
        """The `frame` of `assemble`.

        Args:
            explained: For each region, the probability that it is the ground, or a whole object.
        """
        survey = self._survey
        cost = _FUSED ** (self._fused * (1 - explained[survey.neighbours]))
        graph = survey.neighbours, survey.starts, np.stack([self._sibling, cost], axis=1)
        return survey.colours, noise, np.log(survey.sizes), *graph, otherwise


def gather_evidence(
    survey: Survey, layout: Layout, palette: Palette, table: ChromaTable, hints: SceneHints
) -> Evidence:
    """Look each region up in the table, and shortlist the patches that its neighbours bear out."""
    count, others = len(survey.sizes), np.arange(palette.object_rows, len(palette.labels))
    roughness = 1 / channel_weights(survey.colours)
    rows, supports = np.zeros((count, _SHORTLIST), np.int64), np.zeros((count, _SHORTLIST))
    noise = survey.noise + 0.5 * palette.departure**2 * roughness
    given = (
        cell_of(chromaticity(np.exp(survey.colours))),
        (table.starts, table.rows, table.probabilities),
        layout.frame(noise, np.full(count, _CHANCE_RATIO), np.full(count, _EXPLAINED)),
        (palette.albedo, *palette.family),
        pack(0.02 * palette.light_range + _SIBLING_BRIGHTNESS**2),
    )
    members = np.empty((len(palette.labels), MAX_PIECES), np.int64)
    shortlist(np.arange(count), *given, members, rows, supports)
    priors = (supports > 0) * palette.priors[rows] * (layout.plausibility * hints.odds)[:, None]
    return Evidence(
        regions=(survey.places, survey.colours, survey.noise, roughness),
        candidates=np.hstack([rows, np.tile(others, (count, 1))]),
        fixed_priors=np.hstack([priors, np.tile(palette.priors[others], (count, 1))]),
        supports=np.hstack([supports, np.ones((count, len(others)))]),
        shaded=hints.shaded,
    )
