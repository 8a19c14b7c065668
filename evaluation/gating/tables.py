"""The gate on scores that are all in. A missing one counts against whatever is claimed."""

from itertools import compress

import numpy as np

from bandit_envs.evaluation.gating.comparison import Comparison, Version
from bandit_envs.evaluation.gating.options import GateOptions
from bandit_envs.evaluation.gating.result import GateResult, Judgement, result_of
from bandit_envs.evaluation.verdict.guarantees import Promise, no_guarantee, noise_assumption
from bandit_envs.game.guarantee import POPULATION, PROVED_ON_ITEMS, Assumption, proved, with_conditions

_EXACT = proved("exact, with no chance of error, about the scores on these items", Assumption.SHARED_ITEMS)
_UNBOUNDED = no_guarantee("no bounds were stated, so a score that has not been seen could change either mean")
_GIVE_BOUNDS = "Give the lowest and highest possible score, as in --bounds 0,100."
_ONLY_SHARED = "Those are left out, as was asked, so the verdict says nothing of them."
_SCORE_THEM = "Score those items, or give --only-shared to leave them out."
_TOO_FEW = "It takes more items, or a larger margin."
_UNRELATED = "the items that were left out lack a score for no reason to do with the scores"


def judge_tables(baseline: Version, new: Version, options: GateOptions) -> GateResult:
    both = Comparison.of(baseline, new, options)
    judged = both.shared() if options.only_shared else both
    judgement = _on_a_population(judged) if options.target == POPULATION else _by_counting(judged)
    if options.only_shared and not both.is_full:
        doubts = [_UNRELATED] if options.target == POPULATION and judged.bounds else []
        guarantee = with_conditions(judgement.guarantee, doubts)
        judgement = judgement._replace(note=f"{_ONLY_SHARED} {judgement.note}".strip(), guarantee=guarantee)
    return result_of(
        judged,
        judgement,
        baseline_mean=float(both.baseline[~np.isnan(both.gains)].mean()),
        missing_in_new=list(compress(both.items, np.isnan(both.new))),
        missing_in_baseline=list(compress(both.items, np.isnan(both.baseline))),
        reading="\n".join(filter(None, [baseline.reading, new.reading])),
    )


def _by_counting(judged: Comparison) -> Judgement:
    """It says only what the full tables would say, so filling in a score never overturns a verdict."""
    least, most = ends = judged.possible_leads()
    line = -judged.options.margin - judged.rounding
    passed = True if least >= line else False if most < line else None
    if judged.is_full:
        return Judgement(passed, judged.lead, ends, True, _EXACT)
    if judged.bounds is None:
        return Judgement(None, judged.lead, ends, False, _UNBOUNDED, f"{_SCORE_THEM} {_GIVE_BOUNDS}")
    guarantee = Promise(_EXACT, (noise_assumption(judged.bounds, None),)).guarantee
    return Judgement(passed, judged.lead, ends, passed is not None, guarantee, _SCORE_THEM if passed is None else "")


def _on_a_population(judged: Comparison) -> Judgement:
    least, most = ends = judged.leads_on_new_items()
    if judged.bounds is None:
        return Judgement(None, judged.lead, ends, False, _UNBOUNDED, _GIVE_BOUNDS)
    passed = True if least >= -judged.options.margin else False if most < 0 else None
    assumptions = (noise_assumption(judged.bounds, None), "an item is listed whatever became of its scores")
    guarantee = Promise(PROVED_ON_ITEMS[POPULATION], assumptions).guarantee
    notes = [] if judged.is_full else ["A missing score counts against both verdicts."]
    notes += [_TOO_FEW] if passed is None else []
    return Judgement(passed, judged.lead, ends, False, guarantee, " ".join(notes))
