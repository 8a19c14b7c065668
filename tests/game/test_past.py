import pickle

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer, Pull, Study, advise, evaluate
from bandit_envs.agents import as_policy
from bandit_envs.game.past import Past
from bandit_envs.game.problem import problem_from, problem_record

OLD = pd.DataFrame({"arm": [2, 2, 2, 0, 0, 7], "reward": [1, 1, 0, 0, 1, 1]})
MEANS = [0.5, 0.2, 0.7]
SCORES = pd.DataFrame({"item": ["q1", "q2", "q3", "q4"], "a": [0.1, 0.2, 0.3, 0.4], "b": [0.0, 0.1, 0.0, 0.1]})
ON_ITEMS = {"data": SCORES, "arms_in_columns": True, "paired": True, "bounds": (0, 1)}


def past_in(env_id="TopK-v0", **arguments):
    arguments = ({"k": 1} if env_id == "TopK-v0" else {}) | arguments
    return gym.make(env_id, **arguments).unwrapped.problem.past


def test_unnamed_arms_go_by_their_index_in_any_form_of_past(tmp_path):
    OLD.to_csv(tmp_path / "old.csv", index=False, sep=";")
    counts = {"data": pd.DataFrame({"arm": [0, 2], "won": [1, 2], "n": [2, 3]})}
    for past in (OLD, tmp_path / "old.csv", advise(OLD), counts | {"successes_column": "won", "trials_column": "n"}):
        assert past_in(means=MEANS, past=past) == Past([2, 0, 3], [1, 0, 2])
    assert str(past_in("Threshold-v0", means=MEANS, past=OLD)) == "The past matches 2 of the 3 arms, with 5 rewards."


def test_a_log_gives_its_rewards_and_nothing_for_its_open_requests(tmp_path):
    names = ["=a", "two\nlines"]
    study = Study(names, bounds=(0, 1), log=tmp_path / "log.csv", k=1, agent="uniform,pulls=2")
    for request in study.ask(4):
        if request != (names[0], 1):
            study.tell(request, 0.25)
    study.close()
    data = pd.DataFrame({"arm": names * 2, "reward": [0, 1, 1, 1]})
    assert past_in(data=data, past=tmp_path / "log.csv") == Past([1, 2], [0.25, 0.5])


def test_a_past_is_read_as_the_data_are_and_costs_are_mirrored():
    def table(**columns):
        return pd.DataFrame({"who": ["x", "x", "y", "y"], "age": [1, 2, 3, 4], **columns})

    options = {"arm_column": "who", "reward_column": "cost", "minimize": True, "data": table(cost=[2, 4, 6, 10])}
    assert past_in(**options, past=table(cost=[3, 3, 10, 50])) == Past([2, 2], [18, 4])
    assert past_in(**options, past=pd.DataFrame({"arm": ["y"], "reward": [4]})) == Past([0, 1], [0, 8])


class Witness:
    """It pulls every arm, and notes what it was told beside what it saw."""

    def __init__(self, pulls):
        self.pulls = pulls
        self.seen = []

    def reset(self, problem, rng):
        self.problem = problem

    def act(self, stats):
        if not stats.total:
            return Pull(np.arange(self.problem.n_arms), self.pulls)
        self.seen.append(
            (self.problem.past, stats.scores(stats.means.argmax()) if self.problem.paired else stats.means)
        )
        return Answer([0])


def test_a_past_follows_the_arms_through_every_shuffle():
    options = {"means": "linear,high=3,low=1", "n_arms": 3, "k": 1, "distribution": "gaussian", "sigma": 1e-6}
    options["past"] = pd.DataFrame({"arm": [0, 1, 2], "reward": [3, 2, 1]})
    witness = Witness(1)
    evaluate("TopK-v0", witness, episodes=8, jobs=1, **options)
    env = gym.make("TopK-v0", **options)
    for seed in range(8):
        env.reset(seed=seed)
        witness.seen.append((env.unwrapped.problem.past, [env.step(arm)[0]["means"] for arm in range(3)][-1]))
    assert len({tuple(past.sums) for past, _ in witness.seen}) > 2
    for past, means in witness.seen:
        np.testing.assert_allclose(past.sums, means, atol=1e-4)
    policy = as_policy(witness, env)
    for seed in range(4):
        assert policy.predict(env.reset(seed=seed)[0])[1][0].problem == env.unwrapped.problem
    with pytest.raises(ValueError, match="each copy"):
        gym.make_vec("TopK-v0", 2, **options)


@pytest.mark.parametrize("target", ["table", "population"])
def test_other_models_scores_follow_the_items_through_their_order(target):
    older = pd.DataFrame({"item": ["q4", "q2", "q1", "q9"], "x": [0.4, 0.2, 0.1, 1], "y": [0.4, None, 0.1, 1]})
    witness = Witness(4)
    evaluate("BestArm-v0", witness, episodes=4, jobs=1, **ON_ITEMS, target=target, past=older)
    for past, scores in witness.seen:
        assert past.item_counts.tolist() == [{0.1: 2, 0.2: 1, 0.3: 0, 0.4: 2}[score] for score in scores]
        np.testing.assert_allclose(past.item_sums, past.item_counts * scores)
        assert not past.counts.any()


def test_a_problem_keeps_its_past_when_stored():
    problem = gym.make("TopK-v0", means=MEANS, k=1, past=OLD).unwrapped.problem
    assert problem_from(problem_record(problem)) == problem != gym.make("TopK-v0", means=MEANS, k=1).unwrapped.problem
    assert not pickle.loads(pickle.dumps(problem)).past.sums.flags.writeable


@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("TopK-v0", {"means": MEANS, "past": OLD.assign(arm="x")}, "shares no arm.*'x', and the problem has '0'"),
        ("TopK-v0", {"means": MEANS, "past": OLD.assign(reward=7)}, r"past: .* 7, outside the bounds \(0, 1\)"),
        ("TopK-v0", {"means": MEANS, "past": "absent.csv"}, "past: absent.csv: there is no such file"),
        ("TopK-v0", {"means": MEANS, "past": {"0": 0.5}}, "a dict must hold the table"),
        ("TopK-v0", {"past": OLD}, "drawn anew"),
        ("BestArm-v0", {"means": MEANS, "past": OLD}, "BestArm-v0 has no use for a past"),
        ("MeanSign-v0", {"means": 0.5, "past": OLD}, "MeanSign-v0 has no use for a past"),
        ("BestArm-v0", {"means": MEANS, "paired": True, "n_items": 9, "past": OLD}, "these items have none"),
        ("BestArm-v0", ON_ITEMS | {"past": SCORES.assign(item=list("wxyz"))}, "shares no item"),
    ],
)
def test_a_past_that_cannot_serve_is_refused(env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        past_in(env_id, **arguments)
