"""Training a policy, and keeping it with its checkpoint and its learning curve."""

import importlib.util
import os
import time
import warnings
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_envs.agents.learned.hyperparameters import BETTING_BUDGET, ID_RECIPES, NETWORKS, Recipe
from bandit_envs.agents.learned.model_file import describe_model, save_model
from bandit_envs.agents.learned.wrapping import Answers, Wrapping
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.execution.progress import progress_bar
from bandit_envs.evaluation.planning.options import TrainingOptions
from bandit_envs.evaluation.planning.plan import SetupWarning, Task
from bandit_envs.evaluation.report.charts import COLOURS, Chart, chart
from bandit_envs.evaluation.report.files import check_free, check_writable, replacing, write_csv, write_text
from bandit_envs.evaluation.storage import fingerprint
from bandit_envs.evaluation.storage.digests import digest
from bandit_envs.evaluation.storage.fingerprint import Fingerprints
from bandit_envs.game.design import IndependentArms
from bandit_envs.game.refusals import WrongQuestion
from bandit_envs.inputs import checks
from bandit_envs.inputs.arguments import Arguments, FilePath
from bandit_envs.inputs.extras import require_extra
from bandit_envs.inputs.options import or_default, spelled_out
from bandit_envs.questions.registry import QUESTIONS, wrapped_id
from bandit_envs.wrappers.arm_features import horizon_of
from bandit_envs.wrappers.expected_loss import has_posterior

MOST_ARMS = 200
MOST_SIZES = 16
_CURVE_COLUMNS = ["steps", "episodes", "risk", "risk_low", "risk_high", "samples", "samples_low", "samples_high"]


@spelled_out(TrainingOptions, passed_on=Arguments)
def train(env_id: str, out: FilePath, **arguments: Any) -> pd.DataFrame:
    """Train a Stable-Baselines3 policy and save it.

    It needs the `learn` extra. The model plays only the question that it was trained on. Until the training ends, a
    checkpoint stands beside `out`, from which the same call resumes. A checkpoint holds neither open episodes nor DQN's
    replay buffer, so a resumed training does not end with the same weights as an unbroken one.

    Args:
        env_id: MeanSign-v0, BestArm-v0, TopK-v0, MeanSignStopping-v0, BestArmStopping-v0 or MeanSignBetting-v0.
        out: The model's file. The learning curve is saved beside it, as `.curve.csv` and `.curve.svg`.
        **arguments: The environment's, such as `n_arms`, `cost` and `budget`.

    Returns:
        The learning curve: steps, episodes, and the mean risk and samples while exploring, each with a 95% interval.

    Raises:
        ValueError: If an argument is not valid, `out` exists, its checkpoint has other settings, or a package is
            missing.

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
    tasks = [_checked_task(env_id, each, options) for each in _at_sizes(env_arguments, options.sizes)]
    check_free(out, options.overwrite)
    require_extra("learn", "training")
    tensorboard_log = _checked_log_folder(options.tensorboard_log)
    from bandit_envs.agents.learned.recipe import checked_callbacks

    callbacks = checked_callbacks(options.callback)
    training = _Training(tasks, options, beside(out, "checkpoint.zip"))
    check_writable(out)
    training.run(callbacks, tensorboard_log, name=out.name.removesuffix(".zip"))
    training.save(out)
    curve = pd.DataFrame(training.rows, columns=_CURVE_COLUMNS)
    write_csv(beside(out, "curve.csv"), curve)
    figure = _draw(curve, "samples" if training.wrapping.is_proved else "risk")
    write_text(beside(out, "curve.svg"), figure.render("svg").decode())
    training.checkpoint.unlink(missing_ok=True)
    return curve


def beside(model: Path, ending: str) -> Path:
    """Return the path of a model's other file. Only ".zip" is dropped, so that cost-0.01 and cost-0.02 get one each."""
    return model.with_name(f"{model.name.removesuffix('.zip')}.{ending}")


