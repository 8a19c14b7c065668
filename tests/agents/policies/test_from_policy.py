import contextvars
import pickle
import threading
import warnings
from contextlib import contextmanager
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from bandit_envs.agents import from_policy, with_stopping
from bandit_envs.agents.runtime.loop import Player
from bandit_envs.evaluation import AgentError, check_agent, evaluate, exact_score, replay
from bandit_envs.wrappers import ArmFeatures, ExpectedGain, GeometricBatches, ScaledFeatures, Shield, StopAction
from support import ENV_IDS, Sweep, new_game

THREE = {"means": "normal", "n_arms": 3, "budget": 200}


def five_each(observations):
    counts = observations["counts"]
    return np.where(counts.min(axis=1) < 5, counts.argmin(axis=1), counts.shape[1])


def first_allowed(observations, action_masks):
    return action_masks.argmax(axis=1)


def at_random(observations, action_masks, rngs):
    return np.array([rng.choice(np.flatnonzero(masks)) for masks, rng in zip(action_masks, rngs, strict=True)])


def singly(wrap):
    """Gymnasium's own wrapper takes no vector env."""
    return lambda env: wrap(gym.Wrapper(env))


def episodes_of(agent, env_id="BestArm-v0", episodes=12, **arguments):
    played = evaluate(env_id, {"it": agent}, episodes=episodes, jobs=1, **(arguments or THREE)).episodes
    return played.drop(columns=["rounds", "seconds"])


class Repeat(gym.Wrapper):
    """It steps the env in `reset`, twice in each `step`, and keeps count before it does so."""

    def reset(self, **given):
        self.env.reset(**given)
        self.steps = 0
        return self.env.step(0)[0], {}

    def step(self, action):
        self.steps += 1
        self.env.step(action if self.steps < 4 else self.action_space.n - 1)
        return self.env.step(action)


@pytest.mark.parametrize(
    "wrap", [StopAction, singly(StopAction), lambda env: gym.vector.VectorWrapper(StopAction(env))]
)
def test_it_meets_the_same_episodes_as_any_agent(wrap):
    class FiveEach(Sweep):
        def act(self, stats):
            return super().act(stats)._replace(**({"times": 1} if stats.counts.min() < 5 else {}))

    pd.testing.assert_frame_equal(episodes_of(from_policy(five_each, wrap)), episodes_of(FiveEach(5)))


@pytest.mark.slow
@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: env,
        lambda env: ArmFeatures(StopAction(ExpectedGain(GeometricBatches(env, 0.5)))),
        lambda env: ScaledFeatures(Shield(GeometricBatches(env, 0.5))),
    ],
)
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [
        *((env_id, {"budget": 150, "epsilon": 0.5}) for env_id in ENV_IDS if env_id != "TopK-v0"),
        ("TopK-v0", {"n_arms": 4, "k": 2, "epsilon": 0.3}),
        ("BestArm-v0", {"means": [0.9, 0.6, 0.1], "paired": True, "n_items": 30}),
        ("BestArm-v0", {"means": "soare,d=2", "epsilon": 0.5, "budget": 150}),
    ],
)
def test_an_episode_is_the_same_in_any_batch_and_under_either_kind_of_env(wrap, env_id, arguments):
    together = episodes_of(from_policy(at_random, wrap), env_id, 6, **arguments)
    alone = episodes_of(from_policy(at_random, singly(wrap)), env_id, 2, **arguments)
    pd.testing.assert_frame_equal(together.head(2), alone, check_categorical=False, check_dtype=False)


def test_the_users_own_wrappers_run_once_and_show_what_they_do_in_the_env():
    def wrap(env):
        flat = gym.wrappers.FlattenObservation(Repeat(StopAction(env)))
        return gym.wrappers.FrameStackObservation(flat, 2)

    def act(observations):
        shown.append(observations[0].copy())
        return np.ones(len(observations), int)

    shown = []
    problem = {"means": [0.0, 1.0], "distribution": "bernoulli", "shuffle": False}
    assert episodes_of(from_policy(act, wrap), episodes=1, **problem)["samples"].tolist() == [7]
    env = wrap(gym.make("BestArm-v0", means=[0.0, 1.0], distribution="bernoulli"))
    np.testing.assert_array_equal(shown, [env.reset()[0], *(env.step(1)[0] for _ in range(3))])


@pytest.mark.parametrize("wrap", [StopAction, singly(StopAction)])
def test_it_is_called_once_for_each_step_of_a_batch(wrap):
    def act(observations):
        sizes.append(len(observations["counts"]))
        return five_each(observations)

    sizes = []
    agent = from_policy(act, wrap)
    games = [new_game("BestArm-v0", seed, **THREE) for seed in range(7)]
    Player(agent).play_together(games, [np.random.default_rng(0)] * 7)
    assert sizes == [7] * 16


