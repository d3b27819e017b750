import numpy as np

from bayes_color.labels import LabelledFrame
from bayes_color.materials import classify
from bayes_color.materials.training import train
from bayes_color.sim.sensor import Sensor
from bayes_color.sim.site import Site


def test_a_car_that_is_there_more_often_than_not_stays_out_of_the_map():
    site, sensor, rng = Site((120, 160)), Sensor(), np.random.default_rng(0)
    camera, bay = sensor.camera_model(), np.s_[36:52, 39:46]

    def shot(hour, is_taken):
        light = site.render(hour, overcast=True, cars=False, objects=False).irradiance
        light[bay] *= (0.2, 0.25, 0.4) if is_taken else 1
        return camera.linearize(sensor.expose(light, 0.15 / np.median(light), rng=rng))

    patches = site.training_patches()
    frames = [LabelledFrame(str(n), shot(8 + n, n % 3 > 0), patches) for n in range(9)]
    scene, _ = train(frames, site.materials, camera)
    assert not classify(scene, shot(12.5, False)).changed.any()
    assert classify(scene, shot(12.5, True)).changed[bay].mean() > 0.8
