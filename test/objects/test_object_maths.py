import cv2
import numpy as np
import pytest
from scipy.stats import multivariate_t

from bayes_color.objects import KnownObject, ObjectDatabase, Patch
from bayes_color.objects.acquisition.modes import seek_modes
from bayes_color.objects.attention.chroma_table import (
    CELLS,
    build_table,
    cell_of,
    look_up,
    patch_density,
)
from bayes_color.objects.colour import likelihood
from bayes_color.objects.colour.chroma import centred, chromaticity
from bayes_color.objects.colour.look_alikes import look_alikes
from bayes_color.objects.colour.palette import build_palette
from bayes_color.objects.illumination.prediction import light_gains, predict_colours

CENTRES = (np.moveaxis(np.mgrid[:CELLS, :CELLS][::-1], 0, -1).reshape(-1, 2) + 0.5) / CELLS


def test_mode_seeking_finds_each_peak_and_its_basin():
    y, x = np.mgrid[:60, :60]
    peaks = [(15, 15, 1.0), (15, 40, 0.6), (45, 30, 0.3)]
    bumps = [height * np.exp(-((y - v) ** 2 + (x - u) ** 2) / 50) for v, u, height in peaks]
    basins, parents, saddles = seek_modes(sum(bumps))
    assert len(parents) == 4
    for mode, bump in enumerate(bumps, start=1):
        assert (basins[bump > 0.3 * bump.max()] == mode).all()
    assert parents[2] == 1
    assert saddles[2] == pytest.approx(sum(bumps)[15, 15:40].min() / 0.6, rel=0.1)


def test_a_single_vertex_becomes_its_noise():
    noise = np.array([[9e-4, -4e-4], [-4e-4, 4e-4]])
    density = patch_density(np.array([[0.4, 0.3]]), noise).ravel()
    assert density @ CENTRES == pytest.approx((0.4, 0.3), abs=1 / CELLS)
    assert np.cov(CENTRES.T, aweights=density) == pytest.approx(noise, rel=0.05)


def test_a_polygon_is_uniform_over_the_convex_hull():
    vertices = np.array([[0.2, 0.2], [0.6, 0.2], [0.3, 0.3], [0.2, 0.6]])
    density = patch_density(vertices, 1e-5 * np.eye(2)).ravel()
    hull = cv2.convexHull(vertices.astype(np.float32))
    depth = np.array([cv2.pointPolygonTest(hull, point, True) for point in CENTRES.tolist()])
    assert density[depth > 0.03] == pytest.approx(1 / (0.08 * CELLS**2), rel=0.15)
    assert density[depth < -0.03].sum() < 1e-4


def test_every_mixture_of_the_lights_is_in_the_table(database):
    palette = build_palette(database)
    mixtures = np.random.default_rng(0).dirichlet([0.3] * len(palette.lights), 40)
    for row in np.flatnonzero(palette.priors[: palette.object_rows]):
        table = build_table(palette, np.arange(palette.object_rows) == row)
        assert table[cell_of(chromaticity(mixtures @ palette.colours[row]))].min() > 0
        assert table.max() <= 1 and (table > 0).mean() < 0.5


def test_the_look_up_finds_each_pixels_cell():
    rng = np.random.default_rng(0)
    salience = rng.random(CELLS**2, np.float32)
    mean = rng.random((50, 70, 3), np.float32)
    assert (look_up(salience, mean) == salience[cell_of(chromaticity(mean))]).mean() > 0.998


def test_the_likelihood_is_students_t():
    seen, expected = np.random.default_rng(0).normal(0, 0.3, (2, 4, 3))
    noise, variances = np.random.default_rng(1).uniform(0.001, 0.1, (2, 4, 3))
    densities = likelihood.patch_likelihoods(seen, noise, expected, variances)
    for (i, j), density in np.ndenumerate(densities):
        reference = multivariate_t(
            expected[j], np.diag(noise[i] + variances[j]), likelihood.FREEDOM
        )
        assert density == pytest.approx(reference.pdf(seen[i]), rel=1e-4)


def test_the_lights_colours_are_recovered(studio, database):
    gains = light_gains(database)
    for light, colour in studio.lights.items():
        change = centred(gains[light] - gains["noon"])
        assert change == pytest.approx(centred(np.log(colour)), abs=0.03)


def test_a_colour_moves_by_the_gains_from_the_nearest_light_that_it_was_taught_under():
    gains, red = np.array([[0, 0, 0], [0.3, 0, -0.5], [0.4, 0, -0.6]]), np.log([0.6, 0.06, 0.05])
    taught = np.array([[red, red + 0.2, [np.nan] * 3]])
    expected = [red, red + 0.2, red + 0.2 + gains[2] - gains[1]]
    assert predict_colours(taught, gains)[0] == pytest.approx(np.array(expected))


def test_look_alikes_are_named_with_their_lights(database):
    def known(name, under_sodium):
        vertices = {"day": (0.6, 0.2, 1), "sodium": under_sodium}
        return KnownObject(name=name, patches=[Patch(vertices=vertices)])

    objects = [known("a", (0.6, 0.3, 1)), known("b", (0.3, 0.6, 1)), known("c", (0.6, 0.3, 1))]
    alike = look_alikes(ObjectDatabase(illuminants=("day", "sodium"), objects=objects))
    assert alike == [("a", "b", ("day",)), ("a", "c", ("day", "sodium")), ("b", "c", ("day",))]
    assert look_alikes(database) == []
