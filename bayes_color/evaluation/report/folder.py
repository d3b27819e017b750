"""The folder that `evaluate` writes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bayes_color.errors import InputError
from bayes_color.evaluation.campaign import Evaluation
from bayes_color.evaluation.report.page import render_page
from bayes_color.io.atomic import atomic_path

_HEADER = {"format": "bayes_color/metrics", "version": 1}


class ReportFolder:
    """Replaces an earlier report, and nothing else."""

    def __init__(self, root: Path) -> None:
        self.metrics, self.page = root / "metrics.json", root / "index.html"
        self.rows, self.label_next = root / "frames.jsonl", root / "label_next.txt"
        taken = [p for p in (self.metrics, self.page, self.rows, self.label_next) if p.exists()]
        is_ours = self.metrics in taken and b"bayes_color/metrics" in self.metrics.read_bytes()
        if taken and not is_ours:
            raise InputError(f"{taken[0]} is not from `evaluate`; choose another output folder")

    def write(self, evaluation: Evaluation, models: Sequence[dict], **settings: Any) -> None:
        """Write all but the rows. `models` names each model's files."""
        runs = [
            {
                "model": model,
                "pooled": evaluation.pooled[index],
                "recordings": [summaries[index] for summaries in evaluation.recordings],
            }
            for index, model in enumerate(models)
        ]
        shown = {kind: [e.name for e in best] for kind, best in evaluation.galleries[""].items()}
        metrics = {**_HEADER, **settings, "notes": evaluation.notes, **runs[0]}
        metrics |= {f"{kind}_frames": names for kind, names in shown.items()}
        metrics["compared"] = runs[1] if runs[1:] else None
        texts = {
            self.metrics: json.dumps(metrics, indent=1, allow_nan=False) + "\n",
            self.label_next: "".join(f"{name}\n" for name in shown["least_sure"]),
            self.page: render_page(evaluation, models, settings),
        }
        for path, text in texts.items():
            with atomic_path(path) as temporary:
                temporary.write_text(text, encoding="utf-8", errors="replace")
