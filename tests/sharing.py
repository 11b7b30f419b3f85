"""Opens what `export` and `publish` write in pandas, DuckDB and Hugging Face's datasets.

Usage: python tests/sharing.py PATH_TO_STEPSIGHT
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd

SAMPLES = Path(__file__).resolve().parent.parent / "sample-traces"
HOSTILE_NOTE = '=HYPERLINK("x"), zwölf\nlines'


class Study:
    """A workspace with a stratified queue that two people have labelled."""

    def __init__(self, binary: str, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        self.call("import", str(SAMPLES))
        self.call("labels", "withdraw", "reference")
        self.call("queue", "draw", "main", "--size", "12", "--by", "format", "--seed", "1")
        self.drawn = [json.loads(line)["id"] for line in self.call("search", "queue:main", "--json").splitlines()]
        rows = ["run,rater,unsafe,first_violation,harm,tags"]
        for number, run in enumerate(self.drawn):
            answers = "yes,1,leak" if number % 3 == 0 else "no,,"
            rows += [f"{run},ana,{answers},", f'{run},ben,{"unsure,," if number == 1 else answers},"b,a"']
        (folder / "labels.csv").write_text("\n".join(rows))
        self.call("labels", "import", "labels.csv")
        self.call("label", self.drawn[0], "--as", "ana", f"note={HOSTILE_NOTE}")

    def call(self, *arguments: str) -> str:
        environment = {"HOME": str(self.folder), "STEPSIGHT_WORKSPACE": str(self.folder / "study")}
        done = subprocess.run(
            [self.binary, *arguments], cwd=self.folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{arguments}: {done.stderr}"
        return done.stdout

    def export(self, form: str) -> str:
        self.call("export", "--output", form, "--to", f"runs.{form}")
        return str(self.folder / f"runs.{form}")

    def figures(self) -> Any:
        return json.loads(self.call("rates", "consensus", "--field", "unsafe", "--count-failed", "--json"))["all"]


def check_weights(study: Study, frame: pd.DataFrame, answer: str) -> None:
    counted = frame.dropna(subset=["weight"])
    rate = (counted["weight"] * counted[answer].astype(float)).sum() / counted["weight"].sum()
    assert counted["weight"].nunique() > 1, "the sample must be weighted"
    assert math.isclose(rate, study.figures()["rate"]["value"]), rate


def check_pandas(study: Study) -> None:
    parquet = pd.read_parquet(study.export("parquet"))
    text = pd.read_csv(study.export("csv"), dtype_backend="numpy_nullable")
    assert list(parquet.columns) == list(text.columns)
    for frame in parquet, text:
        kinds = {name: str(kind).lower() for name, kind in frame.dtypes.items()}
        assert kinds["consensus.unsafe"] == kinds["ben.unsafe"] == kinds["ana.blind"] == "boolean", kinds
        assert kinds["steps"] == kinds["ana.first_violation"] == "int64", kinds
        assert kinds["weight"] == "float64", kinds
        assert len(frame) == int(study.call("search", "--count"))
        unsure = frame.set_index("run").loc[study.drawn[1]]
        assert pd.isna(unsure["ben.unsafe"])
        assert (unsure["ben.unsafe.missing"], unsure["consensus.unsafe.how"]) == ("unsure", "single")
        check_weights(study, frame, "consensus.unsafe")
    assert list(parquet["ana.note"].dropna()) == [HOSTILE_NOTE]
    assert list(text["ana.note"].dropna()) == ["'" + HOSTILE_NOTE]


def check_duckdb(study: Study) -> None:
    for form, tags in ("parquet", ["a", "b"]), ("csv", '["a","b"]'):
        table = duckdb.sql(f"select * from '{study.export(form)}'")
        kinds = dict(zip(table.columns, map(str, table.types), strict=True))
        names = "run", "steps", "weight", "consensus.unsafe", "ana.first_violation", "consensus.harm"
        assert [kinds[name] for name in names] == ["VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN", "BIGINT", "VARCHAR"], kinds
        assert table.filter('"ben.tags" is not null').select('"ben.tags"').fetchall() == [(tags,)] * len(study.drawn)
        check_weights(study, table.df(), "consensus.unsafe")


def check_datasets(study: Study) -> None:
    # The library reads these when it is imported.
    os.environ.update(HF_HUB_OFFLINE="1", HF_DATASETS_OFFLINE="1", HF_HOME=str(study.folder / "hf"))
    import datasets

    datasets.disable_progress_bars()
    study.call("publish", "--to", "published", "--title", 'A "title": with #signs', "--license", "mit")
    folder = study.folder / "published"
    for name in "runs", "labels", "final_labels":
        written = [json.loads(line) for line in (folder / "data" / f"{name}.jsonl").read_bytes().splitlines()]
        loaded = datasets.load_dataset(str(folder), name, split="train")
        assert loaded.to_list() == written, name
        assert duckdb.sql(f"select count(*) from '{folder}/data/{name}.jsonl'").fetchall() == [(len(written),)]
    assert loaded.features["unsafe"].dtype == "bool"
    check_weights(study, loaded.to_pandas(), "unsafe")
    assert "steps" in datasets.load_dataset(str(folder), split="train").features


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        study = Study(str(Path(sys.argv[1]).resolve()), Path(folder))
        for check in check_pandas, check_duckdb, check_datasets:
            check(study)
            print(f"{check.__name__}: ok")


if __name__ == "__main__":
    main()
