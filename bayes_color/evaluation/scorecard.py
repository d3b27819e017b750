"""One model's sums over any number of frames. They add up, so recordings can be pooled."""

from collections import Counter
from typing import Any

import cv2
import numpy as np

from bayes_color.evaluation.detections import Matches, Pairing, match_unknown_regions
from bayes_color.evaluation.free_space import Tally, shares
from bayes_color.evaluation.measures import Confusion
from bayes_color.evaluation.object_scores import ObjectScores, rates
from bayes_color.evaluation.truth import Labels
from bayes_color.labels import CAST_SHADOW, LIT, UNKNOWN, UNLABELLED, lit_or_shadow
from bayes_color.recognition import ClassNames, Result, Validity

Row = dict[str, Any]
"""What is known of one frame. A measure that it has no labels for is left out."""

ERRORS = ("error", "unknown_error", "shadow_error", "object_error")
_MEANS = ("confidence", "shadow_share", "disagreement")


def given_labels(result: Result, kind: str, names: ClassNames) -> np.ndarray:
    """A result's label image, as a data set's labels of that kind would be."""
    ids = getattr(result, kind)
    return lit_or_shadow(ids, names.lights) if kind == "lights" else ids


class Scorecard:
    """Counts frames, with or without labels, in constant memory."""

    def __init__(self, names: ClassNames, no_unknown: bool) -> None:
        self.names, self._no_unknown = names, no_unknown
        self._confusions: dict[str, Confusion] = {}
        self._objects, self._unknown_regions = ObjectScores(names.objects), Matches()
        self._sums: Counter[Any] = Counter()
        self._counts: Counter[str] = Counter()
        self._validities, self._detections = Counter[str](), Counter[str]()
        self._milliseconds, self._ground = Counter[float](), Tally()

    def add(
        self, result: Result, truth: Labels, objects: Pairing | None = None, **measured: float
    ) -> Row:
        """Count one frame, with its `milliseconds` and perhaps its `disagreement`.

        Pixels are scored against `truth`, and known objects by their pairing, `objects`.
        """
        row: Row = {"validity": str(result.validity), **measured}
        self._validities[row["validity"]] += 1
        # Three digits keep the number of distinct times bounded.
        self._milliseconds[float(f"{row['milliseconds']:.3g}")] += 1
        if result.validity is Validity.OK:
            row |= self._describe(result)
        if truth or objects:
            self._counts["scored"] += 1
            row |= self._score(result, truth)
        if objects:
            row |= self._objects.add(objects)
        means = {key: row[key] for key in _MEANS if key in row}
        self._sums.update(means)
        self._counts.update(means.keys())
        return row

    def add_ground(self, tally: Tally) -> Row:
        """Count one frame's free space."""
        self._ground.update(tally)
        return {"free_space": shares(tally)}

    def merge(self, other: "Scorecard") -> None:
        """Add another recording's sums."""
        self._pool(other._confusions)
        self._objects.merge(other._objects)
        for name, counter in vars(self).items():
            if isinstance(counter, Counter):
                counter.update(getattr(other, name))

    def summary(self, with_curves: bool = False) -> dict[str, Any]:
        """The measures, as ``metrics.json`` holds them. Those that are undefined are None."""
        means = {key: _ratio(self._sums[key], self._counts[key]) for key in _MEANS}
        materials = ("unknown", *self.names.materials) if self.names.materials else ()
        sighted = self._validities["ok"]
        lights = {LIT: "lit", CAST_SHADOW: "shadow"}
        return {
            "frames": self._validities.total(),
            "scored_frames": self._counts["scored"],
            **dict.fromkeys(("mean_iou", *ERRORS)),
            **self._measures(self._confusions),
            "materials": self._classes("materials", dict(enumerate(self.names.materials, 1))),
            "lights": self._classes("lights", lights),
            "objects": self._classes("objects", dict(enumerate(self.names.objects, 1))),
            "detection": self._detection(with_curves),
            "free_space": shares(self._ground) or None,
            "class_shares": {n: _ratio(self._sums[i], sighted) for i, n in enumerate(materials)},
            **means,
            "detections": dict(sorted(self._detections.items())),
            "blind_frames": {why: n for why, n in sorted(self._validities.items()) if why != "ok"},
            "milliseconds": self._percentiles(),
        }

    def _describe(self, result: Result) -> Row:
        self._detections.update(detection.name for detection in result.detections)
        row: Row = {"confidence": cv2.mean(result.confidence)[0] / 255}
        if self.names.materials:
            areas = _shares(result.materials)[: 1 + len(self.names.materials)]
            self._sums.update(dict(enumerate(areas)))
            row["unknown_share"] = areas[UNKNOWN]
            row["shadow_share"] = _shares(given_labels(result, "lights", self.names))[CAST_SHADOW]
        return row

    def _score(self, result: Result, truth: Labels) -> Row:
        confusions = {kind: Confusion() for kind in truth}
        for kind, confusion in confusions.items():
            confusion.add(truth[kind], given_labels(result, kind, self.names))
        self._pool(confusions)
        if "materials" in truth and not self._no_unknown:
            self._unknown_regions += match_unknown_regions(truth["materials"], result)
        return self._measures(confusions)

    def _pool(self, confusions: dict[str, Confusion]) -> None:
        for kind, confusion in confusions.items():
            self._confusions.setdefault(kind, Confusion()).counts += confusion.counts

    def _measures(self, confusions: dict[str, Confusion]) -> Row:
        keys = {"materials": "error", "lights": "shadow_error", "objects": "object_error"}
        row = {keys[kind]: c.error() for kind, c in confusions.items() if c.class_errors()}
        materials = confusions.get("materials")
        # With known labels forced, it would not be the figure that a robot gets.
        if materials and materials.counts.any() and not self._no_unknown:
            row["mean_iou"] = materials.mean_iou()
        if materials and materials.has_unknown() and not self._no_unknown:
            row["unknown_error"] = materials.unknown_error()
        return row

    def _classes(self, kind: str, names: dict[int, str]) -> dict[str, Any] | None:
        confusion = self._confusions.get(kind)
        if confusion is None or not confusion.counts.any():
            return None
        counts, errors = confusion.counts, confusion.class_errors()
        classes = {
            names[label]: {
                "pixels": int(counts[label].sum()),
                "error": error,
                "precision": _ratio(counts[label, label], counts[:, label].sum()),
                "iou": confusion.iou(label),
            }
            for label, error in errors.items()
        }
        axis = names if kind == "lights" else {**names, UNKNOWN: "unknown"}
        rows = [label for label in axis if counts[label].any()]
        columns = {**axis, UNLABELLED: "cannot tell"}
        summary = {
            "accuracy": _ratio(counts.trace(), counts.sum()),
            "mean_iou": _ratio(sum(map(confusion.iou, errors)), len(errors)),
            "classes": classes,
            "confusion": {
                "true": [axis[label] for label in rows],
                "given": list(columns.values()),
                "pixels": counts[np.ix_(rows, list(columns))].tolist(),
            },
        }
        if kind != "lights":
            summary["unknown_iou"] = confusion.iou(UNKNOWN) if UNKNOWN in rows else None
            summary["unknown_missed"] = confusion.unknown_missed() if UNKNOWN in rows else None
            summary["known_flagged"] = confusion.known_flagged() if errors else None
        return summary

    def _detection(self, with_curves: bool) -> dict[str, Any]:
        regions = rates(self._unknown_regions, [UNKNOWN]) if self._unknown_regions else None
        return {**self._objects.summary(with_curves), "unknown_regions": regions}

    def _percentiles(self) -> dict[str, float | None]:
        times = sorted(self._milliseconds)
        ranks = np.cumsum([self._milliseconds[time] for time in times])
        return {
            name: times[np.searchsorted(ranks, share * ranks[-1])] if times else None
            for name, share in (("median", 0.5), ("p95", 0.95), ("max", 1))
        }


def _shares(ids: np.ndarray) -> list[float]:
    counts = cv2.calcHist([ids], [0], None, [256], [0, 256]).ravel()
    return (counts.astype(float) / ids.size).tolist()


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
