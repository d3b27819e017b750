"""Timing and tables, shared by the benchmarks."""

import contextlib
import io
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from bayes_color.cli.main import app

REAL_DATA = Path(os.environ.get("BAYES_COLOR_DATA", Path(__file__).parents[2] / "shared" / "data"))


def median_ms(job: Callable[[], object], seconds: float = 1.0) -> float:
    """The median time of a job, over at least three runs after one to warm up."""
    job()
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def paired_ms(*jobs: Callable[[], object], rounds: int = 7) -> list[float]:
    """The median time of each job. They take turns, so that a change of load falls on all."""
    times = [[median_ms(job, 0) for job in jobs] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def command(*words: object) -> None:
    """Run `bayes-color` in this process, quietly."""
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        app([str(word) for word in words], standalone_mode=False)


def run_command(*words: object, folder: Path | None = None) -> None:
    """Run `bayes-color` in a process of its own, quietly."""
    command = [sys.executable, "-m", "bayes_color.cli", *map(str, words)]
    subprocess.run(command, cwd=folder, capture_output=True, check=True)


def has_real_data(what: str) -> bool:
    """Whether the real data sets are there. If not, says what is skipped."""
    if not REAL_DATA.is_dir():
        print(f"\nSkipped {what}: set BAYES_COLOR_DATA to the folder of real data sets.")
    return REAL_DATA.is_dir()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, row by row as they are measured."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)
