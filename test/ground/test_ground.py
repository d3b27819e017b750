from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from bayes_color.errors import InputError
from bayes_color.ground import Agreement, GroundProjection, Lens, Pose, find_free_space
from bayes_color.ground.projection import is_body_frame

K = np.array([[525.0, 0, 319.5], [0, 525, 239.5], [0, 0, 1]])
LENS = Lens((480, 640), tuple(K.ravel()))
GRASS, ROAD = 1, 2
OPTICAL_IN_BODY = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def mounting(pitch, roll=0):
    """The optical frame's rotation in a robot's frame, by REP 103."""
    return Rotation.from_euler("xyz", [roll, pitch, 0], degrees=True) * OPTICAL_IN_BODY


def in_robot_frame(points, pitch, roll=0):
    return mounting(pitch, roll).apply(points) + np.array([0, 0, 1])


def picture_of(patches, pitch, roll=0):
    """Road with rectangles (label, near, far, right, left) on it, drawn by OpenCV's projection."""
    labels = np.full(LENS.shape, ROAD, np.uint8)
    for label, near, far, right, left in patches:
        corners = [(near, right, -1), (near, left, -1), (far, left, -1), (far, right, -1)]
        seen = mounting(pitch, roll).inv().apply(corners)
        pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), K, None)[0]
        cv2.fillConvexPoly(labels, np.rint(16 * pixels).astype(np.int32), label, shift=4)
    return labels


def space_of(labels, pitch, roll=0, confidence=None, body=None):
    projection = GroundProjection(LENS, Pose.fixed(1.0, pitch, roll), body=body)
    confidence = np.full_like(labels, 255) if confidence is None else confidence
    return find_free_space(projection, labels, confidence, [ROAD])


@pytest.mark.parametrize(("pitch", "roll"), [(0, 0), (15, 0), (30, 8)])
def test_an_edge_at_four_metres_lands_within_ten_centimetres(pitch, roll):
    space = space_of(picture_of([(GRASS, 4, 30, -20, 20)], pitch, roll), pitch, roll)
    obstacles, free = (in_robot_frame(p, pitch, roll) for p in (space.obstacles, space.free))
    assert obstacles[:, 0].min() == pytest.approx(4, abs=0.1)
    assert free[:, 0].max() == pytest.approx(4, abs=0.1)
    assert np.abs(obstacles[:, 2]).max() < 1e-4


@pytest.mark.parametrize(("label", "marks"), [(0, True), (GRASS, True), (255, False)])
def test_a_ray_stops_at_the_first_pixel_that_is_not_free(label, marks):
    space = space_of(picture_of([(label, 2.0, 2.1, 0.4, 0.8)], 30), 30)
    x, y, _ = in_robot_frame(space.free, 30).T
    behind = (y / x > 0.4 / 2.0) & (y / x < 0.8 / 2.1)
    assert x[behind].max() == pytest.approx(2, abs=0.03)
    assert x[y < 0].max() > 5
    assert (len(space.obstacles) > 0) == marks


def test_road_of_low_confidence_neither_clears_nor_marks():
    labels = picture_of([], 20)
    space = space_of(labels, 20, confidence=np.full_like(labels, 200))
    assert len(space.free) == len(space.obstacles) == 0
    assert not space.placed.any()


def test_no_clearing_ray_crosses_an_obstacle_in_random_scenes():
    rng = np.random.default_rng(0)
    for _ in range(6):
        pitch, near, right = rng.uniform((25, 1.2, -0.4), (45, 1.8, 0.1))
        space = space_of(picture_of([(0, near, near + 0.1, right, right + 0.2)], pitch), pitch)
        x, y, _ = in_robot_frame(space.free, pitch).T
        crossing = y / x * (near + 0.05)
        assert len(x) > 100
        assert not ((x > near + 0.05) & (crossing > right) & (crossing < right + 0.2)).any()


