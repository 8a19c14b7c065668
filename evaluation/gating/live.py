"""The gate that makes its own calls: a study of two arms, of which only the new version is ever scored."""

import hashlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from bandit_envs.agents.paired import gate_race
from bandit_envs.arrays import as_rewards
from bandit_envs.evaluation.gating.comparison import BASELINE, NEW, Comparison, Version
from bandit_envs.evaluation.gating.options import GATES_AGENT, GateOptions
from bandit_envs.evaluation.gating.result import GateResult, Judgement, result_of
from bandit_envs.evaluation.journal.item_keys import Identifier
from bandit_envs.evaluation.journal.items import GivenItems
from bandit_envs.evaluation.study.calls import CallOptions, check_functions
from bandit_envs.evaluation.study.stopping_early import Interruption
from bandit_envs.evaluation.study.study import Study
from bandit_envs.game.guarantee import POPULATION
from bandit_envs.tables.reading import counted
from bandit_envs.tables.words import quoted

_DIGEST_LENGTH = 12


def run_gate(
    score: Callable[[Any], Any], baseline: Version, options: GateOptions, others: dict[str, Any]
) -> GateResult:
    """`others` are the keywords of the study and its calls. All is checked before the log is opened."""
    call_options, study_options = CallOptions.split(others)
    check_functions({NEW: score}, take_items=True)
    if options.bounds is None:
        raise ValueError("give bounds, the lowest and highest possible score, as in bounds=(0, 1)")
    if "past" in others and options.target == POPULATION:
        raise ValueError("a past steers the choice of items, which a gate on a population may not choose; leave it out")
    if unscored := [str(item) for item, known in baseline.scores.items() if math.isnan(known)]:
        raise ValueError(
            f"{baseline.title}: it has no score for {counted(len(unscored), 'item')} ({quoted(unscored, 6)}); "
            "score them, or leave them out of the baseline"
        )
    study = _GateStudy(baseline, options, study_options)
    study._run({NEW: score}, call_options, None, Interruption())
    return study.gate_result()


class _GateStudy(Study):
    def __init__(self, baseline: Version, options: GateOptions, others: dict[str, Any]) -> None:
        self._baseline, self._options = baseline, options
        # A log keeps the agent's name, so another baseline makes another test of its rewards.
        self._gate = gate_race.Gate(f"{GATES_AGENT} {_digest(baseline)}")
        super().__init__(
            [NEW, BASELINE],
            items=list(baseline.scores),
            agent=self._gate,
            epsilon=options.margin,
            **{name: getattr(options, name) for name in ("bounds", "clip", "delta", "minimize", "target")},
            **{"budget": len(baseline.scores)} | others,
        )

    def _meet_items(self, agent: Any, items: GivenItems) -> None:
        self._gate = agent  # The study plays a copy.
        self._items = [items[pull] for pull in range(len(items))]
        scores = np.array([self._baseline.scores[item] for item in self._items])
        self._gate.baseline = as_rewards(scores, self._options.bounds) if self._options.minimize else scores

    def gate_result(self) -> GateResult:
        state, known = self._dispatcher.state, self._baseline.scores
        told = {self._items[pull]: score for pull, score in state.told.by_pull[gate_race.NEW].items()}
        lost = [item for item in known if math.isnan(told.get(item, 0.0))]
        new = np.array([told.get(item, math.nan) for item in known])
        judged = Comparison(list(known), np.array(list(known.values())), new, self._options.bounds, self._options)
        return result_of(
            judged,
            self._judgement(judged, len(lost)),
            baseline_mean=float(judged.baseline.mean()),
            missing_in_new=lost,
            missing_in_baseline=[],
            reading=self._baseline.reading,
            seed=state.settings.seed,
        )

    def _judgement(self, judged: Comparison, n_lost: int) -> Judgement:
        state = self._dispatcher.state
        passed = None if state.game.picks is None else bool(state.game.picks[0] == gate_race.NEW)
        lead, *ends = self._gate.race.lead()
        is_exact = False
        if self._options.target != POPULATION:
            least, most = judged.possible_leads()
            is_exact = least >= -self._options.margin - judged.rounding if passed else passed is False and most < 0
            lead, *ends = (least, least, most) if judged.is_full else (lead, *ends)
        notes = []
        if n_lost:
            retries = state.settings.retries + 1
            notes.append("A lost score counts against both verdicts.")
            notes += [f"To ask for those again, go on with the log and retries={retries}."] if passed is None else []
        if passed is None and state.told.spent < len(judged.items):
            notes.append("The budget ran out. Give a larger budget, or a larger margin.")
        elif passed is None and not n_lost:
            notes.append("The items ran out. It takes more items, or a larger margin.")
        return Judgement(passed, lead, (ends[0], ends[1]), is_exact, state.promise.guarantee, " ".join(notes))


def _digest(baseline: Version) -> str:
    identify = Identifier().identity
    cells = sorted((identify(item).key, score) for item, score in baseline.scores.items())
    return hashlib.sha256(repr(cells).encode()).hexdigest()[:_DIGEST_LENGTH]
