"""The colours that suit a class, from the words in its name."""

import re

Colour = tuple[int, int, int]

# Each group lists its shades, best first. Later ones serve when a class already has a like one.
_GREENS = "#46c83c #14783c #b4e650 #78dca0 #6e8c1e"
_BLUES = "#1e5ae6 #28a0c8 #142882 #8cd2ff"
_GREYS = "#a5a5b4 #6e78aa #e1dcd2 #2d2d37"
_BROWNS = "#965a28 #d2a064 #5a3214"
_REDS = "#dc3228 #8c1e1e #ff8c78"
_YELLOWS = "#fadc28 #b4960a #fff5a0"
_WHITES = "#ffffff #c8f0f0 #fff0be"
_ORANGES = "#ff8c1e #c85a0a #ffc382"
_COLOUR_WORDS = {
    "green": _GREENS,
    "blue": _BLUES,
    "grey gray silver": _GREYS,
    "brown": _BROWNS,
    "red": _REDS,
    "yellow gold": _YELLOWS,
    "white": _WHITES,
    "orange": _ORANGES,
    "black": "#141414 #28284b",
    "purple violet magenta": "#783cb4 #b496f0 #461e6e",
    "pink": "#ffaac8 #e66e8c",
    "cyan teal turquoise": "#32d2d2 #0a8282",
    "beige tan": "#e6cd96 #b48c5a",
}
_MATERIAL_WORDS = {
    "grass grassland lawn turf meadow pasture field vegetation plant crop leaf leaves": _GREENS,
    "tree forest wood woodland foliage canopy bush shrub hedge": f"#14783c {_GREENS}",
    "weed moss reed algae": f"#b4e650 {_GREENS}",
    "water sea ocean lake river pond pool canal stream puddle": _BLUES,
    "sky skies": f"#8cd2ff {_BLUES}",
    "road roadway street highway lane asphalt tarmac pavement paving paved": _GREYS,
    "sidewalk footpath kerb curb concrete cement floor metal": f"#e1dcd2 {_GREYS}",
    "gravel rock stone pebble cobble cobblestone scree": f"#b4aa8c {_GREYS}",
    "trail path track": f"#d2a064 {_BROWNS}",
    "dirt soil earth ground mud mulch bark trunk log timber wooden": _BROWNS,
    "sand beach dune desert straw hay": f"#f0d78c {_YELLOWS}",
    "snow ice frost glacier cloud marking paint": _WHITES,
    "brick roof building house wall": f"#b4503c {_REDS}",
    "rust clay": f"#c85a0a {_ORANGES}",
}
_NEGATIONS = {"no", "non", "not", "off"}


def fitting_shades(name: str) -> list[Colour]:
    """The RGB shades that suit a class name, best first; none if it has no known word.

    A colour word comes before a material. Of several, the last counts, as in "tree trunk".
    """
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if _NEGATIONS.intersection(words):
        return []
    for table in (_COLOUR_WORDS, _MATERIAL_WORDS):
        for word in reversed(words):
            forms = {word, *(word.removesuffix(ending) for ending in ("s", "es", "y"))}
            for group, shades in table.items():
                if forms.intersection(group.split()):
                    return [_rgb(shade) for shade in shades.split()]
    return []


def _rgb(code: str) -> Colour:
    red, green, blue = bytes.fromhex(code[1:])
    return red, green, blue
