import numpy as np

from bayes_color.draw.overlay import draw_detections, draw_text
from bayes_color.objects import Detection


def drawn(text, shape=(20, 120), left=0):
    picture = np.zeros((*shape, 3), np.uint8)
    draw_text(picture, text, left, 0, (255, 0, 0))
    return picture


def test_letters_beyond_ascii_are_drawn_as_themselves():
    assert len({drawn(text).tobytes() for text in ("é", "è", "ж", "?", "??", "e")}) == 6


def test_text_stays_inside_the_picture():
    assert drawn("road", left=500).sum() == drawn("road").sum() > 0
    assert drawn("a long name", shape=(9, 12)).any()


def boxed(names):
    """Objects in a column, with no room between them."""
    picture = np.zeros((120, 150, 3), np.uint8)
    boxes = [(10, 30 + 20 * row, 20, 20) for row in range(len(names))]
    things = [
        Detection(name, label, 1.0, (), box, box[:2], 400, box[:2], label)
        for label, (name, box) in enumerate(zip(names, boxes, strict=True), start=1)
    ]
    draw_detections(picture, things)
    return picture


def test_only_an_object_with_no_room_goes_without_its_name():
    crowd = boxed(["mug", "cone", "flag"])
    assert np.array_equal(crowd, boxed(["mug", "ball", "flag"]))
    assert not np.array_equal(crowd, boxed(["ball", "cone", "flag"]))
    assert not np.array_equal(crowd, boxed(["mug", "cone", "ball"]))