class _Training:
    """One training, which goes on from its checkpoint if there is one."""

    def __init__(self, tasks: list[Task], options: TrainingOptions, checkpoint: Path) -> None:
        from bandit_envs.agents.learned.recipe import Trainer

        self.checkpoint = checkpoint
        self._task = tasks[0]
        self._options = options
        scenarios = [task.scenario for task in tasks]
        self.wrapping, recipe = _method(self._task, options)
        self._steps = or_default(options.steps, recipe.steps)
        self._record: dict[str, Any] = {"algorithm": options.algorithm, "steps": self._steps, "seed": options.seed}
        if options.sizes is not None:
            self._record["sizes"] = [[each.problem.n_arms, each.problem.k] for each in scenarios]
        chosen = {
            "the environment": self._task.env_id,
            "network": _network_for(self._task, options),
            "shield": options.shield,
            "the recipe": digest(tuple(recipe)),
        }
        self._settings = fingerprint.of_task(self._task, options.seed) | self._record | chosen
        progress = self._earlier_progress()
        done = progress["steps"] if progress else 0
        self.rows: list[list[float]] = progress["curve"] if progress else []
        self._trainer = Trainer(scenarios, self.wrapping, recipe, options.algorithm, options.seed, done)
        if progress:
            self._trainer.restore(checkpoint)

    def run(self, callbacks: list[Any], tensorboard_log: str | None, name: str) -> None:
        from bandit_envs.agents.learned.recipe import Watcher

        self._saved_at = time.monotonic()
        watcher = Watcher(self._trainer.env.ended, self._steps, self._report, self._save_if_due)
        try:
            with progress_bar(self._steps, self._reported) as self._advance:
                self._trainer.learn(self._steps, [watcher, *callbacks], tensorboard_log, name)
        finally:  # A simulator's state may have changed, which must not count as a change of the settings.
            after = fingerprint.of_task(self._task, self._options.seed)
            fingerprint.note_played(Fingerprints({"": self._settings}, {}), Fingerprints({"": after}, {}))

    def save(self, path: Path, **parts: dict[str, Any]) -> None:
        model = self._trainer.model
        training = self._record | {"steps": min(self._steps, model.num_timesteps)}  # A callback may end it early.
        with replacing(path) as draft:
            save_model(draft, model, self._task.scenario.problem, self.wrapping, training=training, **parts)

    def _earlier_progress(self) -> dict[str, Any] | None:
        if not self.checkpoint.exists():
            return None
        try:
            model = describe_model(str(self.checkpoint))
            if model is None or model.progress is None:
                raise ValueError(f"{self.checkpoint} is in the place of this training's checkpoint, and is none")
            if changes := fingerprint.changes(model.progress["settings"], self._settings):
                raise ValueError(
                    f"{self.checkpoint} holds a training with other settings, which its own call would resume: "
                    + ", ".join(changes)
                )
        except ValueError as error:
            if self._options.overwrite and self.checkpoint.is_file():
                return None
            raise ValueError(f"{error}. Choose another --out, or give --overwrite to start again") from None
        return model.progress

    @property
    def _reported(self) -> int:
        return int(self.rows[-1][0]) if self.rows else 0

    def _report(self, done: int, ended: Floats) -> dict[str, float]:
        risk = intervals.mean(ended @ [1, self._task.scenario.problem.cost])
        samples = intervals.mean(ended[:, 1])
        self._advance(done - self._reported, f"risk {risk.value:.4g}, {samples.value:.4g} samples")
        self.rows.append([done, len(ended), *risk, *samples])
        return {"risk": risk.value, "samples": samples.value}

    def _save_if_due(self) -> None:
        if time.monotonic() - self._saved_at >= self._options.checkpoint_seconds:
            progress = {"steps": self._trainer.model.num_timesteps, "curve": self.rows, "settings": self._settings}
            self.save(self.checkpoint, progress=progress)
            self._saved_at = time.monotonic()