def test_the_body_is_no_obstacle_and_stops_no_ray():
    labels = picture_of([], 20)
    labels[440:] = 0
    space = space_of(labels, 20, body=labels == 0)
    assert len(space.obstacles) == 0
    assert in_robot_frame(space.free, 20)[:, 0].max() > 5
    assert not space.placed[440:].any()


def test_at_the_range_limit_a_degree_of_pitch_moves_a_point_by_a_tenth():
    limit = Pose.fixed(0.6).trusted_range()
    dip = np.arctan2(0.6, limit)
    near, far = 0.6 / np.tan(dip + np.radians([0.5, -0.5]))
    assert (far - near) / limit == pytest.approx(0.1, rel=0.01)
    assert np.nanmax(GroundProjection(LENS, Pose.fixed(0.6)).ranges) <= limit


def test_a_transform_gives_the_same_pose_as_its_angles():
    turned = Rotation.from_euler("z", 70, degrees=True) * mounting(25, -6)
    pose = Pose(1.0, tuple(turned.as_matrix()[2]))
    assert pose.up == pytest.approx(Pose.fixed(1.0, 25, -6).up)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.3, 0.1, 0.002, -0.001, 0.0)),
        ("rational_polynomial", (0.4, -0.1, 0.001, 0.001, 0.01, 0.7, -0.05, 0.02)),
        ("equidistant", (0.05, -0.01, 0.0, 0.0)),
    ],
)
def test_rays_project_back_onto_their_pixels(model, distortion):
    rays = Lens(LENS.shape, LENS.matrix, distortion, model).rays[::53, ::71].astype(float)
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    pixels = project(rays.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), K, np.array(distortion))[0]
    rows, columns = np.mgrid[:480:53, :640:71]
    assert pixels.reshape(-1, 2) == pytest.approx(np.c_[columns.ravel(), rows.ravel()], abs=0.05)


@pytest.mark.parametrize(
    ("usual", "padded"),
    [
        (
            ("plumb_bob", (-0.03, 0.03, 0, 0, 0.01)),
            ("plumb_bob", (-0.03, 0.03, 0, 0, 0.01, 0, 0, 0)),
        ),
        (("equidistant", (0.05, -0.01, 0, 0.01)), ("equidistant", (0.05, -0.01, 0, 0.01, 0))),
        (("equidistant", (0, 0, 0, 0)), ("equidistant", ())),
        (("plumb_bob", (-0.03, 0.03, 0, 0, 0)), ("rational_polynomial", (-0.03, 0.03))),
        (("plumb_bob", ()), ("", (0,) * 14)),
    ],
)
def test_a_missing_coefficient_is_zero(usual, padded):
    one, other = (Lens((60, 80), LENS.matrix, d, model).rays for model, d in (usual, padded))
    assert np.array_equal(one, other, equal_nan=True)
    with pytest.raises(InputError, match="known models"):
        Lens((60, 80), LENS.matrix, (0.1,) * 9, usual[0])


def standing_box(near, right, width, height, pitch, roll=0):
    labels = picture_of([], pitch, roll)
    corners = [(near, y, z - 1) for y in (right, right + width) for z in (0, height)]
    seen = mounting(pitch, roll).inv().apply(corners)
    pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), K, None)[0]
    return cv2.fillConvexPoly(labels, cv2.convexHull(np.rint(pixels).astype(np.int32)), 0)


def test_a_standing_thing_marks_its_foot_in_random_scenes():
    rng = np.random.default_rng(0)
    for _ in range(12):
        near, right, pitch, roll = rng.uniform((2.4, -0.8, 5, -8), (3.5, 0.4, 30, 8))
        space = space_of(standing_box(near, right, 0.4, 1.5, pitch, roll), pitch, roll)
        x, y, _ = in_robot_frame(space.obstacles, pitch, roll).T
        assert near - 0.05 < x.min() and x.max() < near + 0.4
        assert np.diff(np.sort([right, *y, right + 0.4])).max() < 0.07


