"""This folder supplies rewards: from reward families, instances, replayed tables and simulators."""

from bandit_envs.arms.distributions import BernoulliFamily, GaussianFamily
from bandit_envs.arms.family import register_family
from bandit_envs.arms.stated import BoundedFamily, UnknownFamily

register_family(GaussianFamily)
register_family(BernoulliFamily)
register_family(BoundedFamily)
register_family(UnknownFamily)
