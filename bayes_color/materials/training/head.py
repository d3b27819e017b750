"""Fitting appearance to labels, and to the pixels that have none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np

from bayes_color.appearance.evidence import Calibration
from bayes_color.appearance.heads import Linear, fit_logistic
from bayes_color.labels import UNKNOWN, UNLABELLED
from bayes_color.materials.appearance import Appearance, Novelty
from bayes_color.materials.training.views import TrainingView, TrainingViews

# The cells that a fit and a draft's fit take, which bound their time; the share that is pasted on.
_SAMPLES, _QUICK_SAMPLES, _OUTLIER_SHARE = 20_000, 6000, 0.2
# However few the user's strokes, they make up this share of the samples, so that a repair tells.
_STROKE_SHARE = 0.25
# The rarest class gets at least this share of an even split.
_RARE_SHARE = 0.5
# The L2 penalty for each sample. It is heavy, since neighbouring cells are near copies.
_PENALTY = 0.17
# The least probability of a pseudo-label.
_SURE = 0.6
# Each fold of each material gets half as many, which is enough for its different looks.
_PROTOTYPES = 16
# The share of the taught materials that may pass for novel.
_FALSE_NOVELTY = 0.01
# Of the `SOURCES`, before cross-validation.
_WEIGHTS = (1.5, 0.25)


def fit_appearance(
    views: TrainingViews,
    labels: Sequence[np.ndarray],
    class_count: int,
    self_train: bool = True,
    is_quick: bool = False,
) -> Appearance:
    """Fit to each frame's (h, w) labels.

    With `self_train`, the head is fitted again, to its own sure answers on the unlabelled pixels.
    They are taken on the frames as they are, and must hold for the altered copies too.
    """
    prior = Calibration(np.array(_WEIGHTS), np.zeros(class_count))
    head = _fit_head(views, [(labels, 1.0)], class_count, _QUICK_SAMPLES if is_quick else _SAMPLES)
    appearance = Appearance(
        views.backbone, views.projection, head, _fit_novelty(views, labels), prior
    )
    labelled = float(np.mean([(own != UNLABELLED).mean() for own in labels]))
    # Whole labels with no 0 leave out just what is unknown, so their gaps are worth learning too.
    has_unknown = any((own == UNKNOWN).any() for own in labels)
    if not self_train or labelled > (0.5 if has_unknown else 0.9):
        return appearance
    share = max(labelled, _STROKE_SHARE)
    pseudo = [
        _pseudo_labels(appearance, view, own)
        for view, own in zip(views.views, labels, strict=False)
    ]
    parts = [(labels, share), (pseudo, 1 - share)]
    return replace(appearance, head=_fit_head(views, parts, class_count, _SAMPLES))


def _pseudo_labels(appearance: Appearance, view: TrainingView, labels: np.ndarray) -> np.ndarray:
    """Labels for the unlabelled cells that the head is sure of. Novel ones are unknown."""
    scores = appearance.scores(view.maps)
    odds = np.concatenate([np.zeros_like(scores.odds[:1]), scores.odds])
    is_sure = np.exp(odds - odds.max(axis=0)).sum(axis=0) < 1 / _SURE
    pseudo = np.where(is_sure, odds.argmax(axis=0), UNLABELLED).astype(np.uint8)
    pseudo[scores.novel > 0] = UNKNOWN
    pseudo = cv2.resize(pseudo, labels.shape[::-1], interpolation=cv2.INTER_NEAREST)
    return np.where(labels == UNLABELLED, pseudo, np.uint8(UNLABELLED))


def _fit_head(
    views: TrainingViews,
    parts: Sequence[tuple[Sequence[np.ndarray], float]],
    class_count: int,
    samples: int,
) -> Linear:
    """Logistic regression on sets of label images, each with its share of the samples."""
    rng, outlier = np.random.default_rng(0), class_count + 1
    drawn: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in views.views]
    for labels, share in parts:
        counts = np.array([np.bincount(own.ravel(), minlength=256)[:outlier] for own in labels])
        totals = counts[[view.frame for view in views.views]].sum(axis=0)
        shares = np.maximum(totals / max(totals.sum(), 1), _RARE_SHARE / outlier)
        rates = np.append(share * samples * shares / np.maximum(totals, 1), np.zeros(256 - outlier))
        # Each frame's cells are drawn once for all its views.
        by_frame = [_draw(own, rates, views, index, rng) for index, own in enumerate(labels)]
        for own, view in zip(drawn, views.views, strict=True):
            own.append(_seen_in(view, *next(by_frame[view.frame])))
    rate = _OUTLIER_SHARE * samples / max(sum(view.outliers.sum() for view in views.views), 1)
    for own, view in zip(drawn, views.views, strict=True):
        cells = np.argwhere(view.outliers & (rng.random(view.outliers.shape) < rate))[:, ::-1]
        own.append(((cells + 0.5) / view.outliers.shape[::-1], np.full(len(cells), outlier)))

    places, given = zip(
        *(map(np.concatenate, zip(*own, strict=True)) for own in drawn), strict=True
    )
    pairs = zip(views.views, places, strict=True)
    features = np.concatenate([view.maps.at(own[:, 1], own[:, 0]) for view, own in pairs])
    features -= views.mean
    features *= views.scale
    fit = fit_logistic(features, np.concatenate(given), _PENALTY * len(features), 30)
    head = Linear.of_classifier(fit, outlier + 1)
    weights = head.weights * views.scale[:, None]
    return Linear(weights, head.bias - views.mean @ weights)


def _draw(
    labels: np.ndarray,
    rates: np.ndarray,
    views: TrainingViews,
    frame: int,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each view of a frame in turn: the (n, 2) x and y of some cells, and their labels."""
    count = sum(view.frame == frame for view in views.views)
    cells = np.flatnonzero(labels != UNLABELLED)
    totals = np.cumsum(rates[labels.flat[cells]])
    for _ in range(count):
        steps = np.arange(rng.random(), totals[-1] if len(cells) else 0)
        chosen = cells[np.searchsorted(totals, steps)]
        places = np.c_[chosen % labels.shape[1], chosen // labels.shape[1]]
        yield (places + 0.5) / labels.shape[::-1], labels.flat[chosen]


def _seen_in(
    view: TrainingView, places: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Places in a frame as places in a view, without those that it cuts off or hides."""
    places = (places - view.origin) / view.span
    is_seen = ((places >= 0) & (places < 1)).all(axis=1)
    x, y = (places[is_seen] * view.outliers.shape[::-1]).astype(int).T
    is_seen[is_seen] = ~view.outliers[y, x]
    return places[is_seen], labels[is_seen]


def _fit_novelty(views: TrainingViews, labels: Sequence[np.ndarray]) -> Novelty:
    """Prototypes of each material, and the distance from them that held-out cells seldom pass."""
    from scipy.cluster.vq import kmeans2

    rng, parts = np.random.default_rng(0), []
    known = [np.where(own == UNKNOWN, np.uint8(UNLABELLED), own) for own in labels]
    total = sum(np.count_nonzero(known[view.frame] != UNLABELLED) for view in views.views)
    rates = np.full(256, _SAMPLES / 4 / max(total, 1))
    by_frame = [_draw(own, rates, views, index, rng) for index, own in enumerate(known)]
    for view in views.views:
        places, given = _seen_in(view, *next(by_frame[view.frame]))
        descriptors = view.maps.descriptors()
        x, y = (places * descriptors.shape[1::-1]).astype(int).T
        across = (view.origin[0] + view.span[0] * places[:, 0] + view.frame) / len(labels)
        parts.append((descriptors[y, x], given, across))
    descriptors, given, across = map(np.concatenate, zip(*parts, strict=True))
    columns = slice(views.views[0].maps.fine.shape[2], -1)
    novelty = Novelty(views.mean[columns], views.scale[columns], np.empty(0), 0.0)
    units = (descriptors - novelty.mean) * novelty.scale
    units /= np.linalg.norm(units, axis=1, keepdims=True) + 1e-9

    # Three parts of each class, by frame and then from left to right.
    folds = np.zeros(len(given), int)
    prototypes = []
    for label in np.unique(given):
        own = np.flatnonzero(given == label)
        own = own[np.argsort(across[own], kind="stable")]
        folds[own] = 3 * np.arange(len(own)) // len(own)
        for fold in np.unique(folds[own]):
            members = units[own[folds[own] == fold]]
            starts = rng.permutation(members)[: _PROTOTYPES // 2]
            prototypes += [
                (fold, centre) for centre in kmeans2(members, starts, 4, minit="matrix")[0]
            ]
    owners, centres = map(np.array, zip(*prototypes, strict=True))
    centres /= np.linalg.norm(centres, axis=1, keepdims=True) + 1e-9
    held_out = 1 - np.where(folds[:, None] != owners, units @ centres.T, -1).max(axis=1)
    return replace(
        novelty, prototypes=centres, threshold=float(np.quantile(held_out, 1 - _FALSE_NOVELTY))
    )
