"""Training a policy, and keeping it with its learning curve."""

import math
import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from bandit_envs.agents.learned.hyperparameters import RECIPES, recipe_for
from bandit_envs.agents.learned.model_file import require_learn_extra, save_model
from bandit_envs.arms.family import check_pairing
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.planning.plan import SetupWarning, Task
from bandit_envs.evaluation.report.charts import COLOURS, Chart, chart
from bandit_envs.evaluation.report.files import replacing, write_csv, write_text
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.game.scenario import Scenario
from bandit_envs.inputs import checks
from bandit_envs.inputs.keywords import EnvKeywords, spelled_out
from bandit_envs.questions.registry import QUESTIONS

MOST_ARMS = 200
_CURVE_COLUMNS = ["steps", "episodes", "risk", "risk_low", "risk_high", "samples", "samples_low", "samples_high"]


@spelled_out
def train(
    env_id: str,
    out: str | os.PathLike[str],
    *,
    algorithm: str = "ppo",
    shield: bool = False,
    steps: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **arguments: Unpack[EnvKeywords],
) -> pd.DataFrame:
    """Train a Stable-Baselines3 policy and save it, for the agent `sb3`.

    It needs the `learn` extra. The model plays only the question, number of arms and k that it was trained on.

    Args:
        env_id: MeanSign-v0, BestArm-v0 or TopK-v0.
        out: The model's file. The learning curve is saved beside it, as `.curve.csv` and `.curve.svg`.
        algorithm: "ppo" or "dqn".
        shield: Whether to train under `Shield`, so that the policy learns only where to sample and its answers are
            proved. It needs "ppo".
        steps: The number of training steps. Default: from 400,000 to 4 million, by the question and `shield`.
        seed: Seeds the network and its episodes, which are never those of `evaluate`.
        overwrite: Whether to replace a file that is at `out` already.
        **arguments: The environment's, such as `n_arms`, `cost` and `budget`.

    Returns:
        The learning curve: steps, episodes, and the mean risk and samples while exploring, each with a 95% interval.

    Raises:
        ValueError: If an argument is not valid, `out` exists, or the `learn` extra is missing.

    Example:
        >>> from bandit_envs.evaluation import evaluate, train
        >>> curve = train("MeanSign-v0", "model.zip", steps=8192, cost=0.002, budget=50)
        >>> list(curve.columns[:3])
        ['steps', 'episodes', 'risk']
        >>> len(evaluate("MeanSign-v0", "sb3,path=model.zip", episodes=5, jobs=1, budget=50).episodes)
        5
    """
    out = Path(out)
    seed = checks.integer("seed", seed, 0)
    shield = checks.flag("shield", shield)
    algorithm = checks.choice("algorithm", algorithm, ("ppo", "dqn"))
    scenario = _checked_scenario(env_id, arguments, algorithm, shield)
    if out.is_dir() or (out.exists() and not overwrite):
        alternative = ", or give --overwrite" if out.is_file() else ""
        raise ValueError(f"{out} exists already; choose another name{alternative}")
    require_learn_extra()
    from bandit_envs.agents.learned.recipe import fit

    steps = recipe_for(scenario, shield).steps if steps is None else checks.integer("steps", steps, 1, 10**10)
    out.parent.mkdir(parents=True, exist_ok=True)
    rows: list[list[float]] = []
    with replacing(out) as draft, progress_bar(steps) as advance:
        draft.touch()  # a folder that cannot be written shows before the work

        def report(done: int, ended: Floats) -> None:
            risk = intervals.mean(ended @ [1, scenario.problem.cost])
            samples = intervals.mean(ended[:, 1])
            reported = int(rows[-1][0]) if rows else 0
            advance(done - reported, f"risk {risk.value:.4g}, {samples.value:.4g} samples")
            rows.append([done, len(ended), *risk, *samples])

        model, wrapping = fit(scenario, algorithm, shield, steps, seed, report)
        save_model(draft, model, scenario.problem, wrapping, {"algorithm": algorithm, "steps": steps, "seed": seed})
    curve = pd.DataFrame(rows, columns=_CURVE_COLUMNS)
    write_csv(out.with_suffix(".curve.csv"), curve)
    figure = _draw(curve, "samples" if shield else "risk")
    write_text(out.with_suffix(".curve.svg"), figure.render("svg").decode())
    return curve


def _checked_scenario(env_id: str, arguments: Mapping[str, Any], algorithm: str, shield: bool) -> Scenario:
    task = Task(env_id, env_id, arguments)
    problem = task.scenario.problem
    if problem.question not in RECIPES:
        *first, last = (QUESTIONS[name].env_id for name in RECIPES)
        raise WrongQuestion(f"there is no recipe for {task.env_id}; train on {', '.join(first)} or {last}")
    check_pairing(problem, needs_shared_items=False, subject="training")
    checks.integer("the number of arms to train on", problem.n_arms, 1, MOST_ARMS)
    if shield:
        if algorithm == "dqn":
            raise ValueError("DQN takes no action masks, so it cannot train under the shield; use ppo")
        if problem.epsilon == 0 and task.scenario.instance.fixed is None:
            warnings.warn(
                "with random means and no epsilon, near ties make a proof endless", SetupWarning, stacklevel=3
            )
        return task.scenario
    if problem.fixed_budget:
        return task.scenario
    if problem.cost == 0:
        raise ValueError("with a cost of 0 the best policy never stops; give a cost above 0, or --shield")
    if problem.budget > 1 / problem.cost:  # more pulls would cost more than an error
        return Task(env_id, env_id, {**arguments, "budget": math.ceil(1 / problem.cost)}).scenario
    return task.scenario


def _draw(curve: pd.DataFrame, name: str) -> Chart:
    charts: list[Chart] = []
    with chart(charts, "", xlabel="training steps (millions)", ylabel=f"mean {name} while exploring") as axes:
        millions = curve["steps"].to_numpy(float) / 1e6
        low, middle, high = (curve[name + end].to_numpy(float) for end in ("_low", "", "_high"))
        axes.plot(millions, middle, color=COLOURS[0])
        axes.fill_between(millions, low, high, color=COLOURS[0], alpha=0.2, linewidth=0, label="95% interval")
    return charts[0]
