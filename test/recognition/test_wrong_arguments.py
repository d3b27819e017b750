from dataclasses import replace

import numpy as np
import pytest

from bayes_color.errors import InputError
from bayes_color.materials import classify
from bayes_color.objects import ObjectFinder
from bayes_color.recognition import Recognizer, Stream


def test_every_call_refuses_a_photo_in_place_of_radiance(taught_site):
    recognizer = Recognizer(taught_site.scene, taught_site.objects)
    for call in (
        recognizer.recognize,
        lambda photo: recognizer.where(recognizer.names.objects[0], photo),
        lambda photo: Stream(recognizer).recognize(photo, 0.0),
        lambda photo: classify(taught_site.scene, photo),
        ObjectFinder(taught_site.objects).find,
    ):
        with pytest.raises(InputError, match="linearize"):
            call(np.zeros((48, 64, 3), np.uint8))


def test_where_refuses_radiance_from_another_camera(taught_site):
    recognizer = Recognizer(objects=taught_site.objects)
    radiance = recognizer.camera.linearize(np.zeros((48, 64, 3), np.uint8))
    with pytest.raises(InputError, match="camera model other"):
        recognizer.where(recognizer.names.objects[0], replace(radiance, camera_id="other"))


def test_a_recognizer_refuses_a_file_name_or_swapped_models(taught_site):
    for wrong in ("scene.npz", taught_site.objects):
        with pytest.raises(InputError, match="load_scene"):
            Recognizer(wrong)
