import numpy as np
import pandas as pd
import pytest

from bandit_envs import Answer, Study, advise, find_best
from bandit_envs.evaluation import StudyWarning
from studies import finish, reward_of

pytestmark = pytest.mark.usefixtures("unsynced")

RATES = dict(zip([f"={number}" for number in range(20)], [0.95] * 5 + [0.2] * 15, strict=True))
OLD = pd.DataFrame({"arm": np.repeat(list(RATES), 40), "reward": np.repeat(list(RATES.values()), 40)})
TOP = {"bounds": (0, 1), "k": 5, "epsilon": 0.1, "seed": 0}
BAR = {"bounds": (0, 1), "threshold": 0.6, "epsilon": 0.05, "seed": 0}


def played(study):
    """The pulls that the agent has used. Those that were bought ahead of it differ after a restart."""
    return study._dispatcher.state.game.stats.counts.tolist()


def play(study, calls):
    for _ in range(calls):
        request = study.ask()
        study.tell(request, reward_of(*request, RATES))
    study.close()


@pytest.mark.parametrize(("question", "agent"), [(TOP, "frozen-race"), (BAR, "threshold-race")])
def test_a_study_resumes_and_replays_without_the_earlier_file(question, agent, tmp_path):
    old, log = tmp_path / "old.csv", tmp_path / "log.csv"
    earlier = finish(Study(RATES, log=old, **question), rates=RATES, seed=1)
    unbroken = Study(RATES, past=old, **question)
    whole = finish(unbroken, rates=RATES)
    assert (whole.test, sorted(whole.answer), earlier.past) == (agent, list(RATES)[:5], None)
    assert whole.samples < 0.85 * earlier.samples
    assert f"The past matches 20 of the 20 arms, with {earlier.samples:,} rewards." in str(whole)
    assert finish(Study(RATES, past=earlier, **question), rates=RATES).answer == whole.answer

    play(Study(RATES, past=old, log=log, **question), 30)
    old.unlink()
    play(Study(reversed(RATES), past=old, log=log, **question), 10)
    resumed = Study(RATES, log=log, **question)
    for verdict in (finish(resumed, rates=RATES), advise(log)):
        assert (verdict.answer, verdict.past) == (whole.answer, {"arms": 20, "items": 0})
    assert played(resumed) == played(unbroken)
    assert log.read_text().count(",past,") == 20


def test_a_past_cannot_change_once_it_has_steered(tmp_path):
    log = tmp_path / "log.csv"
    Study(RATES, past=OLD, log=log, **TOP).close()
    play(Study(RATES, past=OLD[:80], log=log, **TOP), 1)
    with pytest.warns(StudyWarning, match="past has changed"):
        study = Study(RATES, past=OLD, log=log, **TOP)
    assert study.result.past["arms"] == 2
    study.close()
    log.write_text("".join(line for line in log.read_text().splitlines(True) if ",past,1," not in line))
    with pytest.raises(ValueError, match="past has 20 rows, and the log has 19"):
        advise(log)
    play(Study(RATES, log=tmp_path / "plain.csv", **TOP), 1)
    with pytest.raises(ValueError, match="began without a past"):
        Study(RATES, past=OLD, log=tmp_path / "plain.csv", **TOP)


@pytest.mark.parametrize("question", [TOP, BAR])
def test_a_lost_result_and_an_added_arm_leave_it_proved(question, tmp_path):
    log = tmp_path / "log.csv"
    study = Study(RATES, past=OLD, log=log, **question)
    study.give_up(study.ask())
    result = finish(study, rates=RATES)
    assert (sorted(result.answer), result.lost, result.guarantee.kind) == (list(RATES)[:5], 1, "proved")
    study.add_arm("new")
    result = finish(study, rates=RATES | {"new": 0.1})
    assert "matches 20 of the 21 arms" in result.note
    assert advise(log).answer == result.answer


def test_costs_are_mirrored_and_calls_may_overlap():
    arms = {name: lambda rate=rate: 10.0 * (rate < 0.5) for name, rate in RATES.items()}
    options = TOP | {"bounds": (0, 10), "epsilon": 1, "minimize": True, "concurrency": 4}
    result = find_best(arms, past=OLD.assign(reward=10 - 10 * OLD["reward"]), **options)
    assert sorted(result.answer) == list(RATES)[:5]
    assert result.samples < find_best(arms, **options).samples


def test_older_models_scores_reach_the_agent_in_the_order_of_the_items(tmp_path):
    class Witness:
        guarantee = "heuristic"

        def reset(self, problem, rng):
            pasts.append(problem.past)

        def act(self, stats):
            return Answer(0)

    pasts, items = [], [f"{'a long question ' * 9}{number}" for number in range(6)]
    older = pd.DataFrame({"arm": "older", "item": items[1:], "reward": np.arange(1, 6) / 8})
    options = {"items": items, "bounds": (0, 1), "log": tmp_path / "log.csv", "agent": Witness()}
    study = Study(["a", "b"], past=older, **options)
    numbers = [int(study._dispatcher.items[place][-1]) for place in range(6)]
    assert study.result.past == {"arms": 0, "items": 5}
    study.close()
    Study(["a", "b"], **options | {"items": items[::-1]})
    assert [(8 * past.item_sums).tolist() for past in pasts] == [numbers] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"past": "./log.csv"}, "own log"),
        ({"past": {"data": ["other.csv", "log.csv"]}}, "own log"),
        ({"past": OLD.assign(arm="x")}, "shares no arm"),
        ({"past": OLD.assign(reward=2)}, "outside the bounds"),
        ({"past": OLD.set_axis(["x", "y"], axis=1).assign(z=1)}, r"past=dict\(data=table"),
        ({"past": OLD, "k": None}, "a past helps with k, a threshold or items"),
    ],
)
def test_a_bad_past_is_refused_before_anything_is_paid(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=message):
        find_best(dict.fromkeys(RATES, lambda: pytest.fail("paid")), log="log.csv", **TOP | options)
    assert not (tmp_path / "log.csv").exists()


def test_a_past_that_goes_unused_is_pointed_out():
    with pytest.warns(StudyWarning, match="pair-race makes no use of the past"):
        assert "not used by pair-race" in Study(RATES, past=OLD, **TOP | {"epsilon": 0}).result.note


@pytest.mark.parametrize("noise", [{"bounds": (0, 1)}, {"bounds": None, "sigma": 0.5}])
def test_a_log_that_names_auto_goes_on_with_the_swap_race(noise, tmp_path):
    log, options = tmp_path / "log.csv", TOP | noise
    assert Study(RATES, agent="auto", **options).result.test == "frozen-race"
    play(Study(RATES, agent="swap-race", log=log, **options), 30)
    log.write_text(log.read_text().replace("swap-race", "auto"))
    whole = finish(Study(RATES, agent="swap-race", **options), rates=RATES)
    assert finish(Study(RATES, agent="auto", log=log, **options), rates=RATES).counts == whole.counts
    assert advise(log).answer == whole.answer
