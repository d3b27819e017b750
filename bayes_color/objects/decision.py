"""Which object each suspect belongs to: MAP over the objects that can be assembled around it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayes_color.kernels import kernel
from bayes_color.objects.assembly import Contacts, Workspace, assemble
from bayes_color.objects.layout import Layout
from bayes_color.objects.light_field import mix_lights
from bayes_color.objects.likelihood import pack
from bayes_color.objects.palette import Palette
from bayes_color.objects.survey import Survey
from bayes_color.objects.suspects import WORTH_A_LOOK, Suspects, normaliser
from bayes_color.simd import take_logs

_WORTH_ASSEMBLING = 1e-6
_SIBLING_BRIGHTNESS = 0.25
# How often a shadow falls across an object, so that its patches get different lights.
_SHADOW_ACROSS, _SHADOW_BRIGHTNESS = 0.15, 0.8
_RUNNERS_UP = 3
# A patch that covers this much of its object can stand for it.
_WHOLE = 0.8
# How often a patch's very paint turns up on some other thing, against on its own object.
_SAME_PAINT = 0.08


class Verdict(NamedTuple):
    """What one region turned out to be.

    Attributes:
        ranking: Object ids with their probabilities, most probable first.
        known: The probability that it is any of the objects.
        members: The regions of the most probable object, starting with the one asked about.
    """

    ranking: list[tuple[int, float]]
    known: float
    members: list[int]


class Judge:
    """Decides the suspects of one frame that it is asked about."""

    def __init__(
        self,
        survey: Survey,
        layout: Layout,
        suspects: Suspects,
        palette: Palette,
        wanted: np.ndarray,
        force: bool,
    ) -> None:
        """`wanted` marks the rows of the palette that draw attention."""
        self._layout, self._palette, self._regions = layout, palette, suspects.regions.tolist()
        self._otherwise, self._is_ground = suspects.otherwise, suspects.ground > 0.5
        rows, spreads, lighting = (
            suspects.evidence.candidates,
            suspects.fit.spreads,
            suspects.lighting,
        )
        explained, self._likeliest = suspects.ground.copy(), np.zeros(len(survey.sizes), int)
        weights, self._unknown, self._salience = _prepare_cases(
            (suspects.regions, rows, suspects.joint, suspects.evidence.supports),
            (palette.labels, palette.shares, wanted),
            bool(force),
            explained,
            self._likeliest,
        )
        covariances = np.empty((len(rows), 2, 6))
        covariances[:, 0] = 2 * spreads[2] * lighting.mixing + _SIBLING_BRIGHTNESS**2
        covariances[:, 1] = pack(0.25 * palette.light_range + _SHADOW_BRIGHTNESS**2)
        self._cases = rows, weights, covariances, lighting.strengths, lighting.colours
        noise = survey.noise + spreads[0] * survey.roughness
        self._contacts = layout.contacts(noise, self._otherwise, explained)
        self._work = Workspace.of(self._contacts, rows.shape[1])

    def attention(self) -> Iterator[int]:
        """The suspects that may be a wanted row and are still free, least ambiguous first."""
        for suspect in (-self._salience).argsort(kind="stable").tolist():
            if self._salience[suspect] < 0:
                return
            if self._otherwise[self._regions[suspect]] < np.inf:
                yield suspect

    def decide(self, suspect: int) -> Verdict:
        """Assemble each object that a suspect may belong to from the regions still free."""
        palette, region = self._palette, self._regions[suspect]
        labels, totals, members = _weigh_objects(
            suspect, region, self._cases, palette.labels, palette.family, self._contacts, self._work
        )
        ids, weights = labels.tolist(), totals.tolist()
        order = sorted(range(len(ids)), key=weights.__getitem__, reverse=True)
        known = sum(weights)
        scale = 1 / (known + self._unknown.item(suspect))
        ranking = [(ids[k], scale * weights[k]) for k in order[: 1 + _RUNNERS_UP]]
        return Verdict(ranking, scale * known, [region, *members.tolist()])

    def claim(self, verdict: Verdict) -> list[int]:
        """Take an object's regions out of the search, with any more of its patches beside them."""
        members = list(verdict.members)
        self._otherwise.put(members, np.inf)
        for region in verdict.members:
            for other in self._layout.continuations(region):
                is_free = self._otherwise[other] < np.inf and not self._is_ground[other]
                if is_free and self._likeliest[other] in (0, verdict.ranking[0][0]):
                    members.append(other)
                    self._otherwise[other] = np.inf
        return members


