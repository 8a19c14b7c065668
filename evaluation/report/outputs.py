"""Which files in a folder have the names that a run's report writes."""

import re
from pathlib import Path

from bandit_envs.evaluation.storage.store import FILE

_TABLES = re.compile(
    r"report\.html|(episodes|summary|comparisons|curves|leaderboard)\.csv|(table|summary|leaderboard)\.(md|tex)"
)
_FIGURES = re.compile(
    r"(\d+-.*)?(allocation|error|error-curve|leaderboard|paid-cells|regret|regret-curve|regret-distribution"
    r"|stopping-times|sweep-\w+(-ratio)?)\.(pdf|csv)"
)


def report_files(folder: Path) -> list[Path]:
    tables = [path for path in folder.glob("*") if _TABLES.fullmatch(path.name)]
    return sorted(tables) + sorted(path for path in folder.glob("figures/*") if _FIGURES.fullmatch(path.name))


def refuse_foreign_files(folder: Path, way_out: str = "choose another folder") -> None:
    """Refuse a folder that has files with a report's names but no store, since those files are somebody else's."""
    if not (folder / FILE).exists() and (found := report_files(folder)):
        raise ValueError(f"{found[0]} exists already; {way_out}")
