# moved
from bandit_envs.stopping.mixture import LENIENT as LENIENT
from bandit_envs.stopping.mixture import STRICT as STRICT
from bandit_envs.stopping.mixture import BettingEProcess as BettingEProcess
from bandit_envs.stopping.mixture import EProcess as EProcess
from bandit_envs.stopping.mixture import MixtureEProcess as MixtureEProcess
from bandit_envs.stopping.mixture import add_and_test as add_and_test