@kernel
def _prepare_cases(
    suspects: tuple, patches: tuple, force: bool, explained: np.ndarray, likeliest: np.ndarray
) -> tuple:
    """For every suspect: an object in one light, one with a shadow across it, or none.

    Args:
        explained, likeliest: For each region, `Layout.contacts`' probability, and the best label.

    Returns:
        The (suspects, 2, K) weights of the first two cases, 0 if not worth assembling; the weight
        of the third; and the probability of the best wanted row, or -1 if not worth a look.
    """
    (regions, rows, joint, supports), (labels, shares, wanted) = suspects, patches
    weights = np.zeros((len(rows), 2, rows.shape[1]))
    unknown, salience = np.empty(len(rows)), np.empty(len(rows))
    for suspect, region in enumerate(regions):
        whole = parts = others = 0.0
        for place, row in enumerate(rows[suspect]):
            if not labels[row]:
                others += joint[suspect, place]
            elif shares[row] > _WHOLE:
                whole += joint[suspect, place]
            else:
                parts += joint[suspect, place] * supports[suspect, place]
        explained[region] = max(explained[region], whole / max(whole + parts + others, 1e-300))
        total = 0.0
        for place, row in enumerate(rows[suspect]):
            if labels[row] or not force:
                total += joint[suspect, place] * supports[suspect, place]
        unknown[suspect] = 0 if force else others
        interest = most = most_wanted = 0.0
        for place, row in enumerate(rows[suspect]):
            weight = joint[suspect, place] if labels[row] or not force else 0.0
            supported = weight * supports[suspect, place]
            if supported > most:
                most, likeliest[region] = supported, labels[row]
            if wanted[row]:
                interest, most_wanted = interest + supported, max(most_wanted, supported)
            if labels[row] and supported > _WORTH_ASSEMBLING * total:
                weights[suspect, 0, place] = weight
                if shares[row] <= _WHOLE:
                    weights[suspect, 1, place] = _SHADOW_ACROSS * weight
                    unknown[suspect] += 0 if force else _SAME_PAINT * weight
        scale = normaliser(joint[suspect], supports[suspect])
        salience[suspect] = scale * most_wanted if interest > WORTH_A_LOOK * total else -1
    return weights, unknown, salience


@kernel
def _weigh_objects(
    suspect: int,
    anchor: int,
    cases: tuple,
    labels: np.ndarray,
    family: tuple,
    contacts: Contacts,
    work: Workspace,
) -> tuple:
    """Assemble a suspect's plausible objects in each case.

    Returns:
        The objects' ids, their supported weights, and the best one's other regions.
    """
    candidates, weights, covariances, strengths, colours = cases
    numbers = np.empty((4 + work.members.shape[1], candidates.shape[1]), np.int64)
    places, rows, slots, ids = numbers[0], numbers[1], numbers[2], numbers[3]
    members, sums = numbers[4:].reshape(len(places), -1), np.zeros((2, len(places)))
    totals, best = sums[0], sums[1]
    count = objects = 0
    for place in range(len(places)):
        if weights[suspect, 0, place] > 0:
            row, slot = candidates[suspect, place], 0
            while slot < objects and ids[slot] != labels[row]:
                slot += 1
            places[count], rows[count], slots[count], ids[slot] = place, row, slot, labels[row]
            members[slot, 0], count, objects = -1, count + 1, max(objects, slot + 1)
    expected = np.empty((len(colours), 4), np.float32)
    for row in rows[:count]:
        first, stop = family[0][row, 0], family[0][row, 1]
        mix_lights(strengths[suspect], colours, np.arange(first, stop), expected[first:stop])
        take_logs(expected.reshape(-1)[4 * first : 4 * stop])
    for case in range(weights.shape[1]):
        assemble(anchor, rows[:count], contacts, expected, family, covariances[suspect, case], work)
        for index in range(count):
            weight, slot = (
                work.supports[index] * weights[suspect, case, places[index]],
                slots[index],
            )
            totals[slot] += weight
            if weight > best[slot]:
                best[slot] = weight
                for member in range(members.shape[1]):
                    members[slot, member] = work.members[index, member]
    winner = joined = 0
    for slot in range(objects):
        winner = slot if totals[slot] > totals[winner] else winner
    while members[winner, joined] >= 0:
        joined += 1
    return ids[:objects], totals[:objects], members[winner, :joined]
