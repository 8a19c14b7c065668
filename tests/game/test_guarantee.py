import copy
import json
import pickle

import pytest

from bandit_envs import Answer, Pull
from bandit_envs.agents import Guarantee, make_agent
from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.evaluation import evaluate
from bandit_envs.evaluation.execution.rollout import Rollout
from bandit_envs.game.guarantee import PROVED, Assumption, read_guarantee, with_conditions, with_notes
from bandit_envs.game.refusals import BudgetTooSmall, Refusal, UnmetAssumption, WrongQuestion
from support import new_game


def test_a_guarantee_is_its_sentence_and_keeps_its_facts_when_copied():
    assert json.loads(json.dumps(PROVED)) == PROVED
    for twin in (copy.deepcopy(PROVED), pickle.loads(pickle.dumps(PROVED))):
        assert twin == "proved: wrong with probability at most delta if the noise is sigma-sub-Gaussian"
        assert (twin.kind, twin.assumptions) == ("proved", {Assumption.SUB_GAUSSIAN})


def test_conditions_and_notes_are_kept_as_data_and_worded_last():
    noted = pickle.loads(pickle.dumps(with_notes(PROVED, "It is about calls", "")))
    doubted = with_conditions(noted, ["a", "b"])
    assert doubted == (
        "conditional: if a, and if b, then the answer is wrong with probability at most delta if the noise is "
        "sigma-sub-Gaussian. It is about calls"
    )
    assert (doubted.kind, doubted.assumptions) == ("conditional", PROVED.assumptions)
    assert doubted.wording[1:] == (PROVED.wording.claim, ("a", "b"), ("It is about calls",))


@pytest.mark.parametrize("text", ["proved", "proved: by me: twice", ": odd", ""])
def test_a_users_sentence_keeps_its_text_under_a_note(text):
    assert with_notes(Guarantee(text, "proved"), "A note") == f"{text}. A note"


@pytest.mark.parametrize("name", sorted(AGENTS.keys() - {"sb3", "learned", "sprt"}))
def test_a_built_in_sentence_agrees_with_its_facts(name):
    guarantee = built_in(name)().guarantee
    assert isinstance(guarantee, Guarantee)
    assert guarantee.kind == read_guarantee(str(guarantee)).kind
    assert bool(guarantee.assumptions) == (guarantee.bounds_error and name != "auto")  # which takes its choice's


@pytest.mark.parametrize(
    ("text", "kind", "is_told_more"),
    [
        ("Proved by a union bound", "proved", False),
        ("published: as I was told", "published", False),
        ("heuristic, told the gap: it cheats", "heuristic", True),
        ("not proved", "heuristic", False),
    ],
)
def test_a_users_sentence_is_read_once(text, kind, is_told_more):
    guarantee = read_guarantee(text)
    assert (guarantee, guarantee.kind, guarantee.is_told_more) == (text, kind, is_told_more)


def test_the_sprt_is_told_more_than_its_rivals():
    assert make_agent("sprt,gap=0.1").guarantee.is_told_more


@pytest.mark.parametrize(
    ("agent", "arguments", "refusal"),
    [
        ("sar", {}, WrongQuestion),
        ("betting-race", {}, UnmetAssumption),
        ("top-two", {"budget": 3}, BudgetTooSmall),
        ("exp-gap", {"budget": 100}, BudgetTooSmall),
        ("median-elimination", {}, Refusal),
    ],
)
def test_a_refusal_has_the_type_of_its_cause(agent, arguments, refusal):
    with pytest.raises(refusal, match=agent):
        evaluate("BestArm-v0", agent, **arguments)


class Refuses:
    def reset(self, problem, rng):
        raise ValueError("not this one")

    def act(self, stats):
        return Answer(0)


class FailsLater:
    def reset(self, problem, rng):
        if problem is None:
            raise ValueError("a helper of the same name")

    def act(self, stats):
        return self.reset(None, None) if stats.total else Pull(0)


@pytest.mark.parametrize(("agent", "is_refusal"), [(Refuses, True), (FailsLater, False)])
def test_only_an_error_at_the_start_is_a_refusal(agent, is_refusal):
    chunk = Rollout(new_game("BestArm-v0").scenario, agent(), seed=0).play(range(1))
    assert chunk.fault.is_refusal == is_refusal
