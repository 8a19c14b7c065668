"""Ordinary use that fools a race on constant means. Each case is also played by one, so that the test can fail."""

import itertools
import math
import warnings
from dataclasses import replace

import numpy as np
import pytest

from bandit_envs import Answer
from bandit_envs.agents import make_agent
from bandit_envs.episodes.game import Game
from bandit_envs.evaluation import Study, find_best
from bandit_envs.evaluation.analysis.intervals import chance_of_as_many
from support import assert_rate, new_game

pytestmark = pytest.mark.usefixtures("unsynced")
LOST = None


def keeps(delta, errors):
    return chance_of_as_many(sum(errors), len(errors), delta) > 1e-3


class Drawn:
    """These arms give what `rewards` holds, which is filled before each move."""

    sigma = 0.5

    def __init__(self, n_arms):
        self.rewards = [[] for _ in range(n_arms)]

    def sample(self, arm, pulls, times, rng):
        rewards = np.array(self.rewards[arm][pulls : pulls + times], float)
        return rewards.sum(), rewards.var() * times


def by_betting_race(names, call, budget, seed, earlier=None):
    """It calls a move's arms in their listed order, draws a lost result again, and counts `earlier` rewards first."""
    problem = replace(new_game("BestArm-v0", means=[0.5] * len(names), distribution="bernoulli").problem, budget=budget)
    arms = Drawn(len(names))
    for arm, rewards in enumerate(earlier or []):
        arms.rewards[arm] += rewards
    game, agent = Game(problem, arms, np.random.default_rng(seed)), make_agent("betting-race")
    agent.reset(problem, np.random.default_rng(seed))
    while not game.is_over:
        move = agent.act(game.stats)
        if not isinstance(move, Answer):
            for arm, times in sorted(zip(*np.broadcast_arrays(np.ravel(move.arm), move.times), strict=True)):
                while len(arms.rewards[arm]) < game.stats.counts[arm] + times:
                    if (reward := call(names[arm])) is not LOST:
                        arms.rewards[arm].append(reward)
        game.play(move)
    return None if game.picks is None else names[game.picks[0]]


def run(study, call, batch=1):
    while requests := study.ask(batch):
        for request in requests:
            reward = call(request.arm)
            study.give_up(request) if reward is LOST else study.tell(request, reward)
    return study.result


def by_default(names, call, budget, seed, **options):
    result = run(Study(names, budget=budget, seed=seed, **{"bounds": (0, 1)} | options), call)
    assert result.guarantee.kind == "proved"
    return result.answer


def taking_turns(gap, seed):
    rng, servers = np.random.default_rng(seed), itertools.cycle([0.35, 0.65])
    return lambda name: rng.random() < next(servers) + gap * (name == "good")


@pytest.mark.parametrize(("play", "is_safe"), [(by_default, True), (by_betting_race, False)])
def test_two_servers_that_take_turns(play, is_safe):
    answers = [play(["good", "bad"], taking_turns(0.02, seed), 400, seed) for seed in range(30)]
    assert keeps(0.05, [answer == "bad" for answer in answers]) == is_safe


def test_they_make_no_winner_of_equal_arms():
    assert keeps(0.1, [by_default(["a", "b"], taking_turns(0, seed), 400, seed) is not None for seed in range(30)])


@pytest.mark.parametrize(
    "options",
    [
        {"k": 1, "agent": "pair-race"},
        {"threshold": 0.5},
        {"agent": "top-two"},
        *({"bounds": None, "sigma": each} for each in (0.5, "unknown")),
    ],
)
def test_in_other_studies_each_arm_meets_both_servers_alike(options):
    at_even_places = []
    for seed in range(4):
        study = Study(["a", "b"], seed=seed, budget=600, **{"bounds": (0, 1)} | options)
        for place, request in enumerate(iter(study.ask, None)):
            study.tell(request, request.pull % 2)
            at_even_places += [place % 2 == 0] * (request.arm == "a")
    assert_rate(at_even_places, 0.5)


def test_every_order_of_a_move_is_equally_likely():
    options = {"bounds": (0, 1), "agent": "uniform,pulls=2"}
    orders = ["".join(each.arm for each in Study(["a", "b"], seed=seed, **options).ask(4)) for seed in range(300)]
    shares = np.unique(orders, return_counts=True)[1] / 300
    assert shares == pytest.approx([1 / 6] * 6, abs=3.5 * math.sqrt(5 / 36 / 300))


def test_a_lucky_fifth_call_favours_nobody():
    def errs(seed):
        rng, calls = np.random.default_rng(seed), itertools.count()

        def call(name):
            return rng.random() < 0.2 + 0.201 * (name == "good") + 0.5 * (next(calls) % 5 == 0)

        return by_default(["good", "b", "c", "d"], call, 1000, seed, delta=0.3, epsilon=0.2) not in ("good", None)

    assert keeps(0.3, [errs(seed) for seed in range(30)])


def failing_zeros(seed):
    """Nine in ten of the worse arm's zeros are lost."""
    rng = np.random.default_rng(seed)

    def call(name):
        reward = rng.random() < (0.65 if name == "good" else 0.6)
        return LOST if name == "bad" and not reward and rng.random() < 0.9 else reward

    return call


@pytest.mark.parametrize(("play", "is_safe"), [(by_default, True), (by_betting_race, False)])
def test_calls_that_are_lost_when_they_would_fail(play, is_safe):
    answers = [play(["bad", "good"], failing_zeros(seed), 400, seed) for seed in range(15)]
    assert keeps(0.05, [answer == "bad" for answer in answers]) == is_safe


