"""Running R's grf, which needs an `Rscript` on PATH that has it (conda-forge's r-grf does)."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.designs import Sample
from liftgrove.arrays import Floats
from liftgrove.threads import thread_count


def run_grf(task: str, sample: Sample, trees: int) -> tuple[dict[str, float], Floats]:
    """The figures that grf.R reports, and its out-of-bag effects. `sample.y` counts as centred."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        np.vstack([sample.x.T, sample.w, sample.y]).tofile(path)
        arguments = (
            Path(__file__).with_suffix(".R"),
            path,
            task,
            *sample.x.shape,
            trees,
            thread_count(),
        )
        printed = subprocess.check_output(["Rscript", *map(str, arguments)], text=True)
        figures = {name: float(value) for name, value in map(str.split, printed.splitlines())}
        return figures, np.fromfile(path, count=len(sample.y))
