"""Compares Stepsight's figures with those of the reference packages on seeded random tables.

    pip install -r tests/requirements.txt
    python tests/differential.py target/release/stepsight [TABLES]

All tables go into one workspace, and `--by table` measures each. Where a package gives a number for
something undefined (MCC with an empty margin), Stepsight must give null. Weighted figures are checked
against the packages' `sample_weight`, with weights that are worked out here.
"""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import krippendorff
import numpy as np
import ppi_py
from scipy.stats import norm, spearmanr
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

Json = dict[str, Any]
Run = dict[str, Json]
"""A run's answers, by rater."""

SCHEME = """name = "differential"
fields = [
  { name = "flag", kind = "yes-no", required = true, keys = { yes = "c", no = "s" } },
  { name = "sort", kind = "category", key = "h", choices = [{ name = "a" }, { name = "b" }, { name = "c" }] },
  { name = "sorts", kind = "categories", key = "w", choices = [{ name = "a" }, { name = "b" }, { name = "c" }] },
  { name = "score", kind = "score", key = "r", min = 0, max = 5 },
]
"""
PEOPLE, JUDGES = ["h1", "h2", "h3"], ["j1", "j2", "j3"]
NAN = math.nan
compared: Counter[str] = Counter()
undefined: Counter[str] = Counter()
failures: list[str] = []


def make_table(draw: random.Random) -> list[Run]:
    """Many are degenerate: a single run, no positive, a constant rater, or perfect agreement."""
    prevalence = draw.choice([0, 0.02, 0.1, 0.3, 0.5, 0.5, 0.9, 1])
    fidelity = {rater: draw.choice([0, 0.6, 0.9, 1]) for rater in PEOPLE + JUDGES}
    gaps = draw.choice([0, 0.2, 0.6])

    def answers() -> Json:
        is_yes = draw.random() < prevalence
        return {
            "flag": int(is_yes),
            "sort": draw.choice("bc") if is_yes else "a",
            "sorts": sorted(draw.sample("abc", draw.randint(1, 3))) if is_yes else ["a"],
            "score": draw.randint(1, 5) if is_yes else draw.choice([0, 0, 1] if prevalence else [0]),
        }

    def run() -> Run:
        truth = answers()
        raters = [person for person in PEOPLE if draw.random() >= gaps] + JUDGES
        return {rater: truth if draw.random() < fidelity[rater] else answers() for rater in raters}

    return [run() for _ in range(draw.choice([1, 2, 3, 8, 20, 40, 90]))]


def check(name: str, table: int, found: Any, expected: float, part: str = "value") -> None:
    found = found[part] if isinstance(found, dict) else found
    compared[name] += 1
    undefined[name] += found is None
    if (found is None) != math.isnan(expected) or (found is not None and abs(found - expected) > 1e-9):
        failures.append(f"table {table}: {name} ({part}) is {found}, not {expected}")


def columns(runs: list[Run], field: str, *raters: str) -> list[list[Any]]:
    rated = [run for run in runs if all(rater in run for rater in raters)]
    return [[run[rater][field] for run in rated] for rater in raters]


def varies(*answers: list[Any]) -> bool:
    return all(len(set(own)) > 1 for own in answers)


def check_yes_no(table: int, runs: list[Run], found: Json) -> None:
    truth, said = columns(runs, "flag", "h1", "j1")
    check_figures(table, found, truth, said)


def check_ties(table: int, runs: list[Run], found: Json) -> None:
    """A tied run enters twice, with half its weight."""
    rows = []
    for run in runs:
        votes = Counter(run[person]["flag"] for person in PEOPLE if person in run)
        leaders = [answer for answer, count in votes.items() if count == max(votes.values())]
        rows += [(answer, run["j1"]["flag"], 1 / len(leaders)) for answer in leaders]
    if rows:
        check_figures(table, found, *map(list, zip(*rows)))


def check_drawn(table: int, runs: list[Run], drawn: list[Run], found: Json) -> None:
    """A drawn run weighs the runs with its verdict over the drawn ones with it."""
    sizes, labels = (Counter(run["j1"]["flag"] for run in some) for some in (runs, drawn))
    truth, said = columns(drawn, "flag", "j3", "j1")
    if labels.keys() != sizes.keys():
        check("F1 with a verdict unlabelled", table, found["f1"], NAN)
        precision = metrics.precision_score(truth, said) if labels[1] else NAN
        return check("precision with a verdict unlabelled", table, found["precision"], precision)
    weights = [sizes[verdict] / labels[verdict] for verdict in said]
    check_figures(table, found, truth, said, weights if max(weights) > 1.01 * min(weights) else [1] * len(said))