def _network_for(task: Task, options: TrainingOptions) -> str:
    has_recipe = task.scenario.problem.question in NETWORKS["set"].recipes and not wrapped_id(task.env_id)
    is_set = options.needs_set_network or (has_recipe and options.algorithm == "ppo")
    return options.network or ("set" if is_set else "flat")


def _method(task: Task, options: TrainingOptions) -> tuple[Wrapping, Recipe]:
    problem = task.scenario.problem
    if wrapped := wrapped_id(task.env_id):
        return Wrapping.of_id(wrapped, problem.budget), ID_RECIPES[wrapped.env_id]
    network = NETWORKS[_network_for(task, options)]
    recipe = network.recipe_for(problem.question, options.shield, has_posterior(task.scenario))
    answers: Answers = "budget" if problem.fixed_budget and problem.cost == 0 and not options.shield else "stop"
    return Wrapping(network.observation, answers, recipe.growth, options.shield, horizon=problem.budget), recipe


def _checked_log_folder(folder: FilePath | None) -> str | None:
    if folder is None:
        return None
    if importlib.util.find_spec("tensorboard") is None:
        raise ValueError("tensorboard_log needs the tensorboard package: pip install tensorboard")
    check_writable(Path(folder, "events"))
    return os.fspath(folder)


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


def _checked_task(env_id: str, arguments: Mapping[str, Any], options: TrainingOptions) -> Task:
    """Return the problem to train on; refuse one that no policy could learn."""
    task = Task(env_id, env_id, arguments)
    problem = task.scenario.problem
    network = NETWORKS[_network_for(task, options)]
    wrapped = wrapped_id(env_id)
    if wrapped and (options.shield or options.needs_set_network):
        raise ValueError(
            f"{wrapped.env_id} chooses the pulls itself, so it takes no shield, set network or sizes; for those, train "
            f"on {wrapped.base_id}"
        )
    if problem.question not in network.recipes:
        *first, last = (QUESTIONS[name].env_id for name in network.recipes)
        raise WrongQuestion(f"there is no recipe for {task.env_id}; train on {', '.join(first)} or {last}")
    problem.design.check_among([IndependentArms], "training")
    checks.integer("the number of arms to train on", problem.n_arms, 1, MOST_ARMS)
    if _method(task, options)[0].answers == "bet":
        if options.algorithm == "dqn":
            raise ValueError("DQN has only discrete actions, and a bet is two numbers; use ppo")
        return Task(env_id, env_id, {"budget": BETTING_BUDGET, **task.arguments})
    if options.shield:
        if options.algorithm == "dqn":
            raise ValueError("DQN takes no action masks, so it cannot train under the shield; use ppo")
        if problem.epsilon == 0 and task.scenario.instance.fixed is None:
            warnings.warn(
                "with random means and no epsilon, near ties make a proof endless", SetupWarning, stacklevel=3
            )
        return task
    if problem.fixed_budget:
        return task
    if problem.cost == 0:
        other_way = "" if wrapped else ", or --shield"
        raise ValueError(f"with a cost of 0 the best policy never stops; give a cost above 0{other_way}")
    if not wrapped and problem.budget > horizon_of(problem):
        return Task(env_id, env_id, {**arguments, "budget": horizon_of(problem)})
    return task


def _draw(curve: pd.DataFrame, name: str) -> Chart:
    charts: list[Chart] = []
    with chart(charts, "", xlabel="training steps (millions)", ylabel=f"mean {name} while exploring") as axes:
        millions = curve["steps"].to_numpy(float) / 1e6
        low, middle, high = (curve[name + end].to_numpy(float) for end in ("_low", "", "_high"))
        axes.plot(millions, middle, color=COLOURS[0])
        axes.fill_between(millions, low, high, color=COLOURS[0], alpha=0.2, linewidth=0, label="95% interval")
    return charts[0]
