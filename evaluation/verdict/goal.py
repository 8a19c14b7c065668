"""What a verdict is asked for: the options that advice and live studies share. The command line loads this early."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bandit_envs.inputs.arguments import (
    BOUNDS,
    CLIP,
    DELTA,
    EPSILON,
    MINIMIZE,
    SEED,
    SIGMA,
    TARGET,
    THRESHOLD,
    FilePath,
    K,
)
from bandit_envs.inputs.options import Options, option, switch
from bandit_envs.questions.best_arm import BestArm
from bandit_envs.questions.question import Question
from bandit_envs.questions.registry import QUESTIONS, question_of, register_question
from bandit_envs.questions.threshold import Threshold
from bandit_envs.questions.top_k import TopK


def _question_name(_: str, question: Any) -> str:
    """A log can store only a name, so a question that is given as a class or an object is registered under its own."""
    kind = question if isinstance(question, type) else type(question)
    if issubclass(kind, Question):
        return (kind if type(QUESTIONS.get(kind.name)) is kind else register_question(kind)).name
    return question if isinstance(question, str) and question in QUESTIONS else question_of(question).name


@dataclass(frozen=True, kw_only=True)
class Goal(Options):
    bounds: tuple[float, float] | None = BOUNDS.field()
    clip: bool = CLIP.field(help=f"{CLIP.help} The answer is then about the clipped rewards, which suits revenue.")
    sigma: float | str | None = SIGMA.field(
        help="The sub-Gaussian scale of the noise, in place of bounds. Or unknown, which makes the verdict approximate."
    )
    delta: float = DELTA.field()
    epsilon: float = EPSILON.field()
    k: int | None = K.field()
    threshold: float | None = THRESHOLD.field()
    minimize: bool = MINIMIZE.field()
    target: str | None = TARGET.field()
    question: Any = option(
        "Ask another question than the best arm, the top k or a threshold: a Question, or its id, such as Ranking-v0.",
        check=_question_name,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.clip and self.bounds is None:
            raise ValueError("clip needs bounds to clip the rewards to, as in bounds=(0, 100) or --bounds 0,100")
        if self.asked.has_one_arm:
            raise ValueError(f"for the question of {self.asked.env_id}, give threshold and one arm")
        if self.asked.takes("preferences"):
            raise ValueError(f"for the question of {self.asked.env_id}, use find_winner, or advise on a table of votes")
        if self.threshold is None:
            return
        if self.k is not None:
            raise ValueError("give k, for the top k, or threshold, for the arms above it, but not both")
        if self.minimize:
            raise ValueError(
                "a threshold takes no minimize: the answer lists the arms above it, and the rest are below"
            )
        if not self.asked.takes("threshold"):
            raise ValueError(f"{self.asked.env_id} takes no threshold; leave out one of the two")

    @property
    def asked(self) -> Question:
        """Unless a question is named, `threshold` and `k` say which it is."""
        implied = Threshold if self.threshold is not None else BestArm if self.k is None else TopK
        return QUESTIONS[self.question or implied.name]

    @property
    def names_one_arm(self) -> bool:
        """Otherwise the answer is a list of names."""
        return not self.asked.encoding.several_picks

    @property
    def stated_sigma(self) -> float | None:
        return None if isinstance(self.sigma, str) else self.sigma

    @property
    def clipped_to(self) -> tuple[float, float] | None:
        return self.bounds if self.clip else None

    def check_open_to_items(self) -> None:
        if self.threshold is not None:
            raise ValueError(
                "a threshold cannot be tested on shared items. Let each arm draw its own items at random, or read the "
                "intervals of the best arm's question, which hold for all arms"
            )
        if not self.asked.takes("paired"):
            raise self.asked.lacks("test on shared items")


@dataclass(frozen=True, kw_only=True)
class AdviceOptions(Goal):
    bounds: tuple[float, float] | None = BOUNDS.field(
        help=f"{BOUNDS.help} Rewards of 0 and 1 need none. Others get no verdict without this or sigma."
    )
    target: str | None = TARGET.field(
        help="On shared items: table, the mean over these items, or population, over all that they were drawn from. "
        "Default: table if paired is given, and otherwise population."
    )
    paired: bool | None = switch(
        "The arms are scored on the same items, and an empty cell is not yet scored. Default: as the table shows.",
        default=None,
    )
    seed: int | None = SEED.field(
        default=None,
        help="It fixes the order of shared items, and which votes count, so keep it from look to look. "
        "Default: from the arms' names.",
    )
    period_column: str | Sequence[str] | None = option(
        "Compare the arms within this column's periods; '' pools all rows. Default: one of dates, days or weeks.",
        several=True,
    )
    control: str | None = option(
        "An arm that was chosen before the data were seen. The others get intervals for their mean minus its."
    )
    out: FilePath | None = option("A folder in which to write the advice as a page, report.html.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.asked.takes("slack"):
            raise ValueError(f"for the question of {self.asked.env_id}, use find_cheapest, and advise on its log")
        if self.paired:
            self.check_open_to_items()
