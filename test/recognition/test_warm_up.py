"""After a warm-up, no frame waits for a kernel to be compiled or loaded."""

import pickle
import subprocess
import sys

import numpy as np
import pytest

from bayes_color.sim.recording import take_bracket

# In a process of its own, since other tests have loaded the kernels in this one.
FRAMES_AFTER_WARM_UP = """
import gc, pickle, sys
from numba.core.dispatcher import Dispatcher
from bayes_color import hdr
from bayes_color.io.models import load_recognizer
from bayes_color.radiance import Radiance
from bayes_color.recognition import Stream

def loaded():
    kernels = (k for k in gc.get_objects() if isinstance(k, Dispatcher))
    kernels = (k for k in kernels if k.py_func.__module__.startswith("bayes_color"))
    return {(k.__name__, types) for k in kernels for types in k.signatures}

recognizer = load_recognizer(*sys.argv[1:])
recognizer.warm_up()
hdr.warm_up()
before, stream, camera = loaded(), Stream(recognizer), recognizer.camera
assert before
photos, brackets = pickle.load(sys.stdin.buffer)
photos.append(photos[0].copy())
photos[-1].flags.writeable = False
frames = [*map(camera.linearize, photos), *(hdr.fuse(bracket, camera) for bracket in brackets)]
mean, variance = frames[0].mean.copy(), frames[0].variance.copy()
mean.flags.writeable = variance.flags.writeable = False
frames.append(Radiance(mean, variance))
for minute, frame in enumerate(frames):
    stream.recognize(frame, 60.0 * minute)
    recognizer.where("red_barrel", frame)
print(*loaded() - before, sep="\\n", end="")
"""


@pytest.mark.slow
def test_no_kind_of_frame_needs_another_kernel(taught_site):
    view, photo = taught_site.photo(9.0)
    photos = [photo, taught_site.photo(15.0)[1], photo * np.uint16(257), photo[::-1, :, ::-1]]
    photos += [photo.repeat(2, axis=0).repeat(2, axis=1), photo[:50, :70], photo]
    steady, shaken = (
        take_bracket(view.irradiance, taught_site.sensor, np.random.default_rng(0))
        for _ in range(2)
    )
    shaken.frames[7][:] = np.roll(shaken.frames[7], 5, axis=1)
    run = subprocess.run(
        [sys.executable, "-c", FRAMES_AFTER_WARM_UP, *taught_site.files.values()],
        input=pickle.dumps((photos, [steady, shaken])),
        cwd=taught_site.files["scene"].parent,
        capture_output=True,
    )
    assert run.returncode == 0, run.stderr.decode()
    assert not run.stdout, run.stdout.decode()
