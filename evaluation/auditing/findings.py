"""What an audit found, and what it could have missed."""

from dataclasses import dataclass, field
from typing import Any

from bandit_envs.evaluation.analysis import intervals
from bandit_envs.evaluation.analysis.intervals import Estimate
from bandit_envs.evaluation.auditing.trials import Auditor, Trial
from bandit_envs.evaluation.planning.repeat_command import typable
from bandit_envs.evaluation.text import number, printable


@dataclass(frozen=True)
class Audit:
    """What `audit` found on the instance where the agent did worst. `str` tells it all.

    Attributes:
        violated: Whether the agent was shown to be wrong more often than delta. False is no proof that it is not.
        instance: That instance, as the environment's arguments.
        delta: Its delta.
        error: The share of wrong answers there, then the ends of its interval.
        command: What repeats those episodes.
        text: The whole account, with how large an error could have been missed.
        showed_nothing: Whether most episodes ended undecided, even where an answer was within reach.

    Example:
        >>> from bandit_envs.evaluation import audit
        >>> finding = audit("MeanSign-v0", "random", means=0.6, delta=0.01, seconds=1, jobs=1)
        >>> estimate, low, high = finding.error
        >>> finding.delta < low < estimate < high
        True
    """

    violated: bool
    instance: dict[str, Any]
    delta: float
    error: tuple[float, float, float]
    command: str
    text: str = field(repr=False)
    showed_nothing: bool = False

    def __str__(self) -> str:
        return self.text


def conclude(
    auditor: Auditor, *, held: dict[str, Any], all_trials: list[Trial], tried: list[Trial], worst: Trial, level: float
) -> Audit:
    """Word the finding. The `worst` instance was tested at `level`, and the agent refused those not `tried`."""
    violated = worst.p_value < level
    error = intervals.rate(worst.last.wrong, worst.last.episodes, 2 * level if violated else intervals.ALPHA)
    command = auditor.command_for(worst, episodes=worst.last.episodes)
    episodes = sum(trial.total.episodes for trial in tried)
    fixed = ", ".join(f"{key}={typable(value)}" for key, value in held.items())
    lines = [
        f"Audit of {auditor.entrant.label} on {auditor.env_id}: {episodes:,} episodes on {len(tried)} instances.",
        f"Held fixed: {fixed or 'nothing'}.",
    ]
    if len(tried) < len(all_trials):
        refusal = next(trial.refusal for trial in all_trials if trial.refusal)
        lines.append(f"It refused {len(all_trials) - len(tried)} more instances ({refusal}).")
    undecided = _share_undecided([trial for trial in tried if trial.is_decidable] or tried)
    showed_nothing = not violated and undecided > 0.5
    if violated:
        lines.append(f"VIOLATION: {_errors(worst, error)}. The interval allows for the whole search.")
    elif showed_nothing:
        lines.append(
            f"Result: this audit showed nothing. Even on easy instances, {undecided:.0%} of the episodes ended "
            "undecided, and those cannot be wrong. "
            "Give a larger --budget or --epsilon or, with --paired, more --n-items."
        )
    else:
        lines.append(f"Result: no violation found. On the instance that looked worst it was {_errors(worst, error)}.")
        lines.append(_limits(tried, worst, level))
    lines.append(f"To repeat that instance: {command}")
    return Audit(
        violated=violated,
        instance=worst.arguments,
        delta=worst.delta,
        error=error,
        command=command,
        text=printable("\n".join(lines)),
        showed_nothing=showed_nothing,
    )


def _share_undecided(trials: list[Trial]) -> float:
    return sum(trial.total.undecided for trial in trials) / sum(trial.total.episodes for trial in trials)


def _errors(trial: Trial, error: Estimate) -> str:
    value, low, high = (number(each, unlike=[trial.delta]) for each in error)
    return (
        f"wrong in {trial.last.wrong:,} of {trial.last.episodes:,} episodes, an error of {value} "
        f"[{low}, {high}] at delta = {trial.delta:g}; {trial.last.undecided:,} were undecided"
    )


def _limits(tried: list[Trial], worst: Trial, level: float) -> str:
    def ceiling(trial: Trial) -> float:
        return intervals.rate(trial.total.wrong, trial.total.episodes).high

    loosest = max(tried, key=lambda trial: ceiling(trial) / trial.delta)
    return (
        f"There, an error of {number(_visible_error(worst, level))} would have been caught 9 times in 10. On the "
        f"least explored instance the error is below {number(ceiling(loosest))}, at delta = {loosest.delta:g}. Other "
        "instances, and errors after the budget, are not covered."
    )


def _visible_error(trial: Trial, level: float) -> float:
    """Return the true error that this stage's test would have caught nine times in ten."""
    episodes = trial.last.episodes
    needed = int(episodes * trial.delta)  # The test rejects from this many wrong answers.
    while needed < episodes and intervals.chance_of_as_many(needed, episodes, trial.delta) >= level:
        needed += 1
    return intervals.rate(max(needed - 1, 0), episodes, alpha=0.2).high
