"""One frame through both models, or a stream of frames."""

from bayes_color.recognition.recognizer import Recognizer
from bayes_color.recognition.result import ClassNames, Event, Occupancy, Result
from bayes_color.recognition.stream import Stream
from bayes_color.recognition.validity import Validity

__all__ = ["ClassNames", "Event", "Occupancy", "Recognizer", "Result", "Stream", "Validity"]
