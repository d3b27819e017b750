"""Two jobs at once."""

import threading

import numpy as np
import pytest

from bayes_color.objects import spare_core
from bayes_color.objects.spare_core import together
from bayes_color.recognition import Recognizer
from bayes_color.sim.tabletop import Tabletop


def allow_threads(monkeypatch, count):
    monkeypatch.setattr(spare_core, "thread_count", lambda: count)


def test_one_thread_does_both_jobs_when_no_more_are_allowed(monkeypatch):
    allow_threads(monkeypatch, 1)
    assert together(threading.get_ident, threading.get_ident) == (threading.get_ident(),) * 2


def test_the_jobs_overlap_and_the_second_one_s_error_is_raised(monkeypatch):
    allow_threads(monkeypatch, 2)
    began = threading.Event()

    def fail():
        began.set()
        raise KeyError("second")

    assert together(lambda: began.wait(60), began.set) == (True, None)
    began.clear()
    with pytest.raises(KeyError, match="second"):
        together(lambda: began.wait(60), fail)


def test_a_second_thread_changes_no_result(monkeypatch):
    table = Tabletop(4)
    recognizer, results = Recognizer(objects=table.teach(["daylight"])), []
    radiance = recognizer.camera.linearize(table.scene(0).photo)
    for count in (1, 2):
        allow_threads(monkeypatch, count)
        results.append(recognizer.recognize(radiance))
    assert results[0].detections
    assert results[0].detections == results[1].detections
    assert np.array_equal(results[0].objects, results[1].objects)
