"""What a gate is asked. The command line loads this early."""

from dataclasses import dataclass

from bandit_envs.inputs.arguments import BOUNDS, CLIP, DELTA, MINIMIZE, TARGET
from bandit_envs.inputs.checks import between
from bandit_envs.inputs.options import Options, option, switch
from bandit_envs.inputs.specs import parse_number

GATES_AGENT = "gate against the baseline"  # A log names its agent by this, and a digest of the baseline.


@dataclass(frozen=True, kw_only=True)
class GateOptions(Options):
    margin: float = option(
        "By how much the new mean may trail the baseline's and still pass, in the scores' units. Default: 0.",
        0.0,
        between(0),
        parse=parse_number,
    )
    bounds: tuple[float, float] | None = BOUNDS.field(
        help="The lowest and highest possible score, as in 0,1. Full tables, and tables of 0s and 1s, need none."
    )
    clip: bool = CLIP.field()
    delta: float = DELTA.field()
    minimize: bool = MINIMIZE.field()
    target: str | None = TARGET.field(
        help="table (the default) asks about the mean over these items, and population about new items of their kind."
    )
    only_shared: bool = switch(
        "Judge two tables on the items that both have scored. Default: a missing score counts against the verdict."
    )
