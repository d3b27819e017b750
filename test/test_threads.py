"""Work shared between threads."""

import threading

import numpy as np
import pytest
from tabletop import Tabletop

from bayes_color._native import threads
from bayes_color._native.threads import Errand, SharedJob
from bayes_color.recognition import Recognizer


def allow_threads(monkeypatch, count):
    monkeypatch.setattr(threads, "thread_count", lambda: count)


def test_the_caller_runs_an_errand_when_no_more_threads_are_allowed(monkeypatch):
    allow_threads(monkeypatch, 1)
    assert Errand(threading.get_ident).result() == threading.get_ident()


def test_an_errand_starts_at_once_and_its_error_reaches_the_caller(monkeypatch):
    allow_threads(monkeypatch, 2)
    began = threading.Event()

    def fail():
        began.set()
        raise KeyError("errand")

    errand = Errand(fail)
    assert began.wait(60)
    with pytest.raises(KeyError, match="errand"):
        errand.result()


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_shared_job_covers_its_range_once_even_inside_an_errand(monkeypatch, count):
    allow_threads(monkeypatch, count)
    for size in (0, 1, 7, 100, 1001):
        seen = []
        job = SharedJob(lambda start, stop, seen=seen: seen.extend(range(start, stop)), size, 3)
        Errand(job.finish).result()
        assert sorted(seen) == list(range(size))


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
