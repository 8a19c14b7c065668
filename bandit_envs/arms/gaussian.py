# moved
from bandit_envs.arms.distributions import Gaussian as Gaussian
from bandit_envs.arms.distributions import GaussianFamily as GaussianFamily
