"""The public scenes, their labels, and the program that draws and measures them."""

import csv
import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
# As `Up::ALL` and `Front::ALL` list them.
UPS = ["x", "y", "z", "-x", "-y", "-z"]
FRONTS = ["z", "x", "-z", "-x"]


def read_table(name: str) -> list[dict[str, str]]:
    with (HERE / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


@dataclass(frozen=True)
class Source:
    name: str
    mode: str
    kind: str
    repository: str
    path: Path


def tuning_sources(folder: Path) -> list[Source]:
    """Those of sources.tsv that may be fitted to. Each lies in folder/SPLIT/MODEs/NAME/."""
    rows = [row for row in read_table("sources.tsv") if row["split"] == "tuning"]
    return [
        Source(
            row["name"],
            row["mode"],
            row["kind"],
            row["repository"],
            folder / "tuning" / f"{row['mode']}s" / row["name"] / row["model"],
        )
        for row in rows
    ]


@dataclass(frozen=True)
class Pose:
    """The axes that may be up, the best first, and the sides that are the front when that one is."""

    ups: list[str]
    fronts: list[str]


def read_poses() -> dict[str, Pose]:
    def axes(text: str) -> list[str]:
        return text.split(",") if text else []

    return {row["name"]: Pose(axes(row["ups"]), axes(row["fronts"])) for row in read_table("labels/poses.tsv")}


class Measurer:
    """Runs measure.rs, and keeps its answers in a folder. Delete that when the renderer or a measure changes."""

    def __init__(self, cache: Path) -> None:
        self.cache = cache
        cache.mkdir(parents=True, exist_ok=True)
        subprocess.run(["cargo", "build", "--release", "--example", "measure"], cwd=ROOT, check=True)
        program = ROOT / "target/release/examples/measure"
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.fingerprint: str = self.read()["fingerprint"]

    def read(self) -> Json:
        assert self.process.stdout
        answer: Json = json.loads(self.process.stdout.readline())
        if "error" in answer:
            raise RuntimeError(answer["error"])
        return answer

    def ask(self, source: Source, task: str, **arguments: object) -> Json:
        request = json.dumps({"scene": str(source.path), "task": task, **arguments})
        kept = self.cache / f"{task}-{source.name}-{hashlib.sha256(request.encode()).hexdigest()[:12]}.json"
        if not kept.exists():
            assert self.process.stdin
            print(request, file=self.process.stdin, flush=True)
            kept.write_text(json.dumps(self.read()))
        return dict(json.loads(kept.read_text()))

    def outside(self, source: Source, up: str | None) -> Json:
        """The embeddings of its outside views, and under "picture" the file that shows them."""
        thirds = hashlib.sha256(source.name.encode()).digest()[0] % 3
        picture = str(self.cache / f"outside-{source.name}.png")
        return self.ask(source, "outside", up=up, thirds=thirds, picture=picture) | {"picture": picture}
