import os
from pathlib import Path

import pytest

REAL_DATA = Path(os.environ.get("BAYES_COLOR_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of real data sets, which is not part of the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("no real data sets: set BAYES_COLOR_DATA to their folder")
    return REAL_DATA
