"""The options that several functions share, and the arguments of every environment.

A limit that depends on other arguments, such as the largest `k`, is checked where those are known.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bandit_envs.inputs import checks
from bandit_envs.inputs.checks import between, one_of, whole
from bandit_envs.inputs.options import Function, Option, Options, check_keywords, declared, option, spelled_out, switch
from bandit_envs.inputs.prices import checked_prices
from bandit_envs.inputs.specs import parse_number, parse_numbers, parse_value

FilePath = str | os.PathLike[str]

DELTA = Option(
    "The chance of a wrong answer that is allowed. Default: 0.05.", 0.05, between(0, 1, strict=True), parse_number
)
EPSILON = Option(
    "How far from the best an answer may be and still be right. Default: 0.", 0.0, between(0), parse_number
)
SLACK = Option(
    "For the cheapest arm: by how much more than epsilon the answer may trail the best. Only a table allows 0.",
    check=between(0),
    parse=parse_number,
)
BOUNDS = Option("The lowest and highest possible reward, as in 0,1.", None, checks.interval, parse_numbers)
SIGMA = Option("The noise's deviation or sub-Gaussian scale, or unknown.", None, checks.noise_scale, parse_number)
K = Option("Ask for the top k, and not for the best.", None, whole(1))
THRESHOLD = Option("Ask which arms' means are above it, and not for the best.", None, checks.number)
BUDGET = Option("The most pulls.", None, whole(1), parse_number)
MINIMIZE = Option("Lower is better, as for costs and losses.", False, checks.flag)
CLIP = Option("Count a reward outside the bounds as the nearest bound.", False, checks.flag)
TARGET = Option(
    "On shared items: table (the default), the mean over these items, or population, behind them.",
    check=one_of("table", "population"),
)
PRICES = Option(
    "What a pull of each arm costs, as in 1,12 or small=1,large=12. Default: 1 for all.",
    check=checked_prices,
    parse=parse_numbers,
)
PAST = Option(
    "An earlier run, as a table or a study's log, for the top k, a threshold or shared items. Its arms and items are "
    "matched by name. It steers the sampling and is never evidence, so a wrong one costs samples and nothing else.",
    several=True,
)
SEED = Option("Everything random follows from it.", 0, whole(0))


@dataclass(frozen=True, kw_only=True)
class TableArguments(Options):
    """How to read a table of observations. `data` and `gold` may be files or DataFrames."""

    data: Any = option(
        "A table to replay: CSV, TSV, JSON, Parquet, xlsx, a folder, or - for standard input. Repeat it for several.",
        several=True,
    )
    arm_column: str | Sequence[str] | None = option(
        "The column that names the arm. With several, each combination is an arm.", several=True
    )
    reward_column: str | None = option("Long table: the column with one reward a row.")
    wide: bool = switch("The table has one row an arm and one column an observation.")
    successes_column: str | None = option("Counts: the column of successes.")
    trials_column: str | None = option("Counts: the column of trials.")
    count_columns: str | Mapping[str, float] | None = option(
        "Counts: each column with the reward that it counts, as in good=1,fair=0.5,bad=0."
    )
    gold: Any = option("Crowd labels: the file of (task, true label). The data are then (task, worker, label).")
    minimize: bool = MINIMIZE.field(help="Lower is better: the table holds costs or losses.")
    separator: str | None = option(
        "What separates a text file's cells, such as ';' or tab. Default: found from the file."
    )
    decimal: str | None = option("The decimal mark, '.' or ','. Default: found from the file, unless it is ambiguous.")
    header_row: int | None = option(
        "The header's row, counted from 1; 0 if there is none. Default: found from the file.", parse=parse_number
    )
    sheet: str | int | None = option(
        "A workbook's sheet, the key of a JSON file's records, or the number of a text file's table; '*' for all."
    )
    encoding: str | None = option("A text file's encoding. Default: UTF-8.")
    item_column: str | Sequence[str] | None = option(
        "The column of the item or task. An arm's repeats of one count once.", several=True
    )
    arms_in_columns: bool = switch("The table has one column an arm and one row an observation of each.")
    columns: str | Sequence[str] | None = option(
        "Which columns of a wide table hold rewards, as in 'split*_score,other'.", several=True
    )
    missing_as: float | None = option(
        "The number that an empty or NA cell stands for. Default: it is left out.", parse=parse_number
    )
    leave_out: str | Sequence[str] | None = option(
        "Leave out each row in which some text cell matches, as in 'Total*'.", several=True
    )
    where: str | Sequence[str] | None = option(
        "Keep only the rows that match, as in filter=strict or 'exit_code!=1'. Repeat it for several.", several=True
    )
    values: str | Mapping[str, float] | None = option("What the words among the rewards are worth, as in good=1,bad=0.")


@dataclass(frozen=True, kw_only=True)
class Arguments(TableArguments):
    """The arguments of an environment. In Python, `means` may also be a function of a generator and `n_arms`."""

    means: Any = option(
        "The true means, as in 0.9,0.7,0.5, or a named instance, as in power,alpha=0.3.", parse=parse_numbers
    )
    n_arms: int | None = option("The number of arms. A list or a table sets it.", parse=parse_number)
    k: int | None = K.field(help="The number of arms in a top-K answer. Default: 10.", check=None, parse=parse_number)
    distribution: str | None = option("gaussian or bernoulli. Default: the environment's own.")
    sigma: float | str | None = SIGMA.field(help=f"{SIGMA.help} Default: 0.5, or half the width of bounds.")
    deviations: Any = option(
        "Gaussian arms' true deviations, as in 0.3,1,2, or one for all. Agents are not told.", parse=parse_numbers
    )
    features: Any = option(
        "Linear arms: a row of numbers for each, as in [[1,0],[0,1],[1,1]]. Agents are told.", parse=parse_number
    )
    theta: Any = option(
        "Linear arms: the hidden weights, as in 2,0. The means are the features times these.", parse=parse_numbers
    )
    preferences: Any = option(
        "Duels: each row's chance to beat each column, as in [[0.5,0.6],[0.4,0.5]], or a named instance, as in trap.",
        parse=parse_value,
    )
    bounds: tuple[float, float] | None = BOUNDS.field(help=f"{BOUNDS.help} Default: a replayed table's range.")
    arms: Any = option("Your own simulator: an object in Python, or FILE.py:Class on the command line.")
    delta: float = DELTA.field()
    epsilon: float = EPSILON.field()
    slack: float | None = SLACK.field()
    threshold: float | None = THRESHOLD.field(
        help="The bar in MeanSign-v0 and Threshold-v0. Default: 0.5 for Bernoulli arms, else 0.", parse=parse_number
    )
    budget: int | None = BUDGET.field(
        help=f"{BUDGET.help} Default: all cells if paired, 20 an arm if fixed, else 10,000 an arm and at least a "
        "million."
    )
    fixed_budget: bool | None = switch(
        "Spend the budget, and judge by regret; or stop at confidence delta, and judge by pulls. "
        "Default: for top-K, unless paired.",
        default=None,
    )
    cost: float | None = option(
        "What a pull takes off the reward, times its arm's price. Default: 0 at a fixed budget, else 0.001.",
        check=between(0),
        parse=parse_number,
    )
    prices: Any = PRICES.field()
    max_spend: float | None = option(
        "With prices: the most that an episode may spend. A pull beyond it ends the episode undecided.",
        check=between(0, strict=True),
        parse=parse_number,
    )
    past: Any = PAST.field()
    paired: bool = switch("The arms share items: a pull scores an arm on its next one, in a random order.")
    target: str | None = TARGET.field(
        help="With paired: table (the default), the mean over these items, or population, behind them."
    )
    n_items: int | None = option(
        "With paired: the number of items to draw. A table sets it, unless target is population.", parse=parse_number
    )


_DECLARED = declared(Arguments)
TABLE_KEYS = tuple(declared(TableArguments))
KEYS = tuple(_DECLARED)
NUMBER_LIST_KEYS = tuple(key for key, each in _DECLARED.items() if each.metadata["parse"] is parse_numbers)


def read_arguments(given: Mapping[str, Any]) -> Arguments:
    """Check an environment's keywords. One that is None counts as left out."""
    check_keywords(given, KEYS)
    return Arguments(**{key: value for key, value in given.items() if value is not None})


def is_given(key: str, value: Any) -> bool:
    """Say whether a keyword was stated. A switch that is off was not, unless it may be on by default."""
    may_be_on = key in _DECLARED and _DECLARED[key].type == bool | None
    return value is not None and (value is not False or may_be_on)


def takes_env_arguments(function: Function) -> Function:
    """Make `help` show the environment's arguments behind a function's `**arguments`."""
    return spelled_out(passed_on=Arguments)(function)
