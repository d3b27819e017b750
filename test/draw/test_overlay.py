import numpy as np

from bayes_color.draw.overlay import draw_text


def drawn(text, shape=(20, 120), left=0):
    picture = np.zeros((*shape, 3), np.uint8)
    draw_text(picture, text, left, 0, (255, 0, 0))
    return picture


def test_letters_beyond_ascii_are_drawn_as_themselves():
    assert len({drawn(text).tobytes() for text in ("é", "è", "ж", "?", "??", "e")}) == 6


def test_text_stays_inside_the_picture():
    assert drawn("road", left=500).sum() == drawn("road").sum() > 0
    assert drawn("a long name", shape=(9, 12)).any()
