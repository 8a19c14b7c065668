"""Any sequence of asks, tells, losses, restarts and torn writes."""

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
from studies import finish, reward_of

from bandit_envs.evaluation import Study, advise

RATES = {"=a, with a comma": 0.95, "b\nover two lines": 0.4, "-5": 0.05}
OPTIONS = [
    {},
    {"minimize": True, "epsilon": 0.3},
    {"k": 2, "delta": 0.5},
    {"budget": 25},
    {"bounds": None, "sigma": 0.5},
    {"k": 1, "budget": 40, "agent": "sequential-halving"},
    {"items": range(25)},
    {"items": range(12), "k": 2, "minimize": True},
    {"items": range(12), "target": "population"},
]


class Machine(RuleBasedStateMachine):
    """No rule has a precondition: the threads' timing changes the state, and Hypothesis must draw alike each time."""

    @initialize(options=st.sampled_from(OPTIONS))
    def begin(self, options):
        self.folder = tempfile.TemporaryDirectory()
        self.log = Path(self.folder.name) / "log.csv"
        self.options = {"bounds": (0, 1)} | options
        self.study = Study(RATES, log=self.log, **self.options)
        self.told = set()
        self.open = set()
        self.given_up = set()  # these alone may be handed out again
        self.redrawn = set()
        self.inherited = set()  # nobody is known to be working on these, so no budget is kept for them

    @rule(count=st.integers(1, 30))
    def ask(self, count):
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
        self.given_up.add(request)
        self.redrawn.add(request)

    @rule()
    def work_in_threads(self):
        def work(_):
            if request := self.study.ask():
                self.study.tell(request, reward_of(*request, RATES))
            return request

        with ThreadPoolExecutor(4) as pool:
            for request in filter(None, pool.map(work, range(20))):
                self.note_asked(request)
                self.note_told(request)

    @rule()
    def restart(self):
        self.study = Study(RATES, log=self.log, **self.options)
        self.given_up = set(self.open)
        self.inherited |= self.open

    @rule(kept=st.floats(0, 1))
    def crash_while_telling(self, kept):
        if not self.open:
            return
        size = self.log.stat().st_size
        self.study.tell(min(self.open), 0.123)
        content = self.log.read_bytes()
        last_cell = content.index(b",3\n" if "items" in self.options else b",2\n", size) + 1
        self.log.write_bytes(content[: size + int(kept * (last_cell - size))])
        self.check_advice(Study(RATES, log=self.copy_of_log(), **self.options).result)
        self.restart()

    @invariant()
    def nothing_is_lost(self):
        result = self.study.result
        rewards = {name: [reward_of(*each, RATES) for each in self.told if each.arm == name] for name in RATES}
        assert result.counts == {name: len(told) for name, told in rewards.items()}
        assert all(result.means[name] == sum(told) / len(told) for name, told in rewards.items() if told)
        assert set(self.study.pending) == self.open
        assert (" drawn again" in result.guarantee) == bool(self.redrawn)
        assert len((self.told | self.open) - self.inherited) <= self.study.budget

    @invariant()
    def advice_agrees(self):
        self.check_advice(self.study.result)

    @invariant()
    def timing_does_not_change_the_answer(self):
        if self.study.result.outcome == "decided" and "budget" not in self.options:
            assert set(self.study.result.answer) == set(finish(Study(RATES, **self.options), rates=RATES).answer)

    def check_advice(self, result):
        advice = advise(self.log)
        assert (advice.decided, advice.answer) == (result.outcome == "decided", result.answer)
        assert advice.guarantee == result.guarantee
        assert set(RATES) - set(advice.ruled_out) == set(result.contenders)
        assert advice.leader == (result.leader[0] if "k" in self.options else result.leader)

    def copy_of_log(self):
        copy = self.log.with_name("copy.csv")
        copy.write_bytes(self.log.read_bytes())
        return copy

    def note_asked(self, request):
        assert request not in self.told
        if request in self.open:
            self.given_up.remove(request)
            self.redrawn.add(request)
        self.open.add(request)

    def note_told(self, request):
        self.open.remove(request)
        self.told.add(request)


@pytest.mark.slow
@pytest.mark.usefixtures("unsynced")
def test_no_reward_is_lost_or_paid_twice_and_advice_agrees():
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(is asked for again|waits for)")
        untimed = settings(max_examples=45, stateful_step_count=25)
        run_state_machine_as_test(Machine, settings=untimed)
