"""Emulated cameras that keep real time and can be given faults."""

from bayes_color.sim.emulator.camera import EmulatedCamera
from bayes_color.sim.emulator.faults import Fault
from bayes_color.sim.emulator.webcam import EmulatedWebcam

__all__ = ["EmulatedCamera", "EmulatedWebcam", "Fault"]
