"""An analytic rival that is tuned as a network is: for one prior and one price."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from bandit_envs.evaluation.reproduce.context import ExperimentContext

_SEED = 10**6  # so that no rule is tuned on the episodes that test it


def tuned_top_two(
    context: ExperimentContext, name: str, setting: dict[str, Any], heights: Sequence[float], falls: Sequence[float]
) -> str:
    """The top-two rule with the least risk, of those with a falling threshold. `setting` includes the episodes."""
    grid = product(("eb-tci", "ttucb"), heights, falls)
    agents = [
        f"top-two,sampler={sampler},threshold=falling,height={height},fall={fall}" for sampler, height, fall in grid
    ]
    summary = context.play(name, "BestArm-v0", context.size(agents, quick=agents[:2]), [setting], seed=_SEED).summary
    return str(summary.loc[summary["risk"].idxmin(), "agent"])