@pytest.mark.parametrize(
    "options",
    [
        {"k": 1, "agent": "pair-race"},
        {"k": 1, "epsilon": 0.01},
        {"agent": "top-two"},
        {"threshold": 0.7},
        {"bounds": None, "by": "wins"},
    ],
)
def test_lost_zeros_fool_no_other_study(options):
    answers = [by_default(["bad", "good"], failing_zeros(seed), 1000, seed, **options) for seed in range(6)]
    assert keeps(0.05, [answer is not None and "bad" in answer for answer in answers])


@pytest.mark.parametrize("agent", ["paired-race", "lockstep-race"])
@pytest.mark.parametrize("target", ["table", "population"])
def test_lost_cells_fool_no_study_on_shared_items(agent, target):
    def answer(seed, deal_with):
        rng = np.random.default_rng(seed)
        scores = {"bad": rng.random(200) < 0.4, "good": rng.random(200) < 0.6}
        study = Study(scores, items=range(200), bounds=(0, 1), seed=seed, agent=agent, target=target)
        for request in iter(study.ask, None):
            score = scores[request.arm][study.item(request)]
            if request.arm == "bad" and request.pull < 60 and not score:
                deal_with(study, request)
            else:
                study.tell(request, score)
        return study.result.answer

    assert keeps(0.05, [answer(seed, Study.give_up) == "bad" for seed in range(8)])
    assert not keeps(0.05, [answer(seed, lambda study, request: study.tell(request, 1)) == "bad" for seed in range(8)])


def test_an_arm_that_joins_after_all_means_rose(tmp_path):
    means = {"a": 0.3, "b": 0.28, "new": 0.27}
    errors = {"rounds": [], "constant means": []}
    for seed in range(12):
        rng = np.random.default_rng(seed)

        def arms(names, rise, rng=rng):
            return {name: lambda name=name: rng.random() < means[name] + rise for name in names}

        log = tmp_path / f"{seed}.csv"
        find_best(arms("ab", 0), bounds=(0, 1), budget=300, seed=seed, log=log)
        with warnings.catch_warnings(action="error"):
            result = find_best(arms(means, 0.5), bounds=(0, 1), budget=600, log=log)
        assert result.guarantee.kind == "proved"
        errors["rounds"].append(result.answer == "new")
        earlier = [[call() for _ in range(150)] for call in arms("ab", 0).values()]
        answer = by_betting_race(list(means), lambda name: arms(means, 0.5)[name](), 600, seed, earlier)
        errors["constant means"].append(answer == "new")
    assert (keeps(0.05, errors["rounds"]), keeps(0.05, errors["constant means"])) == (True, False)


@pytest.mark.usefixtures("fresh_seeds")
def test_each_study_has_a_fresh_seed_which_its_log_and_its_result_keep(tmp_path):
    def order(study):
        return [study.item(("a", pull)) for pull in range(20)]

    options = {"arms": ["a", "b"], "items": range(1000), "bounds": (0, 1)}
    first, second, third = Study(**options, log=tmp_path / "log.csv"), Study(**options), Study(**options)
    assert len({tuple(order(study)) for study in (first, second, third)}) > 1
    assert order(Study(**options, seed=second.result.seed)) == order(second)
    assert Study(**options, log=tmp_path / "log.csv").result.seed == first.result.seed


@pytest.mark.parametrize(("seeds_apart", "is_safe"), [(100, True), (0, False)])
def test_a_prompt_that_was_repaired_on_the_items_of_an_earlier_study(seeds_apart, is_safe):
    def errs(seed):
        rng = np.random.default_rng(seed)
        first, old = rng.random(600) < 0.6, rng.random(600) < 0.45
        seen = set()
        arms = {"first": lambda item: seen.add(item) or first[item], "old": old.__getitem__}
        find_best(arms, items=range(600), bounds=(0, 1), seed=seed, budget=120)
        repaired = first & (rng.random(600) > 0.2)
        repaired[list(seen)] = True
        arms = {"first": first.__getitem__, "repaired": repaired.__getitem__}
        answer = find_best(arms, items=range(600), bounds=(0, 1), seed=seed + seeds_apart).answer
        return answer == "repaired" and repaired.sum() < first.sum()

    assert keeps(0.05, [errs(seed) for seed in range(10)]) == is_safe


def wandering_timings(seed):
    rng, speed = np.random.default_rng(seed), [0.0]

    def call(name):
        speed[0] += rng.normal(0, 0.03)
        return math.exp(speed[0] + rng.normal(0, 0.02))

    return call


def test_equal_commands_on_a_machine_whose_speed_wanders():
    names = list("abcd")
    wins = [by_default(names, wandering_timings(seed), 300, seed, bounds=None, by="wins") for seed in range(15)]
    assert keeps(0.05, [answer is not None for answer in wins])
    with pytest.warns(UserWarning, match="has changed during the study"):
        means = [
            run(Study(names, sigma="unknown", budget=3000, seed=seed), wandering_timings(seed)) for seed in range(15)
        ]
    assert keeps(0.05, [result.answer is not None for result in means])
    assert "by='wins'" in means[0].guarantee


def test_a_cache_is_pointed_out_before_the_calls_are_spent():
    study = Study(["a", "b"], bounds=(0, 1))
    with pytest.warns(UserWarning, match="one and the same reward"):
        for _ in range(20):
            study.tell(request := study.ask(), {"a": 0.61, "b": 0.6}[request.arm])
    assert "one and the same reward every time: a; b" in study.result.note
    with warnings.catch_warnings(action="error"):
        assert find_best({"a": lambda: 1, "b": lambda: 0}, bounds=(0, 1)).note == ""
