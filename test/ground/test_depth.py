"""Simulated depth of uneven ground, all of which is labelled as sure road."""

import numpy as np
import pytest
from terrain import render_depth

from bayes_color.errors import InputError
from bayes_color.ground import DepthProjection, GroundProjection, Lens, Pose, find_free_space

LENS, POSE = Lens.pinhole((180, 240), 200), Pose.fixed(0.8, 22, 3)
LEVEL, ROAD = GroundProjection(LENS, POSE), np.ones(LENS.shape, np.uint8)


def box(x, y, top=0.4):
    return top * ((x > 2) & (x < 2.4) & (abs(y) < 0.25))


def look(height_at, labels=ROAD, spoil=lambda depth: depth):
    view = render_depth(LENS, POSE, height_at)
    # As a stereo camera's, the error grows with the square of the depth: 2% at 4 m.
    noise = 0.005 * view.depth**2 * np.random.default_rng(0).standard_normal(LENS.shape)
    projection = DepthProjection(LEVEL, spoil(view.depth + noise))
    space = find_free_space(projection, labels, 255 * ROAD, [1])
    return view, projection, space, POSE.to_ground(space.obstacles), POSE.to_ground(space.free)


@pytest.mark.parametrize(("start", "degrees"), [(2, 0), (2, 10), (2, -8), (0.3, 10), (0.3, -8)])
def test_a_slope_is_free_and_lies_where_it_is(start, degrees):
    def ramp(x, y):
        return np.tan(np.radians(degrees)) * np.maximum(x - start, 0)

    *_, marks, free = look(ramp)
    assert len(marks) == 0 and free[:, 0].max() > 4
    assert np.abs(free[:, 2] - ramp(*free[:, :2].T)).max() < 0.04


@pytest.mark.parametrize("step", [0.1, -0.1, 0.6, -1.5])
@pytest.mark.parametrize("edge", [1.4, 2.8])
def test_a_kerb_or_a_drop_of_the_roads_colour_is_marked_and_never_free(step, edge):
    view, _, space, marks, free = look(lambda x, y: step * (x > edge))
    assert marks[:, 0].min() == pytest.approx(edge, abs=0.1)
    assert free[:, 0].max() == pytest.approx(edge, abs=0.1)
    assert not space.placed[abs(view.points[..., 2]) > 0.09].any()


def test_a_slope_that_is_too_steep_is_marked():
    *_, marks, free = look(lambda x, y: 0.6 * np.maximum(x - 2, 0))
    assert 2 < marks[:, 0].min() < 2.4 and free[:, 0].max() < 2.4


def test_a_box_on_a_slope_marks_only_itself():
    *_, marks, _ = look(lambda x, y: box(x, y) + 0.12 * np.maximum(x - 1, 0))
    assert marks[:, 0].min() == pytest.approx(2, abs=0.06)
    assert marks[:, 0].max() < 2.5 and np.abs(marks[:, 1]).max() < 0.35


@pytest.mark.parametrize("hole", [0, np.nan, np.inf, -np.inf])
def test_a_hole_is_not_free_and_marks_only_by_its_label(hole):
    def spoil(depth):
        depth[80:110, 100:140] = depth[150, 30] = hole
        return depth

    _, _, space, marks, _ = look(lambda x, y: 0 * x, spoil=spoil)
    assert len(marks) == 0 and not space.reached[:108, 110:130].any()
    assert space.reached[140:160, 25:35].all()
    labels = ROAD.copy()
    labels[80:110, 100:140] = 0
    marks = look(lambda x, y: 0 * x, labels, spoil)[3]
    assert marks[:, 0].min() == pytest.approx(POSE.to_ground(LEVEL.points[109, 120])[0], abs=0.1)


def test_an_object_gets_its_position_even_off_the_ground():
    view, projection, *_ = look(lambda x, y: box(x, y, 0.7))
    rows, columns = np.nonzero((view.points[..., 2] > 0.3) & (view.points[..., 0] < 2.01))
    point, distance = projection.foot((columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)))
    assert POSE.to_ground(point) == pytest.approx([2, 0, 0.3], abs=0.06)
    assert distance == pytest.approx(2, abs=0.05)


def test_depth_may_be_smaller_than_the_image_but_not_of_another_shape():
    marks = look(box, spoil=lambda depth: depth[::2, ::2])[3]
    assert marks[:, 0].min() == pytest.approx(2, abs=0.06)
    with pytest.raises(InputError, match="aligned"):
        look(box, spoil=lambda depth: depth[:, :180])