@pytest.mark.parametrize("wrap", [StopAction, singly(StopAction)])
def test_a_recurrent_state_follows_its_episode_while_others_end(wrap):
    def until_a_second_failure(observations, state, episode_start):
        assert episode_start.tolist() == [state is None] * len(episode_start)
        total = observations["counts"][:, 0] * observations["means"][:, 0]
        before, failures = (total - 1, 0) if state is None else state
        failures = failures + np.isclose(total, before)
        return (failures >= 2).astype(int), (total, failures)

    def by_the_counts(observations):
        return (observations["counts"] * (1 - observations["means"]) > 1.5)[:, 0].astype(int)

    played = episodes_of(from_policy(until_a_second_failure, wrap, recurrent=True), "MeanSign-v0", means=0.7)
    assert played["samples"].nunique() > 3
    pd.testing.assert_frame_equal(played, episodes_of(from_policy(by_the_counts, wrap), "MeanSign-v0", means=0.7))


@pytest.mark.filterwarnings("ignore:.*never answered")
def test_it_is_proved_only_under_a_shield_and_then_by_that_problems_rule():
    def guarantee(wrap, **arguments):
        agent = from_policy(first_allowed, wrap)
        results = evaluate("BestArm-v0", agent, means=[0.9, 0.1], episodes=2, jobs=1, budget=40, **arguments)
        return results.summary["guarantee"][0]

    assert guarantee(StopAction).startswith("heuristic")
    assert guarantee(Shield).endswith("sigma-sub-Gaussian")
    assert guarantee(singly(Shield), deviations=0.1).startswith("proved for Gaussian")
    assert "about the mean over these items" in guarantee(Shield, paired=True, n_items=20)


class Bypass(gym.Wrapper):
    def step(self, action):
        return self.env.unwrapped.step(3)


class OtherAnswer(gym.Wrapper):
    def step(self, action):
        return self.env.step(action if action < 3 else 3 + (action + 1) % 3)


class Peek(gym.ObservationWrapper):
    def observation(self, observation):
        return self.env.unwrapped.game.arms.means


class Easier(gym.Wrapper):
    def __init__(self, env):
        env.unwrapped.problem = replace(env.unwrapped.problem, delta=0.5)
        super().__init__(env)


class OwnMeans(gym.Wrapper):
    def reset(self, **given):
        return self.env.reset(options={"means": [0, 0, 9]})


class Again(gym.Wrapper):
    def step(self, action):
        self.env.step(action)
        return self.env.reset()[0], 0.0, False, False, {}


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda env: Bypass(Shield(env)), "an answer that the Shield has not proved"),
        (lambda env: Shield(OtherAnswer(env)), "an answer that the Shield has not proved"),
        (Peek, "has no attribute 'game'"),
        (lambda env: Shield(Easier(env)), "a wrapper changes the problem"),
        (OwnMeans, "sets the means at a reset, which changes the problem"),
        (Again, "starts the episode again"),
        (lambda env: gym.make("BestArm-v0"), "must return the env that it is given"),
        (lambda env: None, "must return the env that it is given"),
    ],
)
def test_no_wrapper_sees_the_means_or_changes_the_game(wrap, message):
    with pytest.raises((AgentError, ValueError), match=message):
        episodes_of(from_policy(first_allowed, wrap), means=[0, 9, 0])


@pytest.mark.parametrize("gymnasiums", [gym.wrappers, gym.wrappers.vector])
def test_a_wrapper_that_normalizes_must_be_frozen(gymnasiums):
    def wrap(env):
        normalized = gymnasiums.NormalizeObservation(ScaledFeatures(StopAction(env)))
        normalized.update_running_mean = not is_frozen
        return normalized

    agent = from_policy(lambda observations: np.full(len(observations), 3), wrap)
    is_frozen = False
    with pytest.raises(ValueError, match="set its update_running_mean to False"):
        episodes_of(agent)
    is_frozen = True
    assert set(episodes_of(agent)["samples"]) == {0}


def test_an_episode_that_a_wrapper_cuts_off_is_undecided():
    with pytest.warns(UserWarning, match="never answered"):
        played = episodes_of(from_policy(five_each, lambda env: gym.wrappers.TimeLimit(StopAction(env), 4)))
    assert set(played["outcome"]) == {"undecided"}


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (lambda count: 0, r"an action for each observation, in shape \(\d+,\), not \(\)"),
        (lambda count: np.zeros((count, 4)), r"not \(\d+, 4\)"),
        (lambda count: np.full(count, np.nan), "returned NaN"),
        (lambda count: np.full(count, 4), "the action 4, and under its wrappers the actions are the integers 0 to 3"),
        (lambda count: np.full(count, -1), "the action -1"),
        (lambda count: np.full(count, 0.5), "the action 0.5"),
        (lambda count: None, "must return numbers, not None"),
        (lambda count: (np.zeros(count), None), "give recurrent=True"),
    ],
)
def test_a_bad_action_is_named_and_the_other_results_are_kept(returned, message):
    agent = from_policy(lambda observations: returned(len(observations)), lambda env: ScaledFeatures(StopAction(env)))
    with pytest.warns(UserWarning, match=message):
        results = evaluate("BestArm-v0", [agent, Sweep(2)], episodes=3, jobs=1, **THREE)
    assert results.episodes["agent"].tolist() == ["Sweep"] * 3


