"""Putting neighbouring regions together as the patches of one object."""

from typing import NamedTuple

import numpy as np

from bayes_color.kernels import borrowing_kernel
from bayes_color.objects.database import MAX_PIECES
from bayes_color.objects.likelihood import entries, fit_colour

# Misfits past this, in log(R / G) and log(B / G) and in squared deviations, count for nothing.
_HOPELESS = 36.0
_NO_SIBLING = 1e-3
# Deviations of the log ratio of areas: of siblings about their taught ratio, and of strangers.
_SIBLING_AREAS, _STRANGER_AREAS = 0.6, 1.6
_BATCH_PAIRS, _LANES = 256, 8
_RED, _GREEN, _BLUE, _VARIANCE, _AREA, _ODDS = range(6)


class Contacts(NamedTuple):
    """A frame's regions and their links. Most fields are as in `Survey`.

    Attributes:
        otherwise: Each region's density as something else, infinite if it is taken.
        sibling_priors, costs: For each link, the prior of a sibling there, and the factor for
            leaving it unexplained.
    """

    colours: np.ndarray
    noise: np.ndarray
    log_sizes: np.ndarray
    otherwise: np.ndarray
    neighbours: np.ndarray
    starts: np.ndarray
    sibling_priors: np.ndarray
    costs: np.ndarray


class Workspace(NamedTuple):
    """What `assemble` writes to. A pair is a row that the anchor may be, and one of its siblings.

    Attributes:
        pairs: (6, pairs) what the sibling should look like, relative to the anchor.
        gains: (regions, pairs) the likelihood ratio of a region being the sibling.
        is_rated, is_joined: For each region: whether it has its gains, and is in the object.
        frontier: The links that leave the object.
        supports, members: For each row, the result, and the regions joined, ended by -1.
    """

    pairs: np.ndarray
    gains: np.ndarray
    is_rated: np.ndarray
    is_joined: np.ndarray
    frontier: np.ndarray
    supports: np.ndarray
    members: np.ndarray

    @classmethod
    def of(cls, contacts: Contacts, rows: int) -> "Workspace":
        """Room for a frame, and this many rows at a time."""
        regions = len(contacts.colours)
        return cls(
            np.ones((6, _BATCH_PAIRS)),
            np.empty((regions, _BATCH_PAIRS)),
            np.zeros(regions, bool),
            np.zeros(regions, bool),
            np.empty(len(contacts.neighbours), np.uint64),
            np.empty(rows),
            np.empty((rows, MAX_PIECES), np.int64),
        )


@borrowing_kernel
def assemble(
    anchor: int,
    rows: np.ndarray,
    contacts: Contacts,
    expected: np.ndarray,
    family: tuple,
    covariance: np.ndarray,
    work: Workspace,
) -> None:
    """The likelihood ratios that its neighbours lend to a region being each of some patches.

    From the anchor outwards, each other patch of the object takes the neighbour that best matches
    its ratio of colours to the anchor's. That ratio hardly depends on the light.

    Args:
        expected, family: The palette's log colours, and `Palette.family`.
        covariance: Of the ratio, beyond the two regions' noise.
    """
    siblings, shares, hidden, variances = family
    stop = 0
    while stop < len(rows):
        start, count = stop, 0
        while stop < len(rows) and count + MAX_PIECES <= _BATCH_PAIRS:
            row, support = np.uint64(rows[stop]), 1.0
            for other in range(np.uint64(siblings[row, 0]), np.uint64(siblings[row, 1])):
                if other != row:
                    for c in range(3):
                        work.pairs[c, count] = expected[other, c] - expected[row, c]
                    work.pairs[_VARIANCE, count] = variances[row, 0] + variances[other, 0]
                    work.pairs[_AREA, count] = shares[other] - shares[row]
                    work.pairs[_ODDS, count] = (1 - hidden[other]) / hidden[other]
                    support, count = support * hidden[other], count + 1
            work.supports[stop] = support
            stop += 1
        work.is_rated[:] = False
        batch = np.int64(start), np.int64(stop), np.int64(count)
        _join_siblings(anchor, rows, batch, siblings, contacts, covariance, work)


