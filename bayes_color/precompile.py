"""Fills Numba's cache, by running each stage once on a tiny simulated site.

`python -m bayes_color.precompile [PART ...]`
"""

import multiprocessing
import signal
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np

from bayes_color import ground, hdr
from bayes_color._native.threads import thread_count
from bayes_color.appearance.normalisation import frame_input
from bayes_color.draw import tone_map
from bayes_color.labels import LabelledFrame
from bayes_color.materials.training import train
from bayes_color.objects.acquisition import acquire
from bayes_color.objects.acquisition.instances import instances_of
from bayes_color.recognition import Recognizer
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site

_SHAPE, _SENSOR = (120, 160), Sensor()


def _frames(kind: str, hours: Iterable[float]) -> list[LabelledFrame]:
    site, rng = Site(_SHAPE), np.random.default_rng(0)
    views, camera = [site.render(hour) for hour in hours], _SENSOR.camera_model()
    photos = (_SENSOR.expose(v.irradiance, 0.15 / np.median(v.irradiance), rng=rng) for v in views)
    return [
        LabelledFrame(str(index), camera.linearize(photo), getattr(view, kind))
        for index, (view, photo) in enumerate(zip(views, photos, strict=True))
    ]


def _objects() -> None:
    (masked,), names = _frames("objects", [12]), Site(_SHAPE).objects
    boxed = replace(masked, boxes=instances_of(masked, len(names)))
    for frame in (masked, boxed):
        Recognizer(objects=acquire([frame], names, _SENSOR.camera_model(), "none")[0]).warm_up()


def _materials() -> None:
    lessons = _frames("materials", range(7, 18))
    scene, _ = train(lessons, Site(_SHAPE).materials, _SENSOR.camera_model(), backbone="none")
    Recognizer(scene).warm_up()
    frame_input(lessons[0].radiance.mean)


# The slowest come first.
_PARTS = {
    "objects": _objects,
    "materials": _materials,
    "hdr": hdr.warm_up,
    "ground": ground.warm_up,
    "views": tone_map.warm_up,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - _PARTS.keys():
        sys.exit(f"no part is called {min(unknown)!r}; there are {', '.join(_PARTS)}")
    # Ctrl-C ends this process and its workers at once, with no traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context, quiet = multiprocessing.get_context("spawn"), (signal.SIGINT, signal.SIG_DFL)
    with ProcessPoolExecutor(thread_count(), context, signal.signal, quiet) as pool:
        for job in [pool.submit(_PARTS[name]) for name in sys.argv[1:] or _PARTS]:
            job.result()
