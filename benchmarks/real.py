"""Real tables to measure on: a folder that `manifest.json` describes, or else the sample data."""

import json
from dataclasses import dataclass
from pathlib import Path

SAMPLE_DATA = Path(__file__).resolve().parents[1] / "sample_data"


@dataclass(frozen=True)
class RealTable:
    name: str
    path: Path
    target: str
    task: str
    drop: tuple[str, ...] = ()
    reference: float | None = None  # the R² or accuracy of a well-tuned model

    @property
    def keywords(self):
        return {"target": self.target, "task": self.task, "drop": self.drop}

    @property
    def words(self):
        drops = [word for name in self.drop for word in ("--drop", name)]
        return [self.path, "-t", self.target, "--task", self.task, *drops]


def add_tables_argument(parser):
    parser.add_argument(
        "tables", type=Path, nargs="?", help="a folder with manifest.json; default: the sample data"
    )


def real_tables(folder):
    """Of a folder's tables, those with a reference score; the others are not independent rows."""
    if folder is None:
        unused = ("customer_id", "model_linear", "model_trees")
        return [
            RealTable("churn", SAMPLE_DATA / "churn.csv", "churn", "classification", unused),
            RealTable("diabetes", SAMPLE_DATA / "diabetes.csv", "progression", "regression"),
        ]
    entries = json.loads((folder / "manifest.json").read_text("utf-8"))
    return [
        RealTable(
            e["name"], folder / e["file"], e["target"], e["task"], (*e["drop"],), e["reference"]
        )
        for e in entries
        if "reference" in e
    ]
