import numpy as np

from bayes_color.labels import UNLABELLED, LabelledFrame
from bayes_color.materials import classify
from bayes_color.materials.features import brightness, extract_features
from bayes_color.materials.training import train
from bayes_color.materials.training.frames import TrainingFrame
from bayes_color.materials.training.site import learn_site
from bayes_color.progress import silent
from bayes_color.radiance import Radiance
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


def test_a_hedge_that_overhangs_a_path_in_a_few_frames_stays_out_of_the_map():
    rng, frames = np.random.default_rng(0), []
    for number in range(6):
        light = np.full((160, 200, 3), (0.04, 0.1, 0.02))
        light[:, 94:110] = 0.3
        if number < 2:
            light[60:100, 94:104] = light[0, 0]
        light *= rng.normal(1, 0.01, light.shape)
        cells = extract_features(Radiance(light, (0.01 * light) ** 2), 2)
        frames.append(TrainingFrame(str(number), cells, np.full((80, 100), UNLABELLED, np.uint8)))
    level = brightness(learn_site(frames, silent).colour)
    assert np.abs(level[34:46, 48:51] - level[10, 50]).max() < 0.1
    assert frames[0].changed[34:46, 48:51].all()
