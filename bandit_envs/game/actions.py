# moved
from bandit_envs.episodes.actions import ANSWERED as ANSWERED
from bandit_envs.episodes.actions import BUDGET_USED as SPENT  # noqa: F401
from bandit_envs.episodes.actions import EXHAUSTED as EXHAUSTED
from bandit_envs.episodes.actions import N_PICKS as N_PICKS
from bandit_envs.episodes.actions import PICKED as PICKED
from bandit_envs.episodes.actions import PULLED as PULLED
from bandit_envs.episodes.actions import REPEATED as REPEATED
from bandit_envs.episodes.actions import WAIT as WAIT
from bandit_envs.episodes.actions import ActionRules as Rules  # noqa: F401
from bandit_envs.episodes.actions import action_space as action_space
from bandit_envs.episodes.actions import advance as advance
from bandit_envs.episodes.actions import advance_on_items as advance_on_items
from bandit_envs.episodes.actions import n_choices as n_choices
from bandit_envs.episodes.actions import observation_space as observation_space
from bandit_envs.episodes.actions import observe as observe
from bandit_envs.episodes.actions import rules_of as rules_of
from bandit_envs.episodes.actions import useful_actions as useful_actions
