"""Fills the report's template."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from bayes_color.evaluation.campaign import Evaluation
from bayes_color.evaluation.free_space import SHARES
from bayes_color.evaluation.gallery import RIGHT_COLOUR, WRONG_COLOUR
from bayes_color.evaluation.report.charts import (
    MODEL_COLOURS,
    OBJECT_COLOURS,
    draw_curves,
    draw_timeline,
)

_NONE = "-"
_CAUSE_TITLES = {
    "rejected": "Rejected",
    "wrong_name": "Wrong name",
    "bad_box": "Bad box",
    "not_attended": "Attention never got there",
    "blind": "Blind frame",
    "duplicate": "Duplicate",
    "background": "Nothing labelled there",
}


def render_page(evaluation: Evaluation, models: Sequence[dict], settings: dict[str, Any]) -> str:
    """One HTML page with its pictures inside, and no script."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.ChainableUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": percent,
        "tenths": lambda value: _number(value, "{:.1f}"),
        "whole": lambda value: _number(value, "{:,}"),
        "clock": _clock,
        "base64": lambda data: base64.b64encode(data).decode(),
        "rgb": lambda colour: "#{:02x}{:02x}{:02x}".format(*colour),
        "timeline": draw_timeline,
        "curves": draw_curves,
    }
    environment.globals |= {
        "models": models,
        "palettes": evaluation.palettes,
        "model_colours": MODEL_COLOURS,
        "object_colours": OBJECT_COLOURS,
        "free_space_titles": SHARES,
        "cause_titles": _CAUSE_TITLES,
        "right_colour": RIGHT_COLOUR,
        "wrong_colour": WRONG_COLOUR,
    }
    return environment.get_template("page.html").render(**vars(evaluation), **settings)


def percent(share: Any) -> str:
    """A share for a reader, with a second decimal if it is small."""
    is_small = isinstance(share, float) and 0 < share < 0.00995
    return _number(share, "{:.2%}" if is_small else "{:.1%}")


def _number(value: Any, layout: str) -> str:
    return layout.format(value) if isinstance(value, int | float) else _NONE


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(10 * seconds), 600)
    return f"{minutes // 60}:{minutes % 60:02d}:{tenths / 10:04.1f}"
