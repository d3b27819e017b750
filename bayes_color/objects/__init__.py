"""Known coloured objects under any mixture of known lights (Matas, Marik and Kittler, 1994)."""

from bayes_color.objects.database import KnownObject, ObjectDatabase, Patch
from bayes_color.objects.finder import ObjectFinder
from bayes_color.objects.search import Detection, FoundObjects, Search

__all__ = [
    "Detection",
    "FoundObjects",
    "KnownObject",
    "ObjectDatabase",
    "ObjectFinder",
    "Patch",
    "Search",
]
