"""What an experiment is given, and what it gives back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from bandit_envs.evaluation.execution.runner import count_jobs
from bandit_envs.evaluation.harness import AgentError, run_plan
from bandit_envs.evaluation.planning.plan import Assignment, Plan, Task, entrants_of
from bandit_envs.evaluation.report.charts import Chart, Palette
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.report.tables import TextTable
from bandit_envs.evaluation.reproduce.claims import Claim
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import spec_with_path

Size = TypeVar("Size")
_TUNING_SEED = 10**6  # With this offset, no rule is tuned on the episodes that test it.


@dataclass
class Section:
    """An experiment's part of the page."""

    title: str
    text: str
    # A key follows the experiment's name in that of the CSV file.
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    charts: list[Chart] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    text_tables: list[TextTable] = field(default_factory=list)


@dataclass
class ExperimentContext:
    """The options of one `reproduce`, and ways to play and to train that keep their work in its folder."""

    out: Path
    quick: bool = False
    seed: int = 0
    jobs: int | None = None
    data_dir: Path | None = None
    overwrite: bool = False

    def open(self, palette: Palette) -> None:
        """Check the options, and make the folder."""
        self.seed = checks.integer("seed", self.seed, 0, 10**15)
        self.palette = palette
        count_jobs(self.jobs)
        if (self.out / "report.html").exists() and not (self.overwrite or self._work.is_dir()):
            raise ValueError(f"{self.out / 'report.html'} is another run's; choose another folder, or give --overwrite")
        self._work.mkdir(parents=True, exist_ok=True)

    def size(self, full: Size, quick: Size) -> Size:
        return quick if self.quick else full

    def play(self, name: str, env_id: str, agents: Any, settings: Iterable[dict[str, Any]], seed: int = 0) -> Results:
        """Play the agents.

        Each setting is an environment's arguments and its `episodes`. `seed` is added to the context's.
        """
        entrants = entrants_of(agents)
        assignments = []
        for place, setting in enumerate(settings):
            task = Task(str(place), env_id, {key: value for key, value in setting.items() if key != "episodes"})
            assignments += [Assignment(task, entrant, setting["episodes"]) for entrant in entrants]
        plan = Plan(name, assignments, self.seed + seed)
        results = run_plan(plan, jobs=self.jobs, out=self._work / name, overwrite=self.overwrite, report=False)
        if results.failures:
            raise AgentError(str(results.failures[0]))
        return results

    def sweep(self, name: str, env_id: str, agents: Any, settings: list[dict[str, Any]]) -> pd.DataFrame:
        """Play the agents, and return the summary with each row's arguments in front."""
        summary = self.play(name, env_id, agents, settings).summary
        arguments = pd.DataFrame(settings).drop(columns=["episodes", "data", "gold"], errors="ignore")
        rows = arguments.iloc[summary["problem"].astype(int)].reset_index(drop=True)
        return rows.join(summary.drop(columns=["problem", "top_answer", "top_answer_rate", *rows], errors="ignore"))

    def model(
        self, name: str, env_id: str, network: str, quick_steps: int, steps: int | None = None, **options: Any
    ) -> str:
        """Train a policy, and return its spec. One that an earlier run has left is used again.

        The network is always named, so that a change of `train`'s default cannot change what a page compares.
        """
        from bandit_envs.agents.learned.hyperparameters import NETWORKS
        from bandit_envs.evaluation.training import train

        path = self._work / f"{name}.zip"
        if self.overwrite or not path.exists():
            train(
                env_id,
                path,
                seed=self.seed,
                steps=self.size(steps, quick_steps),
                overwrite=True,
                network=network,
                **options,
            )
        return spec_with_path(NETWORKS[network].agent, str(path))

    @property
    def _work(self) -> Path:
        suffix = "-quick" if self.quick else ""
        return self.out / f"seed-{self.seed}{suffix}"


def tuned_top_two(
    context: ExperimentContext, name: str, setting: dict[str, Any], heights: Sequence[float], falls: Sequence[float]
) -> str:
    """Tune a top-two rule as a network is tuned, for one prior and one price, and return the spec of least risk.

    Its threshold falls with time. `setting` includes the episodes.
    """
    grid = product(("eb-tci", "ttucb"), heights, falls)
    agents = [
        f"top-two,sampler={sampler},threshold=falling,height={height},fall={fall}" for sampler, height, fall in grid
    ]
    summary = context.play(
        name, "BestArm-v0", context.size(agents, quick=agents[:2]), [setting], seed=_TUNING_SEED
    ).summary
    return str(summary.loc[summary["risk"].idxmin(), "agent"])