def test_the_edge_of_a_lawn_beside_the_path_is_marked_all_along():
    x, y, _ = in_robot_frame(
        space_of(picture_of([(GRASS, 0.5, 30, 0.6, 9)], 20), 20).obstacles, 20
    ).T
    assert x.max() > 5 and np.diff(np.sort(x[y < 0.65])).max() < 0.25


@pytest.mark.parametrize("near", [2.0, 5.0])
@pytest.mark.parametrize(
    ("width", "height", "marks"), [(0.05, 0.05, False), (0.02, 0.5, True), (0.15, 0.03, True)]
)
def test_the_least_size_is_in_metres(near, width, height, marks):
    space = space_of(standing_box(near, 0, width, height, 15), 15)
    assert (len(space.obstacles) > 0) == marks


def test_doubtful_ground_keeps_a_margin_free_of_clearing():
    labels = picture_of([], 20)
    confidence = np.full_like(labels, 255)
    confidence[:200] = 200
    rows = np.flatnonzero(space_of(labels, 20, confidence=confidence).reached.any(axis=1))
    assert 210 < rows[0] < 220


def test_a_pose_that_leaves_next_to_no_range_is_named():
    lens = Lens.pinhole((360, 480), 450)
    assert "from 7.1 to 7.2 m" in GroundProjection(lens, Pose.fixed(1.3, -11.3)).range_warning()
    assert "no ground" in GroundProjection(lens, Pose.fixed(1.3, -40)).range_warning()
    assert not GroundProjection(lens, Pose.fixed(1.3, 3)).range_warning()


@pytest.mark.parametrize("pitch", [-5, 0, 20, 60, 80])
def test_a_body_frame_is_told_from_an_optical_one(pitch):
    optical = mounting(pitch, 5)
    assert not is_body_frame("camera", optical.as_matrix()[2])
    assert is_body_frame("camera", (optical * OPTICAL_IN_BODY.inv()).as_matrix()[2])


def confirmed(frames, camera=lambda seconds: (0, 0)):
    """How many marks are published in each frame, at 10 Hz. Each mark is a thing."""
    agreement = Agreement()
    return [
        int(
            agreement.confirm(
                np.reshape(m, (-1, 2)), np.arange(len(m)), camera(i / 10), i / 10
            ).sum()
        )
        for i, m in enumerate(frames)
    ]


def test_a_flicker_marks_nothing_and_a_real_obstacle_is_one_frame_late():
    assert confirmed([[], [(3, 1)], [], [], [(3, 1)], [(3, -1)], []]) == [0] * 7
    assert confirmed([[], *[[(3, 1)]] * 3], lambda seconds: (2 * seconds, 0)) == [0, 0, 1, 1]
    assert confirmed([[], [(3, 1)], [], [(3, 1)]]) == [0, 0, 0, 1]
    assert confirmed([[(3, 1)]]) == [1]


@pytest.mark.parametrize("velocity", [(0, 3), (-12, 0), (2, 2)])
def test_moving_obstacles_are_confirmed(velocity):
    path = [[np.add((5, 0), np.multiply(velocity, i / 10))] for i in range(3)]
    assert confirmed([[], *path]) == [0, 0, 1, 1]


def camera_info(**changes):
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    fields = {"width": 640, "height": 480, "k": K.ravel(), "d": [], "distortion_model": ""}
    return SimpleNamespace(**{**fields, "binning_x": 0, "binning_y": 0, "roi": roi, **changes})


def test_roi_and_binning_keep_each_ray():
    roi = SimpleNamespace(x_offset=100, y_offset=40, width=400, height=200)
    lens = Lens.from_camera_info(camera_info(roi=roi, binning_x=2, binning_y=2))
    assert lens.rays == pytest.approx(LENS.rays[40:240:2, 100:500:2], abs=1e-6)


def test_an_uncalibrated_camera_or_one_of_another_size_is_refused():
    with pytest.raises(InputError, match="uncalibrated"):
        Lens.from_camera_info(camera_info(k=np.zeros(9)))
    with pytest.raises(InputError, match=r"640x480.*320x240"):
        space_of(np.zeros((240, 320), np.uint8), 10)
