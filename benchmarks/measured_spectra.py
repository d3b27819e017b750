"""Measured daylights, terrains and cameras for the simulated site, from the real data sets."""

import re

import numpy as np
from harness import REAL_DATA
from scipy.io import loadmat

from bayes_color.sim.spectra import Spectra, resample

_VEGETATION = r"(full|young) leaf|meadow with|lush meadow|sedge meadow"
_PAVEMENT = r"paved|asphalt|cobble"


def measured_spectra(camera: str = "Point Grey Grasshopper 50S5C") -> Spectra:
    """Granada's daylights, Krinov's terrains, and one of Jiang's cameras."""
    folder = REAL_DATA / "spectra"
    daylights = loadmat(folder / "granada_daylight.mat")["T_SPD"].T
    krinov = loadmat(folder / "sur_krinov.mat")
    terrains = resample(np.arange(400, 651, 10), krinov["sur_krinov"].T)
    names = [str(entry[0][0]) for entry in krinov["labels_krinov"][0]]
    lines = [
        line.strip() for line in (folder / "camera_sensitivities.txt").read_text().splitlines()
    ]
    first = lines.index(camera) + 1

    def named(pattern: str) -> np.ndarray:
        return terrains[[bool(re.search(pattern, name, re.IGNORECASE)) for name in names]]

    return Spectra(
        sensitivities=resample(np.arange(400, 721, 10), np.loadtxt(lines[first : first + 3])),
        daylights=resample(np.arange(300, 1101, 5), daylights),
        vegetation=named(_VEGETATION),
        pavement=named(_PAVEMENT),
    )