@borrowing_kernel
def _join_siblings(
    anchor: int,
    rows: np.ndarray,
    batch: tuple,
    siblings: np.ndarray,
    contacts: Contacts,
    covariance: np.ndarray,
    work: Workspace,
) -> None:
    """Assemble the rows whose pairs are in the workspace."""
    (start, stop, pair_count), first = batch, 0
    for place in range(start, stop):
        count = siblings[rows[place], 1] - siblings[rows[place], 0] - 1
        newest, joined, taken, links = np.uint64(anchor), 0, 0, 0
        while True:
            work.is_joined[newest] = True
            for link in range(contacts.starts[newest], contacts.starts[newest + np.uint64(1)]):
                work.frontier[np.uint64(links)] = link
                links += 1
            best, best_patch, unexplained = 1.0, -1, 1.0
            for way in work.frontier[:links]:
                region, prior = np.uint64(contacts.neighbours[way]), contacts.sibling_priors[way]
                if work.is_joined[region] or not contacts.otherwise[region] < np.inf:
                    continue
                unexplained *= contacts.costs[way]
                if prior < _NO_SIBLING or joined == count:
                    continue
                if not work.is_rated[region]:
                    work.is_rated[region], gains = True, work.gains[region]
                    _rate(anchor, region, pair_count, contacts, covariance, work.pairs, gains)
                for patch in range(count):
                    gain = prior * work.gains[region, np.uint64(first + patch)]
                    if gain > best and not taken >> patch & 1:
                        best, best_patch, newest = gain, patch, region
            if best_patch < 0:
                break
            work.supports[place] *= best
            work.members[place, joined] = newest
            joined, taken = joined + 1, taken | 1 << best_patch
        work.supports[place] *= unexplained
        work.members[place, joined] = -1
        for member in range(joined):
            work.is_joined[work.members[place, member]] = False
        first += count
    work.is_joined[anchor] = False


@borrowing_kernel
def _rate(
    anchor: int,
    region: int,
    count: int,
    contacts: Contacts,
    covariance: np.ndarray,
    pairs: np.ndarray,
    gains: np.ndarray,
) -> None:
    """How well a region would do as the sibling of each pair."""
    colours, noise = contacts.colours, contacts.noise
    rr, gg, bb, rg, rb, gb = entries(covariance)
    rr += noise[region, 0] + noise[anchor, 0]
    gg += noise[region, 1] + noise[anchor, 1]
    bb += noise[region, 2] + noise[anchor, 2]
    red, green = colours[region, 0] - colours[anchor, 0], colours[region, 1] - colours[anchor, 1]
    blue = colours[region, 2] - colours[anchor, 2]
    area = contacts.log_sizes[region] - contacts.log_sizes[anchor]
    scale = (1 + (area / _STRANGER_AREAS) ** 2 / 4) * _STRANGER_AREAS / _SIBLING_AREAS
    scale /= contacts.otherwise[region]
    for i in range(-(-count // _LANES) * _LANES):
        r, g, b = red - pairs[_RED, i], green - pairs[_GREEN, i], blue - pairs[_BLUE, i]
        density = fit_colour(r, g, b, (rr, gg, bb, rg, rb, gb), pairs[_VARIANCE, i], 0.0)[0]
        tail = 1 + ((area - pairs[_AREA, i]) / _SIBLING_AREAS) ** 2 / 4
        gain = density * scale * pairs[_ODDS, i] / (tail**2 * np.sqrt(tail))
        is_hopeless = (r - g) ** 2 > _HOPELESS * (rr + gg - 2 * rg)
        is_hopeless |= (b - g) ** 2 > _HOPELESS * (bb + gg - 2 * gb)
        gains[i] = 0.0 if is_hopeless else gain
