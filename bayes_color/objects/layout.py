"""What the regions' sizes, shapes and borders say, whatever their colours."""

import numpy as np

from bayes_color.kernels import inlined_kernel, kernel
from bayes_color.objects.assembly import Contacts
from bayes_color.objects.borders import CREASE, GLARE, NEAR, TOUCH
from bayes_color.objects.survey import Survey

# A region has about this many neighbours that could have been a sibling by chance.
_CHANCE_NEIGHBOURS = 2.0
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
# A neighbour is more of a patch with this much border, and within these squared deviations and
# this ratio of areas: beyond a highlight, and beyond an edge.
_BEYOND_GLARE, _BEYOND_EDGE = (1.5, 60.0, 8.0), (2.0, 20.0, 1.5)


class Layout:
    """The shapes and borders of one frame.

    Attributes:
        plausibility: How much each region is shaped like a patch of an object, up to 1.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey, self._log_sizes = survey, np.log(survey.sizes)
        self.plausibility, self._sibling, self._fused, self._continues = _judge_shapes(survey)

    def continuations(self, region: int) -> list[int]:
        """The neighbours that may be more of a region's patch."""
        links = slice(self._survey.starts[region], self._survey.starts[region + 1])
        return self._survey.neighbours[links][self._continues[links]].tolist()

    def contacts(self, noise: np.ndarray, otherwise: np.ndarray, explained: np.ndarray) -> Contacts:
        """The frame as `assemble` takes it.

        Args:
            explained: For each region, the probability that it is the ground, or a whole object.
        """
        survey = self._survey
        cost = _FUSED ** (self._fused * (1 - explained[survey.neighbours]))
        regions = survey.colours, noise, self._log_sizes, otherwise
        return Contacts(*regions, survey.neighbours, survey.starts, self._sibling, cost)


@kernel
def _judge_shapes(survey: Survey) -> tuple:
    """The plausibility; and whether each link leads to a sibling, a fused patch, or more."""
    sizes, starts, links = survey.sizes, survey.starts, len(survey.neighbours)
    plausibility, siblings, fusions = np.empty(len(sizes)), np.empty(links), np.empty(links)
    continues = np.empty(links, np.bool_)
    for region in range(len(sizes)):
        touching = 0
        for link in range(starts[region], starts[region + 1]):
            touching += survey.crossings[link, TOUCH] > 5
        plausibility[region] = (
            min(max((survey.fullness[region] / _COMPACT) ** 4, _RAGGED), 1)
            * np.exp(-((survey.cropped[region] / _CROPPED) ** 2))
            / (1 + (_SMALL_REGION / sizes[region]) ** 2)
            / (1 + (survey.camouflage[region] / _CAMOUFLAGED) ** 6)
            / (1 + (touching / _CROWDED) ** 6)
        )
    for region in range(len(sizes)):
        for link in range(starts[region], starts[region + 1]):
            other, lines = survey.neighbours[link], survey.crossings[link]
            ratio, squares = sizes[other] / sizes[region], survey.differences[link]
            longer = np.sqrt(max(sizes[region], sizes[other]))
            shorter = np.sqrt(min(sizes[region], sizes[other]))
            thing, edge = plausibility[other], lines[TOUCH] + lines[GLARE]
            border = (edge + lines[CREASE] + lines[NEAR]) / longer
            siblings[link] = thing * min(border / _SIBLING_BORDER, 1) ** 2 / _CHANCE_NEIGHBOURS
            fusions[link] = thing**2 * min(3 * ratio, 1) * min(5 / ratio, 1)
            fusions[link] /= 1 + (_FUSED_BORDER / (edge / longer + 0.01)) ** 4
            fusions[link] /= 1 + (_OTHER_PAINT / (squares + 0.01)) ** 2
            continues[link] = survey.fullness[other] > _COMPACT and (
                _is_within(_BEYOND_GLARE, lines[GLARE] / shorter, squares, ratio)
                or _is_within(_BEYOND_EDGE, edge / shorter, squares, ratio)
            )
    return plausibility, siblings, fusions, continues


@inlined_kernel
def _is_within(limits: tuple, border: float, squares: float, ratio: float) -> bool:
    return border > limits[0] and squares < limits[1] and ratio < limits[2]