def test_other_mistakes_are_named():
    with pytest.raises(ValueError, match="act must be a function"):
        from_policy("model.zip")
    with pytest.raises(AgentError, match=r"must return \(actions, state\)"):
        episodes_of(from_policy(lambda *given: np.zeros(1), recurrent=True))


@pytest.mark.parametrize("wrap", [StopAction, singly(StopAction)])
def test_it_is_an_agent_like_any_other(wrap):
    agent = from_policy(five_each, wrap, memoryless=True)
    check_agent(agent, "BestArm-v0")
    assert exact_score(agent, means=0.7).error_rate == pytest.approx(binom.cdf(2, 5, 0.7))
    assert exact_score(agent, means=0.7, budget=3).error_rate == pytest.approx(binom.cdf(1, 3, 0.7))
    assert set(episodes_of(with_stopping(agent), means=[0, 1])["outcome"]) == {"correct"}


def test_in_mid_episode_it_can_be_copied_under_our_wrappers_alone():
    def next_move_of_a_copy(wrap):
        game = new_game("BestArm-v0", **THREE)
        agent = from_policy(five_each, wrap)
        agent.reset(game.problem, np.random.default_rng(0))
        game.play(agent.act(game.stats))
        return pickle.loads(pickle.dumps(agent)).act(game.stats)

    assert next_move_of_a_copy(StopAction) == (1, 1)
    with pytest.raises(ValueError, match="cannot be copied in mid-episode"):
        next_move_of_a_copy(gym.Wrapper)


def test_a_failure_in_a_batch_names_the_episode_that_fails_in_a_replay():
    def fragile(observations):
        if (observations["means"][:, 0] > 1.5).any():
            raise RuntimeError("too large")
        return five_each(observations)

    agent = from_policy(fragile, StopAction)
    with pytest.warns(match="too large"):
        results = evaluate("BestArm-v0", [agent, "random"], means=[1, 0], episodes=100, jobs=1)
    episode = results.failures[0].episode
    assert episode > 0
    with pytest.raises(RuntimeError, match="too large"):
        replay("BestArm-v0", agent, means=[1, 0], episode=episode)


@pytest.mark.slow
def test_a_sampler_with_a_stopping_rule_is_checked_on_its_own_questions():
    agent = with_stopping("top-two")
    check_agent(agent)
    assert agent.questions == ("best_arm",)


class Mode(threading.local):
    """Like torch's switch for gradients, it is one for each thread, and a block puts back what it found."""

    is_on = False

    @contextmanager
    def on(self):
        before, self.is_on = self.is_on, True
        try:
            yield
        finally:
            self.is_on = before


@pytest.mark.parametrize("base", [gym.Wrapper, gym.vector.VectorWrapper])
@pytest.mark.parametrize(
    "use",
    [
        episodes_of,
        lambda agent: episodes_of(agent, means="soare,d=2", budget=200),
        lambda agent: episodes_of(with_stopping(agent), episodes=2, means=[0, 3]),
        lambda agent: replay("BestArm-v0", agent, episode=0, **THREE),
        lambda agent: exact_score(agent, means=0.7),
    ],
)
def test_what_a_wrapper_enters_holds_for_its_own_step_alone(base, use):
    class Entering(base):
        def step(self, action):
            with mode.on():
                try:
                    return self.env.step(action)
                finally:
                    in_steps.add((mode.is_on, callers.get(None)))

    def act(observations):
        in_the_policy.add(mode.is_on)
        return five_each(observations)

    mode, in_steps, in_the_policy = Mode(), set(), set()
    callers = contextvars.ContextVar("callers")
    callers.set("seen")
    use(from_policy(act, lambda env: Entering(StopAction(env)), memoryless=True))
    assert (in_steps, in_the_policy, mode.is_on) == ({(True, "seen")}, {False}, False)


def test_a_run_leaves_no_wrapper_inside_a_block():
    class Guarded(gym.Wrapper):
        def step(self, action):
            assert lock.acquire(blocking=False)
            try:
                with warnings.catch_warnings(action="error"):
                    return self.env.step(action)
            finally:
                lock.release()

    lock = threading.Lock()
    agent = from_policy(five_each, lambda env: Guarded(StopAction(env)))
    episodes_of(Sweep(1))  # so that no import adds a filter later
    filters = list(warnings.filters)
    assert set(episodes_of(agent)["samples"]) == {15}
    assert (lock.locked(), warnings.filters) == (False, filters)


def test_a_step_that_is_abandoned_ends_at_the_next_reset():
    class Noting(gym.Wrapper):
        def step(self, action):
            try:
                return self.env.step(action)
            finally:
                threads.append(threading.current_thread())

    threads = []
    game = new_game("BestArm-v0", **THREE)
    agent = from_policy(five_each, lambda env: Noting(StopAction(env)))
    agent.reset(game.problem, np.random.default_rng(0))
    agent.act(game.stats)
    assert threads == []
    agent.reset(game.problem, np.random.default_rng(0))
    assert [thread.is_alive() for thread in threads] == [False]