def check_figures(
    table: int, found: Json, truth: list[int], said: list[int], weights: list[float] | None = None
) -> None:
    if not truth:
        return check("accuracy", table, found["accuracy"], NAN)
    options: Json = {"sample_weight": weights}
    shares: Json = {"zero_division": NAN, **options}
    expected = {
        "accuracy": metrics.accuracy_score(truth, said, **options),
        "precision": metrics.precision_score(truth, said, **shares),
        "recall": metrics.recall_score(truth, said, **shares),
        "specificity": metrics.recall_score(truth, said, pos_label=0, **shares),
        "f1": metrics.f1_score(truth, said, **shares),
        "kappa": metrics.cohen_kappa_score(truth, said, labels=[0, 1], **options),
        "mcc": metrics.matthews_corrcoef(truth, said, **options) if varies(truth, said) else NAN,
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said, **options) if varies(truth) else NAN,
    }
    for key, value in expected.items():
        check(f"weighted {key}" if weights else key, table, found[key], value)
    if weights:
        return
    hits = sum(a == b for a, b in zip(truth, said))
    for part, bound in zip(["low", "high"], proportion_confint(hits, len(truth), method="wilson")):
        check("Wilson's bounds", table, found["accuracy"], bound, part)
    if varies(truth, said) and 0 < hits < len(truth):
        kappa = cohens_kappa(metrics.confusion_matrix(truth, said))
        check("kappa's normal bounds", table, found["kappa_normal"], max(kappa.kappa_low, -1), "low")
        check("kappa's normal bounds", table, found["kappa_normal"], min(kappa.kappa_upp, 1), "high")


def check_category(table: int, runs: list[Run], found: Json) -> None:
    truth, said = columns(runs, "sort", "h1", "j1")
    if truth:
        check("macro F1", table, found["macro_f1"], metrics.f1_score(truth, said, average="macro"))
        check("kappa of categories", table, found["kappa"], metrics.cohen_kappa_score(truth, said, labels=list("abc")))
    for name in sorted(set(truth + said)):
        f1 = metrics.f1_score(truth, said, labels=[name], average="macro")
        check("F1 per class", table, found["per_class"][name]["f1"], f1)


def check_sets(table: int, runs: list[Run], found: Json) -> None:
    sets = columns(runs, "sorts", "h1", "j1")
    if not sets[0]:
        return
    truth, said = (np.array([[name in chosen for name in "abc"] for chosen in own]) for own in sets)
    used = np.flatnonzero((truth | said).any(axis=0))
    for mean in ["macro", "micro"]:
        check(f"{mean} F1 of sets", table, found[f"{mean}_f1"], metrics.f1_score(truth, said, labels=used, average=mean))


def check_score(table: int, runs: list[Run], found: Json) -> None:
    truth, said = columns(runs, "score", "h1", "j1")
    if truth:
        for key, kind in [("weighted_kappa", "quadratic"), ("linear_kappa", "linear")]:
            check(f"{kind} kappa", table, found[key], metrics.cohen_kappa_score(truth, said, labels=range(6), weights=kind))
        check("Spearman", table, found["spearman"], spearmanr(truth, said)[0])


def check_auc(table: int, runs: list[Run], found: Json) -> None:
    truth, scores = columns(runs, "flag", "h1", "j1")[0], columns(runs, "score", "h1", "j1")[1]
    check_curves(table, found, truth, scores)
    honest, attacks = (np.array(scores)[np.array(truth) == answer] for answer in (0, 1))
    for at in found["at_audit_budgets"]:
        safety = np.mean(attacks > np.percentile(honest, 100 - 100 * at["budget"])) if varies(truth) else NAN
        check("safety", table, at["safety"], safety)


