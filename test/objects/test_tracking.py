import pytest

from bayes_color.objects import Detection
from bayes_color.recognition.stream.tracking import Tracker


def seen(x, y=50, label=1):
    return Detection("thing", label, 0.9, (), (x - 10, y - 10, 20, 20), (x, y), 400, (x, y), 1)


def ids(tracker, seconds, *detections):
    return [detection.track_id for detection in tracker.update(detections, seconds)]


def test_two_copies_keep_their_ids_as_they_pass():
    tracker = Tracker()
    for frame in range(20):
        pair = seen(12 * frame), seen(230 - 12 * frame, 54)
        order = 1 if frame % 2 == 0 else -1
        assert ids(tracker, 0.1 * frame, *pair[::order])[::order] == [1, 2]


@pytest.mark.parametrize("rate", [5, 30])
@pytest.mark.parametrize(("absence", "expected"), [(0.6, 1), (1.6, 2)])
def test_tracks_expire_by_time_at_any_frame_rate(rate, absence, expected):
    tracker = Tracker(patience=1.0)
    ids(tracker, 0, seen(50))
    for frame in range(1, round(absence * rate)):
        ids(tracker, frame / rate)
    assert ids(tracker, absence, seen(50)) == [expected]


def test_a_slow_camera_keeps_a_track_over_one_missed_frame():
    tracker = Tracker(patience=1.0)
    frames = [[seen(50)], [seen(50)], [], [seen(50)], [], [], [seen(50)]]
    tracks = [ids(tracker, 300 * n, *frame) for n, frame in enumerate(frames)]
    assert tracks == [[1], [1], [], [1], [], [], [2]]


def test_a_new_name_keeps_the_track_only_in_the_same_place():
    tracker = Tracker()
    ids(tracker, 0, seen(50), seen(200))
    assert ids(tracker, 0.1, seen(51, label=2), seen(225, label=2)) == [1, 3]
