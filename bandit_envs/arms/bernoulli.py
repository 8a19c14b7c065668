# moved
from bandit_envs.arms.distributions import Bernoulli as Bernoulli
from bandit_envs.arms.distributions import BernoulliFamily as BernoulliFamily