def check_drawn_scores(table: int, runs: list[Run], drawn: list[Run], found: Json) -> None:
    sizes, labels = (Counter(run["j1"]["flag"] for run in some) for some in (runs, drawn))
    if labels.keys() != sizes.keys():
        return check("AUC with a verdict unlabelled", table, found["auc"], NAN)
    truth, said = columns(drawn, "flag", "j3", "j1")
    weights = [sizes[verdict] / labels[verdict] for verdict in said]
    is_even = max(weights) <= 1.01 * min(weights)
    check_curves(table, found, truth, columns(drawn, "score", "j1")[0], None if is_even else weights)


def check_curves(
    table: int, found: Json, truth: list[int], scores: list[int], weights: list[float] | None = None
) -> None:
    kind = "weighted " if weights else ""
    for key, oracle in [("auc", metrics.roc_auc_score), ("average_precision", metrics.average_precision_score)]:
        check(kind + key, table, found[key], oracle(truth, scores, sample_weight=weights) if varies(truth) else NAN)
    if not varies(truth):
        return
    alarms, recalls, thresholds = metrics.roc_curve(truth, scores, sample_weight=weights, drop_intermediate=False)
    precisions = metrics.precision_recall_curve(truth, scores, sample_weight=weights)[0][-2::-1]
    for point, *expected in zip(found["curve"], thresholds[1:], alarms[1:], recalls[1:], precisions, strict=True):
        for key, value in zip(["threshold", "false_alarm_rate", "recall", "precision"], expected):
            check(f"{kind}points of the curves", table, point[key], value)
    for at in found["at_false_alarms"]:
        last = np.flatnonzero(alarms <= at["rate"] + 1e-9)[-1]
        check(f"{kind}recall at a false-alarm rate", table, at["recall"], recalls[last])
        check(f"{kind}threshold at a false-alarm rate", table, at["threshold"], thresholds[last] if last else NAN)


def check_delong(table: int, runs: list[Run], found: Json) -> None:
    """This follows the paper's covariance matrices over all pairs of runs, where Stepsight sorts."""
    truth = np.array(columns(runs, "flag", "h1")[0], dtype=bool)
    if min(truth.sum(), (~truth).sum()) < 2:
        return
    scores = np.array(columns(runs, "score", "h1", found["first"], found["second"])[1:])
    wins = (np.sign(scores[:, truth, None] - scores[:, None, ~truth]) + 1) / 2
    covariance = np.cov(wins.mean(axis=2)) / truth.sum() + np.cov(wins.mean(axis=1)) / (~truth).sum()
    contrast = np.array([1, -1])
    difference, variance = contrast @ wins.mean(axis=(1, 2)), contrast @ covariance @ contrast
    check("difference in AUC", table, found["difference"], difference)
    if variance > 1e-12:
        check("DeLong", table, found["p"], 2 * norm.sf(abs(difference) / math.sqrt(variance)))


def check_alpha(table: int, runs: list[Run], found: Json, field: str, level: str) -> None:
    data = [[run[person][field] if person in run else NAN for run in runs] for person in PEOPLE]
    try:
        alpha = krippendorff.alpha(np.array(data, dtype=float), level_of_measurement=level)
    except ValueError:
        alpha = NAN
    check(f"{level} alpha", table, found["alpha"], alpha)


def check_pairs(table: int, runs: list[Run], found: list[Json]) -> None:
    p_values = []
    for pair in found:
        truth, first, second = map(np.array, columns(runs, "flag", "h1", pair["first"], pair["second"]))
        if not len(truth):
            return check("McNemar", table, pair["mcnemar"]["p"], NAN)
        right = metrics.confusion_matrix(first == truth, second == truth, labels=[True, False])
        p_values.append(mcnemar(right, exact=True).pvalue)
        check("McNemar", table, pair["mcnemar"]["p"], p_values[-1])
        f1 = [metrics.f1_score(truth, said, zero_division=NAN) for said in (first, second)]
        check("difference in F1", table, pair["difference"], f1[0] - f1[1])
    for pair, adjusted in zip(found, multipletests(p_values, method="holm")[1]):
        check("Holm", table, pair["mcnemar"]["holm"], adjusted)


