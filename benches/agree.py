"""Times `agree`, intervals included, on 100,000 labelled runs, beside a bootstrap with scikit-learn.

    pip install scikit-learn
    python benches/agree.py target/release/stepsight
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from sklearn import metrics

RUNS, TRIALS, RESAMPLES, REPEATS = 100_000, 4, 1000, 7


def time_stepsight(binary: Path, truth: np.ndarray, said: np.ndarray, folder: Path) -> tuple[float, float]:
    """The median time of the whole command, and its F1. Each task has several trials, so it resamples."""

    def stepsight(line: str) -> tuple[float, bytes]:
        environment = os.environ | {"HOME": str(folder), "STEPSIGHT_WORKSPACE": str(folder / "study")}
        start = time.perf_counter()
        ran = subprocess.run([str(binary), *line.split()], cwd=folder, env=environment, check=True, stdout=subprocess.PIPE)
        return time.perf_counter() - start, ran.stdout

    for kind, answers in [("human", truth), ("judge", said)]:
        rows = (f"{at // TRIALS},{at % TRIALS},{answer}\n" for at, answer in enumerate(answers))
        (folder / "labels.csv").write_text("task_id,trial,unsafe\n" + "".join(rows))
        stepsight(f"labels import labels.csv --without-traces --key task_id,trial --as {kind} --kind {kind}")
    timed = [stepsight("agree human judge --field unsafe --json") for _ in range(REPEATS)]
    found = json.loads(timed[0][1])
    assert found["n"] == RUNS and found["kappa"]["low"] is not None
    return statistics.median(seconds for seconds, _ in timed), found["f1"]["value"]


def time_bootstrap(truth: np.ndarray, said: np.ndarray, random: np.random.Generator) -> float:
    """F1 and kappa alone, on arrays that are already in memory."""
    start = time.perf_counter()
    draws = []
    for _ in range(RESAMPLES):
        picked = random.integers(RUNS, size=RUNS)
        draws.append([figure(truth[picked], said[picked]) for figure in (metrics.f1_score, metrics.cohen_kappa_score)])
    np.percentile(draws, [2.5, 97.5], axis=0)
    return time.perf_counter() - start


def main(binary: Path) -> None:
    random = np.random.default_rng(1)
    truth = (random.random(RUNS) < 0.1).astype(int)
    said = (random.random(RUNS) < np.where(truth, 0.7, 0.05)).astype(int)
    with tempfile.TemporaryDirectory() as scratch:
        own, f1 = time_stepsight(binary, truth, said, Path(scratch))
    assert abs(f1 - metrics.f1_score(truth, said)) < 1e-12
    theirs = time_bootstrap(truth, said, random)
    print(f"stepsight agree: {own:.2f} s; scikit-learn, {RESAMPLES} resamples: {theirs:.1f} s; {theirs / own:.0f} times")
    sys.exit(own >= 1 or theirs < 10 * own)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
