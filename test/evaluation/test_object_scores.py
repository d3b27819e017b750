import cv2
import numpy as np
import pytest

from bayes_color.boxes import Boxes, corners_of
from bayes_color.evaluation.detections import pair_with_boxes, pair_with_regions
from bayes_color.evaluation.mistake_gallery import SIZE, MistakeGallery, draw_close_up
from bayes_color.evaluation.mistakes import Mistake, find_mistakes
from bayes_color.evaluation.object_scores import ObjectScores
from bayes_color.objects import Detection
from bayes_color.recognition import Result, Validity

NAMES = ("cone", "buoy")
CONE, BUOY = 1, 2
SHAPE = (100, 400)


def place(column, shift=0, height=20):
    return (40 * column + shift, 10, 20, height)


def candidate(label, probability, box):
    return Detection(NAMES[label - 1], label, probability, (), box, (0, 0), 1, (0, 0), 1)


def painted(things):
    image = np.zeros(SHAPE, np.uint8)
    for label, *_, (x, y, width, height) in things:
        image[y : y + height, x : x + width] = label
    return image


def result(detections=(), rejected=()):
    found, others = (tuple(candidate(*c) for c in group) for group in (detections, rejected))
    return Result(*[painted(detections)] * 4, found, rejected=others)


def with_boxes(things, result, **options):
    truth = Boxes(corners_of([box for _, box in things]), [label for label, _ in things])
    return pair_with_boxes(truth, result, **options)


def with_regions(things, result):
    return pair_with_regions(painted(things), result)


def summary(*pairings):
    total = ObjectScores(NAMES)
    for pairing in pairings:
        part = ObjectScores(NAMES)
        part.add(pairing)
        total.merge(part)
    return total.summary(with_curves=True)


either_truth = pytest.mark.parametrize("pair", [with_boxes, with_regions])


@either_truth
def test_a_worked_example_over_two_recordings(pair):
    first = pair(
        [(CONE, place(0)), (CONE, place(1)), (BUOY, place(2))],
        result([(CONE, 0.9, place(0)), (CONE, 0.8, place(5))], [(CONE, 0.3, place(1))]),
    )
    second = pair(
        [(CONE, place(0)), (CONE, place(1)), (BUOY, place(2))],
        result([(CONE, 0.7, place(0)), (BUOY, 0.6, place(2))], [(CONE, 0.4, place(6))]),
    )
    scores = summary(first, second)
    cone, pooled = scores["by_object"]["cone"], scores["objects"]
    assert [cone[key] for key in ("found", "missed", "false")] == [2, 2, 1]
    assert [cone[key] for key in ("precision", "recall", "f1")] == [2 / 3, 2 / 4, 4 / 7]
    # The cones rank right, false, right, false, right; the buoy comes fourth among them.
    assert cone["ap"] == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert pooled["ap"] == pytest.approx((1 + 2 / 3 + 3 / 4 + 4 / 6) / 6)
    assert pooled["mean_ap"] == pytest.approx((cone["ap"] + 1 / 2) / 2)
    assert pooled["f1"] == 0.6 and cone["curve"]["recall"] == [0.25, 0.5, 0.75]


def test_a_low_box_and_a_detection_on_it_count_neither_way():
    things = [(CONE, place(0)), (CONE, place(1, height=15)), (CONE, place(2, height=15))]
    found = result([(CONE, 0.5, place(0)), (BUOY, 0.9, place(1))])
    keys = ("left_out", "missed", "false", "ap")
    for min_height, expected in ((16, [2, 0, 0, 1]), (0, [0, 2, 1, 1 / 6])):
        pooled = summary(with_boxes(things, found, min_height=min_height))["objects"]
        assert [pooled[key] for key in keys] == pytest.approx(expected)


def test_a_frame_with_no_objects_has_false_finds_but_no_ap():
    pooled = summary(with_boxes([], result([(CONE, 0.9, place(0))])))["objects"]
    assert (pooled["false"], pooled["f1"], pooled["ap"], pooled["curve"]) == (1, 0, None, None)


@either_truth
def test_a_blind_frame_misses_its_objects(pair):
    pooled = summary(pair([(CONE, place(0))], Result.blind(SHAPE, Validity.DARK)))["objects"]
    assert (pooled["missed"], pooled["ap"], pooled["causes"]["missed"]["blind"]) == (1, 0, 1)


def test_a_rejected_candidate_on_unlabelled_pixels_is_not_false():
    truth = np.where(painted([(CONE, place(0, height=5))]), CONE, 255).astype(np.uint8)
    found = result(rejected=[(CONE, 0.4, place(3)), (CONE, 0.2, place(0))])
    assert summary(pair_with_regions(truth, found))["objects"]["ap"] == 1


@either_truth
def test_each_mistake_has_its_cause(pair):
    detections = [
        (CONE, 0.9, (0, 10, 20, 10)),
        (CONE, 0.8, (0, 20, 20, 10)),
        (BUOY, 0.7, place(1)),
        (CONE, 0.6, place(2, shift=10)),
        (CONE, 0.5, place(7)),
    ]
    rejected = [(BUOY, 0.4, place(3)), (CONE, 0.2, place(3, shift=2)), (CONE, 0.3, place(4, 19))]
    pairing = pair([(CONE, place(column)) for column in range(5)], result(detections, rejected))
    mistakes = find_mistakes(pairing, NAMES)
    assert [(m.kind, m.cause, m.candidate and m.candidate.probability) for m in mistakes] == [
        ("missed", "wrong_name", 0.7),
        ("missed", "bad_box", 0.6),
        ("missed", "rejected", 0.2),
        ("missed", "not_attended", None),
        ("false", "duplicate", 0.8),
        ("false", "wrong_name", 0.7),
        ("false", "bad_box", 0.6),
        ("false", "background", 0.5),
    ]


@pytest.mark.parametrize("is_sequence", [False, True])
def test_the_gallery_keeps_the_most_probable_false_finds_and_draws_few(is_sequence):
    gallery, drawn = MistakeGallery("day", is_sequence), []
    probabilities = np.random.default_rng(0).random(1000)
    for frame, probability in enumerate(probabilities):
        mistake = Mistake("false", "background", candidate=candidate(CONE, probability, place(0)))
        gallery.offer(str(frame), [mistake], lambda: drawn.append(1) or np.zeros((50, 50, 3), "u1"))
    kept = [int(close_up.frame) for close_up in gallery.close_ups["false"]]
    assert kept == ([0] if is_sequence else np.argsort(-probabilities)[:SIZE].tolist())
    assert len(drawn) < 150


@pytest.mark.parametrize(
    "box", [(0, 0, 400, 100), (390, 95, 30, 30), (-9, -9, 10, 10), (500, 500, 5, 5)]
)
def test_a_close_up_is_square_wherever_its_box_lies(box):
    missed = Mistake("missed", "blind", "cone", tuple(corners_of(box)[0]))
    for mistake in (missed, missed._replace(candidate=candidate(CONE, 0.5, box))):
        jpeg = draw_close_up(np.zeros((*SHAPE, 3), np.uint8), mistake)
        assert cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).shape == (200, 200, 3)
