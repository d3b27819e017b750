"""Files of each format version, as users hold them. Every later release must open them whole.

Never write these again: add a folder for a new version. They were made from the simulated site.
"""

from pathlib import Path

import numpy as np
import pytest

from bayes_color import io
from bayes_color.evaluation.measures import Confusion
from bayes_color.io.recordings import find_recordings
from bayes_color.playback import replay
from bayes_color.recognition import Recognizer

VERSION_1 = Path(__file__).parent / "stored" / "version_1"
# Recorded radiance names its camera model by this id, so it must not change either.
CAMERA_ID = "4c569b98f435"


# The first is as release 0.1.0's `acquire` wrote it, and the second has no first or last comment.
@pytest.fixture(scope="module", params=["objects_as_written.yaml", "objects.yaml"])
def recognizer(request):
    scene, objects = VERSION_1 / "scene.npz", VERSION_1 / request.param
    return Recognizer(io.load_scene(scene), io.load_objects(objects))


def test_the_camera_model_keeps_its_id(recognizer):
    assert io.load_camera(VERSION_1 / "camera.yaml").id == recognizer.camera.id == CAMERA_ID


def test_the_models_still_label_a_recorded_bracket(recognizer):
    (recording,) = find_recordings([VERSION_1 / "bag"])
    recording.open()
    ((outcome,),) = replay(recording, [recognizer])
    truth, confusion = io.read_labels(VERSION_1 / "materials.png"), Confusion()
    confusion.add(truth, outcome.result.materials)
    assert confusion.error() < 0.1
    assert outcome.result.scene_labels.changed is not None
    assert set(np.unique(outcome.result.objects)) == {0, 1, 2, 3, 4}
