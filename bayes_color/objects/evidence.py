"""What each of a frame's regions may be, before the light is known."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel
from bayes_color.objects.assembly import Contacts, Workspace, assemble
from bayes_color.objects.chroma import chromaticity
from bayes_color.objects.layout import Layout
from bayes_color.objects.likelihood import pack
from bayes_color.objects.palette import Palette
from bayes_color.objects.scene_hints import SceneHints
from bayes_color.objects.survey import Survey
from bayes_color.objects.table import ChromaTable, cell_of
from bayes_color.threads import SharedJob

_SHORTLIST = 16
_SHARED_REGIONS = 40
# The density of the log ratio of two unrelated neighbours' colours.
_CHANCE_RATIO = 0.1
_SIBLING_BRIGHTNESS = 0.4
# How likely a neighbour is to be an object of its own, before the light is known.
_EXPLAINED = 0.3


class Evidence(NamedTuple):
    """Arrays with one entry for each region.

    Attributes:
        places, colours, noise, roughness: As in `Survey`.
        candidates: (regions, K) rows of the palette: a shortlist, then the whole background.
        fixed_priors: (regions, K) prior within the candidate's kind; 0 for an empty place.
        supports: (regions, K) what the neighbours lend, before the light is known.
        shaded: The prior probability that the region lies in a shadow.
    """

    places: np.ndarray
    colours: np.ndarray
    noise: np.ndarray
    roughness: np.ndarray
    candidates: np.ndarray
    fixed_priors: np.ndarray
    supports: np.ndarray
    shaded: np.ndarray

    def select(self, chosen: np.ndarray) -> "Evidence":
        """The evidence of some regions."""
        return Evidence(*[values.take(chosen, 0) for values in self])


def shortlist_patches(
    survey: Survey, layout: Layout, palette: Palette, table: ChromaTable
) -> tuple[np.ndarray, np.ndarray]:
    """Look each region up in the table, and keep the patches that its neighbours bear out.

    Returns:
        The `candidates` and `supports` of `Evidence`.
    """
    count, others = len(survey.sizes), np.arange(palette.object_rows, len(palette.labels))
    candidates = np.zeros((count, _SHORTLIST + len(others)), np.int64)
    supports = np.zeros(candidates.shape)
    candidates[:, _SHORTLIST:], supports[:, _SHORTLIST:] = others, 1
    noise = survey.noise + 0.5 * palette.departure**2 * survey.roughness
    contacts = layout.contacts(noise, np.full(count, _CHANCE_RATIO), np.full(count, _EXPLAINED))
    given = (
        cell_of(chromaticity(np.exp(survey.colours))),
        (table.starts, table.rows, table.probabilities),
        contacts,
        palette.albedo.astype(np.float32),
        palette.family,
        pack(0.02 * palette.light_range + _SIBLING_BRIGHTNESS**2),
    )

    def shortlist(start: int, stop: int) -> None:
        work = Workspace.of(contacts, len(palette.labels))
        _shortlist(start, stop, *given, work, (candidates, supports, np.empty(_SHORTLIST)))

    SharedJob(shortlist, count, least=_SHARED_REGIONS).finish()
    return candidates, supports


def gather_evidence(
    survey: Survey, layout: Layout, shortlist: tuple, palette: Palette, hints: SceneHints
) -> Evidence:
    """Give the shortlisted patches their priors."""
    candidates, supports = shortlist
    priors = (supports > 0) * palette.priors[candidates]
    priors[:, :_SHORTLIST] *= (layout.plausibility * hints.odds)[:, None]
    regions = survey.places, survey.colours, survey.noise, survey.roughness
    return Evidence(*regions, candidates, priors, supports, hints.shaded)


@borrowing_kernel
def _shortlist(
    first: int,
    stop: int,
    cells: np.ndarray,
    table: tuple,
    contacts: Contacts,
    albedo: np.ndarray,
    family: tuple,
    covariance: np.ndarray,
    work: Workspace,
    results: tuple,
) -> None:
    """Keep each region's best patches from the table, by P(patch | chroma) times their support."""
    (starts, rows, probabilities), (candidates, supports, scores) = table, results
    for region in range(first, stop):
        start, end = starts[cells[region]], starts[cells[region] + 1]
        assemble(region, rows[start:end], contacts, albedo, family, covariance, work)
        kept = 0
        for entry in range(start, end):
            lent = work.supports[entry - start]
            score = lent * probabilities[entry]
            if kept == _SHORTLIST and score <= scores[_SHORTLIST - 1]:
                continue
            kept = min(kept + 1, _SHORTLIST)
            place = kept - 1
            while place > 0 and scores[place - 1] < score:
                scores[place] = scores[place - 1]
                candidates[region, place] = candidates[region, place - 1]
                supports[region, place] = supports[region, place - 1]
                place -= 1
            scores[place], supports[region, place] = score, lent
            candidates[region, place] = rows[entry]
