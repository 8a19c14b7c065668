"""Any sequence of asks, tells, losses, added arms, restarts and torn writes."""

import math
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bandit_envs.evaluation import Study, advise
from studies import finish, reward_of

RATES = {"=a, with a comma": 0.95, "b\nover two lines": 0.4, "-5": 0.05, "late": 0.7, "later": 0.99}
OPTIONS = [
    {},
    {"minimize": True, "epsilon": 0.3},
    {"budget": 25},
    {"bounds": None, "by": "wins"},
    {"agent": "betting-race"},
    {"k": 2, "delta": 0.5},
    {"threshold": 0.6, "epsilon": 0.1},
    {"bounds": None, "sigma": 0.5},
    {"k": 1, "budget": 40, "agent": "sequential-halving"},
    {"items": range(25)},
    {"items": range(12), "k": 2, "minimize": True},
    {"items": range(12), "target": "population"},
]


class Machine(RuleBasedStateMachine):
    """No rule has a precondition: the threads' timing changes the state, and Hypothesis must draw alike each time."""

    @initialize(options=st.sampled_from(OPTIONS), seed=st.integers(0, 3))
    def begin(self, options, seed):
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log.csv"
        self.options = {"bounds": (0, 1), "seed": seed} | options
        self.arms = list(RATES)[:3]
        self.study = Study(self.arms, log=self.log, **self.options)
        self.told = set()
        self.open = set()
        self.lost = set()
        self.retried = set()  # These alone may be handed out again.
        self.redrawn = set()
        self.inherited = set()  # These were open at a restart, and the next `ask` gives them up.

    def teardown(self):
        if hasattr(self, "study"):
            self.study.close()
            self.folder.cleanup()

    @property
    def counts_losses(self):
        lacks_a_claim = self.options.get("agent") == "sequential-halving" and len(self.arms) == 3
        return "sigma" not in self.options and not lacks_a_claim

    @property
    def runs_in_rounds(self):
        return not self.options.keys() & {"agent", "k", "threshold", "sigma", "items"}

    @rule(count=st.integers(1, 30))
    def ask(self, count):
        self.note_first_ask()
        for request in self.study.ask(count):
            self.note_asked(request)

    @rule(random=st.randoms(use_true_random=True), share=st.sampled_from([0.1, 0.5, 1]))
    def tell(self, random, share):
        if not self.open:
            return
        for request in random.sample(sorted(self.open), max(1, int(share * len(self.open)))):
            self.study.tell(request, reward_of(*request, RATES))
            self.note_told(request)

    @rule()
    def tell_twice(self):
        if not self.told:
            return
        with pytest.raises(ValueError, match="told already"):
            self.study.tell(min(self.told), 1)

    @rule()
    def retry(self):
        if not self.open:
            return
        request = min(self.open)
        self.study.retry(request)
        self.note_retried(request)

    @rule(random=st.randoms(use_true_random=True))
    def give_up(self, random):
        if not self.open or (self.study.result.outcome == "decided" and not self.counts_losses):
            return
        request = random.choice(sorted(self.open))
        self.study.give_up(request)
        self.note_given_up(request)

    @rule()
    def tell_too_late(self):
        if self.lost:
            self.study.tell(min(self.lost), 1)

    @rule(by_reopening=st.booleans())
    def add_arm(self, by_reopening):
        if len(self.arms) == len(RATES) or "by" in self.options:
            return
        self.arms = list(RATES)[: len(self.arms) + 1]
        if by_reopening and (self.runs_in_rounds or "items" in self.options):
            self.restart()
        else:
            self.study.add_arm(self.arms[-1])

    @rule(epsilon=st.sampled_from([0, 0.1, 0.5]), delta=st.sampled_from([0.01, 0.5]))
    def aim_otherwise(self, epsilon, delta):
        if self.runs_in_rounds:
            self.options |= {"epsilon": epsilon, "delta": delta}
            self.restart()

    @rule()
    def work_in_threads(self):
        def work(_):
            if request := self.study.ask():
                self.study.tell(request, reward_of(*request, RATES))
            return request

        self.note_first_ask()
        with ThreadPoolExecutor(4) as pool:
            for request in filter(None, pool.map(work, range(20))):
                self.note_asked(request)
                self.note_told(request)

    @rule()
    def restart(self):
        self.study = Study(self.arms, log=self.log, **self.options)
        self.retried = set()
        self.inherited = set(self.open)

    @rule(kept=st.floats(0, 1))
    def crash_while_telling(self, kept):
        if not self.open:
            return
        size = self.log.stat().st_size
        self.study.tell(min(self.open), 0.123)
        content = self.log.read_bytes()
        last_cell = content.index(b",5\n", size) + 1
        self.log.write_bytes(content[: size + int(kept * (last_cell - size))])
        self.check_advice(Study(self.arms, log=self.copy_of_log(), **self.options).result)
        self.restart()

    @invariant()
    def nothing_is_lost(self):
        result = self.study.result
        rewards = {name: [reward_of(*each, RATES) for each in self.told if each.arm == name] for name in self.arms}
        assert result.counts == {name: len(told) for name, told in rewards.items()}
        for name, told in rewards.items():
            may_be_hidden = "no mean is shown" in result.note and len(told) < len(self.options["items"])
            if told and not (may_be_hidden and math.isnan(result.means[name])):
                assert result.means[name] == sum(told) / len(told)
        assert set(self.study.pending) == self.open
        assert result.lost == len(self.lost)
        assert (" drawn again" in result.guarantee) == bool(self.redrawn)
        assert result.guarantee.kind == "proved" or self.redrawn or not self.counts_losses
        assert len(self.told | self.open | self.lost) <= self.study.budget

    @invariant()
    def advice_agrees(self):
        self.check_advice(self.study.result)

    @invariant()
    def timing_does_not_change_the_answer(self):
        """A round's plan depends on how many were scored when it opened, so rounds may differ."""
        is_plain = not (self.runs_in_rounds or self.lost or len(self.arms) > 3 or "budget" in self.options)
        if is_plain and self.study.result.outcome == "decided":
            undisturbed = finish(Study(self.arms, **self.options), rates=RATES)
            assert set(self.study.result.answer) == set(undisturbed.answer)

    def check_advice(self, result):
        advice = advise(self.log)
        assert (advice.decided, advice.answer) == (result.outcome == "decided", result.answer)
        assert advice.guarantee == result.guarantee
        assert set(self.arms) - set(advice.ruled_out) == set(result.contenders)
        assert advice.intervals == result.intervals
        if "threshold" not in self.options:
            assert advice.leader == (result.leader[0] if "k" in self.options else result.leader)

    def copy_of_log(self):
        copy = self.log.with_name("copy.csv")
        copy.write_bytes(self.log.read_bytes())
        return copy

    def note_first_ask(self):
        if not self.study.done:
            for request in list(self.inherited):
                self.note_given_up(request)

    def note_given_up(self, request):
        if self.counts_losses:
            self.note_closed(request)
            self.lost.add(request)
        else:
            self.note_retried(request)

    def note_retried(self, request):
        self.inherited.discard(request)
        self.retried.add(request)
        self.redrawn.add(request)

    def note_asked(self, request):
        assert request not in self.told | self.lost
        if request in self.open:
            self.retried.remove(request)
        self.open.add(request)

    def note_told(self, request):
        self.note_closed(request)
        self.told.add(request)

    def note_closed(self, request):
        self.open.remove(request)
        self.retried.discard(request)
        self.inherited.discard(request)


@pytest.mark.slow
@pytest.mark.usefixtures("unsynced")
def test_no_reward_is_lost_or_paid_twice_and_advice_agrees():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(is asked for again|waits for|count against|was given up)")
        untimed = settings(max_examples=30, stateful_step_count=25)
        run_state_machine_as_test(Machine, settings=untimed)
