"""Work shared between threads."""

import threading

import numpy as np
import pytest
from tabletop import Tabletop

from bayes_color._native import threads
from bayes_color._native.threads import concurrently, parallel_for
from bayes_color.recognition import Recognizer


def allow_threads(monkeypatch, count):
    monkeypatch.setattr(threads, "thread_count", lambda: count)


def test_the_caller_runs_every_job_when_no_more_threads_are_allowed(monkeypatch):
    allow_threads(monkeypatch, 1)
    assert concurrently(threading.get_ident, threading.get_ident) == [threading.get_ident()] * 2


def test_a_second_job_starts_at_once_and_its_error_reaches_the_caller(monkeypatch):
    allow_threads(monkeypatch, 2)
    began = threading.Event()

    def fail():
        began.set()
        raise KeyError("second")

    with pytest.raises(KeyError, match="second"):
        concurrently(lambda: began.wait(60) or pytest.fail("it did not start"), fail)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_parallel_for_covers_its_range_once_even_inside_another_job(monkeypatch, count):
    allow_threads(monkeypatch, count)
    for size in (0, 1, 7, 100, 1001):
        seen = []

        def cover(size=size, seen=seen):
            parallel_for(lambda start, stop: seen.extend(range(start, stop)), size, 3)

        concurrently(cover, cover)
        assert sorted(seen) == sorted([*range(size)] * 2)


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
