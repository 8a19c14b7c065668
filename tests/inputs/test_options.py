import gymnasium as gym
import pytest


@pytest.mark.parametrize("kind", [TypeError, ValueError])
@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_an_unknown_keyword_is_refused_in_pythons_words(make, kind):
    with pytest.raises(kind, match=r"unexpected keyword argument 'n_arm' \(did you mean 'n_arms'"):
        make("bandit_envs:BestArm-v0", n_arm=3)