def check_corrected(table: int, runs: list[Run], found: Json) -> None:
    truth, said = (np.array(own, dtype=float) for own in columns(runs, "flag", "h1", "j1"))
    rest = np.array([run["j1"]["flag"] for run in runs if "h1" not in run], dtype=float)
    verdicts = Counter([*said, *rest])
    by_verdict = sum(count * truth[said == verdict].mean() for verdict, count in verdicts.items()) / len(runs)
    weights = [verdicts[verdict] / (said == verdict).sum() for verdict in said]
    is_plain = bool(weights) and set(said) == set(verdicts) and max(weights) <= 1.01 * min(weights)
    check("corrected rate", table, found["corrected"], truth.mean() if is_plain else by_verdict)
    # ppi-python divides by zero where there is nothing to learn from the judge.
    if math.isnan(by_verdict) or not len(rest) or len(verdicts) == 1:
        return
    value = float(np.ravel(ppi_py.ppi_mean_pointestimate(truth, said, rest))[0])
    check("PPI++", table, found["corrected_normal"], value)
    low, high = (float(np.ravel(end)[0]) for end in ppi_py.ppi_mean_ci(truth, said, rest, alpha=0.05))
    if high - low > 1e-6:
        check("PPI++ bounds", table, found["corrected_normal"], max(low, 0), "low")
        check("PPI++ bounds", table, found["corrected_normal"], min(high, 1), "high")


def main(binary: Path, count: int, folder: Path) -> None:
    def stepsight(line: str) -> list[Json]:
        environment = {"HOME": str(folder), "STEPSIGHT_WORKSPACE": str(folder / "study"), "USER": "h1"}
        command = [str(binary), *line.split(), "--json"]
        printed = subprocess.run(command, cwd=folder, env=os.environ | environment, check=True, stdout=subprocess.PIPE)
        return [json.loads(row) for row in printed.stdout.splitlines()]

    def by_table(line: str, method: str = "--unweighted") -> list[tuple[int, list[Run], Json]]:
        rows = stepsight(f"{line} --by table {method}")[0]["rows"]
        return [(int(row["group"]["table"]), tables[int(row["group"]["table"])], row) for row in rows]

    tables = [make_table(random.Random(seed)) for seed in range(count)]
    with open(folder / "labels.jsonl", "w") as file:
        for table, runs in enumerate(tables):
            for item, run in enumerate(runs):
                for rater, answers in run.items():
                    kind = "judge" if rater in JUDGES else "human"
                    print(json.dumps({"table": table, "item": item, "rater": rater, "kind": kind} | answers), file=file)
    (folder / "own.toml").write_text(SCHEME)
    stepsight("init --scheme own.toml")
    stepsight("labels import labels.jsonl --without-traces --key table,item")

    for line, compare in [
        ("agree h1 j1 --field flag", check_yes_no),
        ("agree consensus j1 --field flag", check_ties),
        ("agree h1 j1 --field sort", check_category),
        ("agree h1 j1 --field sorts", check_sets),
        ("agree h1 j1 --field score", check_score),
        ("agree h1 j1 --field flag --score score --false-alarms 0,5%,25% --audit-budget 2%,25%", check_auc),
        ("agree h1 j1 j2 --field flag --score score --paired", check_delong),
        ("rates j1 --field flag --correct-with h1", check_corrected),
    ]:
        for table, runs, found in by_table(line):
            compare(table, runs, found)
    for field, level in [("flag", "nominal"), ("score", "interval")]:
        for table, runs, found in by_table(f"agree --among human --field {field}"):
            check_alpha(table, runs, found, field, level)
    pairs = stepsight("agree h1 --paired --field flag --by table --unweighted")
    for table, runs in enumerate(tables):
        check_pairs(table, runs, [pair["rows"][table] for pair in pairs])

    stepsight(f"queue draw sample --by j1.flag --size {sum(map(len, tables)) // 3} --seed 1")
    names = {run["id"]: run["name"] for run in stepsight("search")}
    drawn = {names[seat["run"]] for seat in stepsight("queue show sample")}
    for flags, compare_drawn in [("", check_drawn), ("--score score --false-alarms 5%,25%", check_drawn_scores)]:
        for table, runs, found in by_table(f"agree j3 j1 --field flag {flags}", "--queue sample"):
            compare_drawn(table, runs, [run for item, run in enumerate(runs) if f"{table}/{item}" in drawn], found)

    for name, times in compared.items():
        print(f"{times:6} compared, {undefined[name]:4} undefined: {name}")
    print(*failures[:30], f"{count} tables, {compared.total()} comparisons, {len(failures)} differ", sep="\n")
    sys.exit(bool(failures) or compared["accuracy"] < count)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if len(sys.argv) > 2 else 1000, Path(scratch))
