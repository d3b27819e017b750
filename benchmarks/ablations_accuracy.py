"""What each mechanism earns: the real sets' figures with it switched off, in a copy of the package.

Arguments choose the mechanisms or measures whose names hold them. All take about 20 minutes.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from harness import has_real_data, print_table

HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parent / "bayes_color"
ABLATIONS = yaml.safe_load((HERE / "ablations.yaml").read_text())
ONE_THREAD = dict.fromkeys(("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def switched_off(ablation: dict) -> str:
    """The source of an ablation's module, edited."""
    source = (PACKAGE / ablation["module"]).read_text()
    if source.count(ablation["replace"]) != 1:
        raise ValueError(f"{ablation['module']} must hold {ablation['replace']!r} once")
    return source.replace(ablation["replace"], ablation["with"])


def figures(ablation: dict) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copytree(PACKAGE, Path(folder, "bayes_color"))
        if "module" in ablation:
            (copy / ablation["module"]).write_text(switched_off(ablation))
        command = [sys.executable, HERE / "real_figures.py", ablation["measure"]]
        environment = {**os.environ, **ONE_THREAD, "PYTHONPATH": folder}
        return json.loads(subprocess.check_output(command, env=environment, cwd=folder))


def main(words: list[str]) -> None:
    chosen = {
        name: ablation
        for name, ablation in ABLATIONS.items()
        if any(word in name or word == ablation["measure"] for word in words or [""])
    }
    measures = list(dict.fromkeys(ablation["measure"] for ablation in chosen.values()))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        whole = dict(
            zip(measures, pool.map(figures, ({"measure": m} for m in measures)), strict=True)
        )
        rows = [(m, ", ".join(f"{k} {v:.2f}" for k, v in whole[m].items())) for m in measures]
        print_table("With every mechanism", ["Measure", "Figures"], rows)

        def row(name: str) -> tuple[str, str, str]:
            measure, without = chosen[name]["measure"], figures(chosen[name])
            digits = 1 if measure.startswith(("IoU", "F1", "Time")) else 2
            changes = {k: round(without[k] - v, digits) for k, v in whole[measure].items()}
            return name, measure, ", ".join(f"{k} {v:+}" for k, v in changes.items() if v) or "None"

        print_table("Without one", ["Mechanism", "Measure", "Change"], pool.map(row, chosen))


if __name__ == "__main__" and has_real_data("the ablations"):
    main(sys.argv[1:])
