"""The studies whose logs are kept in tests/stored/logs, and the fixed stream of rewards that feeds them.

With a release on the path, `python tests/released/logged_studies.py FOLDER` writes a log of each study at each of its
stages, and `readings.json`, which says what that release made of them.
"""

import json
import random
import shutil
import sys
import tempfile
import warnings
from pathlib import Path
from statistics import NormalDist

from bandit_envs.evaluation import Study, StudyWarning

MEANS = {"good": 0.9, "fair": 0.5, "poor": 0.1, "late": 0.2}
FIRST_ARMS = ["fair", "good", "poor"]
OPTIONS = {
    "best": {"bounds": (0, 1)},
    "minimize": {"bounds": (0, 1), "minimize": True},
    "named-agent": {"bounds": (0, 1), "agent": "kl-lucb", "delta": 0.2},
    "top-k": {"bounds": (0, 1), "k": 2},
    "top-k-epsilon": {"bounds": (0, 1), "k": 2, "epsilon": 0.1},
    "threshold": {"bounds": (0, 1), "threshold": 0.7, "epsilon": 0.1},
    "sigma": {"sigma": 0.3},
    "unknown-sigma": {"sigma": "unknown"},
    "items": {"bounds": (0, 1), "items": range(60)},
    "population": {"bounds": (0, 1), "items": range(90), "target": "population", "epsilon": 0.1},
    "added-arm": {"bounds": (0, 1), "epsilon": 0.1},
    "top-one": {"bounds": (0, 1), "k": 1},
    "best-epsilon": {"bounds": (0, 1), "epsilon": 0.1},
    "sigma-epsilon": {"sigma": 0.3, "epsilon": 0.1},
}
OUTDATED = ("best-epsilon", "sigma-epsilon")  # The races that began these logs have changed since.
INTERRUPTED = ("best", "top-k", "threshold", "sigma", "items", "added-arm")
STAGES = {kind: ["paused", "answered", *(["open", "redrawn"] if kind in INTERRUPTED else [])] for kind in OPTIONS}


def reopened(kind, log):
    return Study([*FIRST_ARMS, "late"] if kind == "added-arm" else FIRST_ARMS, log=log, **OPTIONS[kind])


def tell(study, kind, request):
    """A reward depends only on the arm and its pull or item, so the order of the requests does not matter."""
    options = OPTIONS[kind]
    place = study.item(request) if "items" in options else request.pull
    chance = random.Random(f"{request.arm} {place}").random()
    mean = MEANS[request.arm]
    study.tell(request, round(NormalDist(mean, 0.3).inv_cdf(chance), 2) if "sigma" in options else float(chance < mean))


def finish(study, kind, counts=None):
    """The results of the open requests come in first. A request beyond its arm's `counts` is left open."""
    for request in study.pending:
        tell(study, kind, request)
    while request := study.ask():
        if counts is None or request.pull < counts[request.arm]:
            tell(study, kind, request)


def standing(study):
    result = study.result
    return {
        "outcome": result.outcome,
        "answer": result.answer,
        "guarantee": result.guarantee.kind.value,
        "counts": result.counts,
        "means": result.means,
        "pending": sorted([request.arm, request.pull] for request in study.pending),
    }


def write_log(kind, stage, log):
    study = Study(FIRST_ARMS, log=log, **OPTIONS[kind])
    for _ in range(9):
        tell(study, kind, study.ask())
    if kind == "added-arm":
        study.add_arm("late")
        for _ in range(5):
            tell(study, kind, study.ask())
    if stage in ("open", "redrawn"):
        first, second, *others = study.ask(4)
        for request in others:
            tell(study, kind, request)
        if stage == "redrawn":
            tell(study, kind, second)
            study.retry(first)
            tell(study, kind, study.ask())
    if stage == "answered":
        finish(study, kind)
    study.close()


def reading_of(kind, log):
    with tempfile.TemporaryDirectory() as folder:
        study = reopened(kind, shutil.copy(log, folder))
        opened = standing(study)
        finish(study, kind)
        return {"opened": opened, "finished": standing(study)}


def write_all(folder):
    lines = []
    for kind, stages in STAGES.items():
        for stage in stages:
            log = folder / f"{kind}-{stage}.csv"
            write_log(kind, stage, log)
            log.with_name(f".{log.name}.lock").unlink(missing_ok=True)
            lines.append(f'"{log.stem}": {json.dumps(reading_of(kind, log))}')
    (folder / "readings.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)
    Path(sys.argv[1]).mkdir()
    write_all(Path(sys.argv[1]))
