"""The options of a run, an audit and a training. They stand apart so that the command line starts without that code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bandit_envs.inputs.arguments import SEED, FilePath
from bandit_envs.inputs.checks import between, one_of, whole
from bandit_envs.inputs.options import Option, Options, option, switch
from bandit_envs.inputs.specs import parse_numbers

DEFAULT_EPISODES = 100
MOST_EPISODES = 10**7  # This limits one run, over all its problems and agents.

EPISODES = Option("The episodes for each agent and problem.", DEFAULT_EPISODES, whole(1, MOST_EPISODES))
JOBS = Option("The processes to use. Default: one for each core.")
TIMEOUT = Option(
    "The most seconds that one episode may take, or all those that a policy plays side by side.",
    check=between(0, 1e9, strict=True),
)
OVERWRITE = Option("Replace stored results that this run contradicts.", False)


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Options):
    """Which episodes a run plays, and what it records of them."""

    # Each problem checks its own number of episodes, since a suite may supply that.
    episodes: int | None = EPISODES.field(
        help=f"{EPISODES.help} Default: {DEFAULT_EPISODES}, or the suite's.", default=None, check=None
    )
    seed: int = SEED.field(check=whole(0, 2**63 - 1))
    sweep: Mapping[str, Iterable[Any]] | None = option(
        "For each argument to vary, its values: a list, or a dict from names to them. Every combination is a problem, "
        "and each swept argument is a column of the results."
    )
    checkpoints: Iterable[int] | None = option(
        "The numbers of pulls at which to record the regret and the error for the results' curves, as in 100,200,500. "
        "They change no episode.",
        parse=parse_numbers,
    )
    shuffle: bool = switch(
        "Put the arms in a new order in each episode. Turn it off for an instance whose order means something.", True
    )
    references: bool = option(  # Only a suite reads it, and checks it.
        "Play a suite's own agents beside yours. Without them, a merge can join yours to their stored results.", True
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """Where a run is played and kept. None of these changes a result."""

    jobs: int | None = JOBS.field(
        help=f"{JOBS.help} An agent that is given as an object stays in this process, unless you ask for more."
    )
    out: FilePath | None = option(
        "A folder in which results are stored as they arrive, and a report is written. The same run then resumes."
    )
    timeout: float | None = TIMEOUT.field()
    scheduler: str | None = option("The address of a Dask scheduler to run on.")
    overwrite: bool = OVERWRITE.field()


@dataclass(frozen=True, kw_only=True)
class AuditOptions(Options):
    """How long an audit searches, and with what means."""

    seconds: float = option("About how long to search.", 50, between(0, strict=True))
    seed: int = SEED.field(check=whole(0, 10**15))
    jobs: int | None = JOBS.field()
    timeout: float | None = TIMEOUT.field()


@dataclass(frozen=True, kw_only=True)
class TrainingOptions(Options):
    """What is trained, and for how long."""

    algorithm: str = option("ppo or dqn.", "ppo", one_of("ppo", "dqn"))
    shield: bool = switch(
        "Allow stopping only when a proved rule does, so that the policy learns only where to sample. It needs ppo."
    )
    steps: int | None = option(
        "The decisions to learn from. Default: from 400,000 to 4 million, by the problem, the network and the shield.",
        check=whole(1, 10**10),
    )
    seed: int = SEED.field(help="It seeds the network and its episodes, which are never those of an evaluation.")
    overwrite: bool = OVERWRITE.field(
        help="Replace the model's file if it exists, and a checkpoint that was made with other settings."
    )
    network: str | None = option(
        "set treats all arms alike and plays any size; it is for BestArm-v0 and TopK-v0, and needs ppo. flat plays the "
        "number of arms and the k of its training. Default: set wherever it applies.",
        check=one_of("flat", "set"),
    )
    sizes: str | Sequence[int | tuple[int, int]] | None = option(
        "For a set network, a mixture of sizes to train on, in place of n_arms and k: numbers of arms, as in 5,20,100, "
        "or pairs of that and k, as in 20:5,100:10."
    )
    checkpoint_seconds: float = option(
        "The time between checkpoints, from the last of which the same call resumes.", 5, between(0)
    )
    callback: Any = option(
        "A Stable-Baselines3 callback, or several. One may be named, as FILE.py:Name or package.module:Name.",
        several=True,
    )
    tensorboard_log: FilePath | None = option("A folder for TensorBoard's logs. It needs the tensorboard package.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.network == "flat" and self.sizes is not None:
            raise ValueError("only a set network can play several sizes; give --network set, or leave sizes out")
        if self.needs_set_network and self.algorithm != "ppo":
            raise ValueError("a set network, which several sizes need too, is trained with ppo; leave algorithm out")

    @property
    def needs_set_network(self) -> bool:
        return self.network == "set" or self.sizes is not None
