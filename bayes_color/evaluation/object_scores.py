"""Detection measures of known objects, summed over frames in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from bayes_color.boxes import IGNORED
from bayes_color.evaluation.detections import Matches, Pairing
from bayes_color.evaluation.mistakes import CAUSES, find_mistakes
from bayes_color.evaluation.ranking import (
    Ranking,
    average_precision,
    level_of,
    precision_recall_curve,
)


def rates(matches: Matches, labels: Iterable[int]) -> dict[str, Any]:
    """The counts of some labels together, with their precision and recall."""
    counts = dict.fromkeys(("right", "false", "found", "missed"), 0)
    for label in labels:
        counts = {kind: count + matches[label, kind] for kind, count in counts.items()}
    right, false, found, missed = counts.values()
    return {
        "precision": right / (right + false) if right + false else None,
        "recall": found / (found + missed) if found + missed else None,
        **counts,
    }


class ObjectScores:
    """Precision, recall, F1 and AP for the objects with these `names`, by object and pooled."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._matches = Matches()
        self._causes = Counter[tuple[str, str]]()
        self._rankings = defaultdict[int, Ranking](Counter)

    def add(self, pairing: Pairing) -> dict[str, int]:
        """Count one frame. Returns how many objects it has ``found``, ``missed`` and ``false``."""
        matches = pairing.counts()
        self._matches.update(matches)
        self._causes.update((m.kind, m.cause) for m in find_mistakes(pairing, self._names))
        for candidate, match in zip(pairing.candidates, pairing.matches.tolist(), strict=True):
            if match != IGNORED:
                self._rankings[candidate.label][level_of(candidate.probability), match >= 0] += 1
        counts = rates(matches, {label for label, _ in matches})
        return {kind: counts[kind] for kind in ("found", "missed", "false")}

    def merge(self, other: "ObjectScores") -> None:
        """Add another recording's sums."""
        self._matches.update(other._matches)
        self._causes.update(other._causes)
        for label, ranking in other._rankings.items():
            self._rankings[label].update(ranking)

    def summary(self, with_curves: bool = False) -> dict[str, Any]:
        """``objects`` and ``by_object``, as ``metrics.json`` holds them under ``detection``."""
        labels = dict(enumerate(self._names, 1))
        each = {name: self._measures([label], with_curves) for label, name in labels.items()}
        by_object = {name: measures for name, measures in each.items() if measures}
        pooled = self._measures(list(labels), with_curves)
        if pooled:
            aps = [measures["ap"] for measures in by_object.values() if measures["ap"] is not None]
            pooled["mean_ap"] = sum(aps) / len(aps) if aps else None
            pooled["causes"] = {
                kind: {cause: self._causes[kind, cause] for cause in causes}
                for kind, causes in CAUSES.items()
            }
        return {"objects": pooled, "by_object": by_object}

    def _measures(self, labels: list[int], with_curve: bool) -> dict[str, Any] | None:
        measures = rates(self._matches, labels)
        measures["left_out"] = sum(self._matches[label, "left_out"] for label in labels)
        if not any(measures.values()):
            return None
        ranking = Ranking()
        for label in labels:
            ranking.update(self._rankings.get(label, {}))
        labelled = measures["found"] + measures["missed"]
        total = labelled + measures["right"] + measures["false"]
        measures["f1"] = 2 * measures["found"] / total if total else None
        measures["ap"] = average_precision(ranking, labelled)
        if with_curve:
            measures["curve"] = precision_recall_curve(ranking, labelled)
        return measures
