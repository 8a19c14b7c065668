"""Training a policy, and keeping it with its learning curve."""

import warnings
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.agents.learned.hyperparameters import NETWORKS, Network
from bandit_envs.agents.learned.model_file import require_learn_extra, save_model
from bandit_envs.arrays import Floats
from bandit_envs.episodes.scenario import Scenario
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.planning.options import TrainingOptions
from bandit_envs.evaluation.planning.plan import SetupWarning, Task
from bandit_envs.evaluation.report.charts import COLOURS, Chart, chart
from bandit_envs.evaluation.report.files import check_free, check_writable, replacing, write_csv, write_text
from bandit_envs.game.design import IndependentArms
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments, FilePath
from bandit_envs.inputs.options import or_default, spelled_out
from bandit_envs.questions.registry import QUESTIONS
from bandit_envs.wrappers.arm_features import horizon_of

MOST_ARMS = 200
MOST_SIZES = 16
_CURVE_COLUMNS = ["steps", "episodes", "risk", "risk_low", "risk_high", "samples", "samples_low", "samples_high"]


@spelled_out(TrainingOptions, passed_on=Arguments)
def train(env_id: str, out: FilePath, **arguments: Any) -> pd.DataFrame:
    """Train a Stable-Baselines3 policy and save it.

    It needs the `learn` extra. The model plays only the question that it was trained on.

    Args:
        env_id: MeanSign-v0, BestArm-v0 or TopK-v0.
        out: The model's file. The learning curve is saved beside it, as `.curve.csv` and `.curve.svg`.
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
    options, env_arguments = TrainingOptions.split(arguments)
    network = NETWORKS[options.network]
    scenarios = [_checked_scenario(env_id, each, network, options) for each in _at_sizes(env_arguments, options.sizes)]
    problem = scenarios[0].problem
    check_free(out, options.overwrite)
    require_learn_extra()
    from bandit_envs.agents.learned.recipe import fit

    steps = or_default(options.steps, network.recipe_for(problem.question, options.shield).steps)
    check_writable(out)
    rows: list[list[float]] = []
    with progress_bar(steps) as advance:

        def report(done: int, ended: Floats) -> None:
            risk = intervals.mean(ended @ [1, problem.cost])
            samples = intervals.mean(ended[:, 1])
            reported = int(rows[-1][0]) if rows else 0
            advance(done - reported, f"risk {risk.value:.4g}, {samples.value:.4g} samples")
            rows.append([done, len(ended), *risk, *samples])

        model, wrapping = fit(scenarios, network, options.algorithm, options.shield, steps, options.seed, report)
    training: dict[str, Any] = {"algorithm": options.algorithm, "steps": steps, "seed": options.seed}
    if options.sizes is not None:
        training["sizes"] = [[each.problem.n_arms, each.problem.k] for each in scenarios]
    with replacing(out) as draft:
        save_model(draft, model, problem, wrapping, training)
    curve = pd.DataFrame(rows, columns=_CURVE_COLUMNS)
    write_csv(curve_path(out, "csv"), curve)
    figure = _draw(curve, "samples" if options.shield else "risk")
    write_text(curve_path(out, "svg"), figure.render("svg").decode())
    return curve


def curve_path(model: Path, format: str) -> Path:
    """Return the path of a model's curve. Only ".zip" is dropped, so that cost-0.01 and cost-0.02 get one each."""
    return model.with_name(f"{model.name.removesuffix('.zip')}.curve.{format}")


def _at_sizes(arguments: Mapping[str, Any], sizes: Any) -> list[Mapping[str, Any]]:
    """Return the environment's arguments at each of the sizes."""
    if sizes is None:
        return [arguments]
    if arguments.get("n_arms") is not None:
        raise ValueError("sizes takes the place of n_arms; give one of them")
    try:
        listed = [each.split(":") for each in sizes.split(",")] if isinstance(sizes, str) else sizes
        listed = list(islice(listed, MOST_SIZES + 1))
        named = [dict(zip(("n_arms", "k")[: np.size(each)], map(int, np.ravel(each)), strict=True)) for each in listed]
    except (TypeError, ValueError):
        raise ValueError(f"sizes must be numbers of arms, or pairs with k, as in 20:5,100:10; not {sizes!r}") from None
    if not 1 <= len(named) <= MOST_SIZES:
        raise ValueError(f"the number of sizes must be at least 1 and at most {MOST_SIZES}")
    return [{**arguments, **size} for size in named]


def _checked_scenario(
    env_id: str, arguments: Mapping[str, Any], network: Network, options: TrainingOptions
) -> Scenario:
    """Return the scenario to train on; refuse one that no policy could learn."""
    task = Task(env_id, env_id, arguments)
    problem = task.scenario.problem
    if problem.question not in network.recipes:
        *first, last = (QUESTIONS[name].env_id for name in network.recipes)
        raise WrongQuestion(f"there is no recipe for {task.env_id}; train on {', '.join(first)} or {last}")
    problem.design.check_among([IndependentArms], "training")
    checks.integer("the number of arms to train on", problem.n_arms, 1, MOST_ARMS)
    if options.shield:
        if options.algorithm == "dqn":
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
    if problem.budget > horizon_of(problem):
        return Task(env_id, env_id, {**arguments, "budget": horizon_of(problem)}).scenario
    return task.scenario


def _draw(curve: pd.DataFrame, name: str) -> Chart:
    charts: list[Chart] = []
    with chart(charts, "", xlabel="training steps (millions)", ylabel=f"mean {name} while exploring") as axes:
        millions = curve["steps"].to_numpy(float) / 1e6
        low, middle, high = (curve[name + end].to_numpy(float) for end in ("_low", "", "_high"))
        axes.plot(millions, middle, color=COLOURS[0])
        axes.fill_between(millions, low, high, color=COLOURS[0], alpha=0.2, linewidth=0, label="95% interval")
    return charts[0]
