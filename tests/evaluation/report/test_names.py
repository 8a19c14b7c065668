import pytest

from bandit_envs.agents.registry import AGENTS
from bandit_envs.evaluation.report.names import name_of, names_of


@pytest.mark.parametrize(
    ("label", "name"),
    [
        ("ah-race", "AH race"),
        ("top-two,sampler=eb-tci,threshold=heuristic", "Top-two, EB-TCI sampler, heuristic threshold"),
        ("optmai,beta=0.9,proved=true", "OptMAI, beta = 0.9, proved"),
        ("learned,path=models/mine.zip", "Learned, mine.zip"),
        ("agents.py:Sweep,rounds=3", "Sweep, rounds = 3"),
        ("my-race", "my-race"),
        ("uniform, but slow", "uniform, but slow"),
    ],
)
def test_a_spec_is_spelled_out_and_a_users_own_label_stays(label, name):
    assert name_of(label) == name


def test_no_two_agents_share_a_name():
    assert len(set(map(name_of, AGENTS))) == len(AGENTS)
    labels = ["ah-race", "AH race", "sb3,path=a/m.zip", "sb3,path=b/m.zip"]
    assert list(names_of(labels).values()) == labels
