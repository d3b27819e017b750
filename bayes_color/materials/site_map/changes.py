"""Regions that differ from the site map.

A shadow can look like a grey thing in any one cell, so a region must hold a core of strong
evidence, and then grows over the ambiguous cells around it.
"""

import cv2
import numpy as np

from bayes_color.materials.site_map.change_odds import pooled

# Hysteresis thresholds on the pooled log odds: to start a region, to join it, and to join its rim.
_CORE_ODDS, _BODY_ODDS, _RIM_ODDS = 5, 1.5, -0.5
# Below this, the light explains a cell so well that it cannot be in a rim.
_EXPLAINED_ODDS = -2
# How far a rim may reach from its core, and the gaps that are closed, such as a windscreen.
_RIM = np.ones((25, 25), np.uint8)
_GAP = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


def changed_regions(colour: np.ndarray, structure: np.ndarray) -> np.ndarray:
    """From (h, w) log odds, the probability of a change: over a half exactly in the regions."""
    odds = colour + structure
    wide = pooled(odds, 5)
    core = wide > _CORE_ODDS
    changed = 0.5 / (1 + np.exp(_CORE_ODDS - wide))
    if not core.any():
        return changed
    near = pooled(odds, 3)
    # Edges reach a little beyond a thing, and its shadow has them too.
    is_ambiguous = (near > _RIM_ODDS) & (cv2.blur(colour, (3, 3)) > _EXPLAINED_ODDS)
    rim = cv2.dilate(core.view(np.uint8), _RIM) & is_ambiguous
    count, parts = cv2.connectedComponents(rim | (np.minimum(wide, colour) > _BODY_ODDS))
    has_core = np.bincount(parts[core], minlength=count) > 0
    has_core[0] = False
    inside = cv2.morphologyEx(has_core.view(np.uint8).take(parts), cv2.MORPH_CLOSE, _GAP).view(bool)
    changed[inside] = 1 - 0.45 / (1 + np.exp(np.minimum(near[inside], colour[inside])))
    return changed
