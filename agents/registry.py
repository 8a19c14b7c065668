"""Agents by name. Each built-in one has a line here, and is imported only when it is used."""

import importlib
from typing import Any, cast

from bandit_envs.agents.agent import Agent
from bandit_envs.inputs import checks
from bandit_envs.inputs.specs import parse_spec
from bandit_envs.inputs.user_code import load_object

AGENTS = {
    "auto": "auto:Auto",
    "uniform": "baselines:Uniform",
    "random": "baselines:Random",
    "ah-test": "sign.boundary_test:AHTest",
    "esah-test": "sign.boundary_test:ESAHTest",
    "boundary-test": "sign.boundary_test:BoundaryTest",
    "exp-gap-test": "sign.batch_test:ExpGapTest",
    "karp-kleinberg": "sign.batch_test:KarpKleinberg",
    "mixture-test": "sign.mixture_test:MixtureTest",
    "student-test": "sign.student_test:StudentTest",
    "betting-test": "sign.betting_test:BettingTest",
    "sprt": "sign.sprt:SPRT",
    "bayes-optimal": "sign.bayes:BayesOptimal",
    "constant-test": "sign.bayes:ConstantTest",
    "fixed-sample": "sign.bayes:FixedSample",
    "ah-race": "best_arm.ah_race:AHRace",
    "esah-race": "best_arm.ah_race:ESAHRace",
    "lil-ucb": "best_arm.lil_ucb:LilUCB",
    "lil-ucb-ls": "best_arm.lil_ucb:LilUCBLS",
    "lil-lucb": "best_arm.lucb:LilLUCB",
    "ah-lucb": "best_arm.lucb:AHLUCB",
    "median-elimination": "best_arm.elimination:MedianElimination",
    "exp-gap": "best_arm.elimination:ExpGap",
    "distribution-elimination": "best_arm.elimination:DistributionElimination",
    "champion-race": "best_arm.champion_race:ChampionRace",
    "betting-race": "best_arm.champion_race:BettingRace",
    "round-race": "best_arm.round_race:RoundRace",
    "top-two": "best_arm.top_two:TopTwo",
    "track-and-stop": "best_arm.track_and_stop:TrackAndStop",
    "kl-lucb": "best_arm.kl_lucb:KLLUCB",
    "best-challenger": "best_arm.best_challenger:BestChallenger",
    "chernoff-racing": "best_arm.racing:ChernoffRacing",
    "kl-racing": "best_arm.racing:KLRacing",
    "ucb-e": "best_arm.ucb_e:UCBE",
    "adaptive-ucb-e": "best_arm.ucb_e:AdaptiveUCBE",
    "successive-rejects": "best_arm.successive_rejects:SuccessiveRejects",
    "eb-tc": "best_arm.eb_tc:EBTC",
    "ttts": "best_arm.ttts:TTTS",
    "student-top-two": "best_arm.student_top_two:StudentTopTwo",
    "kn": "best_arm.kn:KN",
    "ocba": "best_arm.ocba:OCBA",
    "optmai": "top_k.optmai:OptMAI",
    "sar": "top_k.sar:SAR",
    "lucb": "top_k.lucb:LUCB",
    "sequential-halving": "top_k.sequential_halving:SequentialHalving",
    "knowledge-gradient": "top_k.knowledge_gradient:KnowledgeGradient",
    "swap-race": "top_k.swap_race:SwapRace",
    "frozen-race": "top_k.frozen_race:FrozenRace",
    "ugape": "top_k.ugape:UGapE",
    "threshold-race": "threshold.threshold_race:ThresholdRace",
    "apt": "threshold.apt:APT",
    "cheapest-race": "cheapest.race:CheapestRace",
    "ah-sort": "ranking.ah_sort:AHSort",
    "pair-race": "ranking.pair_race:PairRace",
    "paired-race": "paired.paired_race:PairedRace",
    "lockstep-race": "paired.lockstep_race:LockstepRace",
    "relay-race": "paired.relay_race:RelayRace",
    "t-race": "paired.t_race:TRace",
    "linear-race": "linear.linear_race:LinearRace",
    "lingape": "linear.lingape:LinGapE",
    "rage": "linear.rage:RAGE",
    "xy-static": "linear.xy_static:XYStatic",
    "duel-race": "duels.duel_race:DuelRace",
    "rucb": "duels.baselines:RUCB",
    "round-robin": "duels.baselines:RoundRobin",
    "learned": "learned.learned:Learned",
    "sb3": "learned.sb3:SB3",
}


def make_agent(spec: str, **parameters: Any) -> Agent:
    """Make the agent that a spec names.

    Args:
        spec: A built-in name or the place of your own class, then any parameters: `optmai,beta=0.9`,
            `my_agents.py:Sweep,rounds=3` or `my_package.agents:Sweep`. `bandit-envs list` names the built-in agents.
        **parameters: More of the agent's parameters. They take precedence over those in the spec.

    Returns:
        The agent, not yet reset.

    Raises:
        ValueError: If the spec names no agent, or a parameter is unknown, missing or out of range.

    Example:
        >>> from bandit_envs.agents import make_agent
        >>> make_agent("optmai,beta=0.9", variant="slides")
        OptMAI(beta=0.9, variant='slides', budget='all', proved=False)
    """
    name, in_spec = parse_spec(spec)
    parameters = {**in_spec, **parameters}
    if name.endswith(".py"):
        raise ValueError(f"name the agent's class after the file, as in {name}:MyAgent")
    is_built_in = ":" not in name
    found = built_in(checks.choice("agent", name, AGENTS)) if is_built_in else load_object(name)
    is_factory = callable(found) and (isinstance(found, type) or not hasattr(found, "act"))
    if is_factory:
        checks.keywords(name, found, parameters)
        try:
            found = found(**parameters)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
    elif parameters:
        raise ValueError(f"{name} is not a class, so it takes no parameters")
    if is_built_in:
        found.name = spec
    return checked_agent(found, name)


def built_in(name: str) -> Any:
    """Return the class of a built-in agent."""
    module, _, attribute = AGENTS[name].partition(":")
    return getattr(importlib.import_module(f"bandit_envs.agents.{module}"), attribute)


def built_in_classes() -> dict[str, str]:
    """Return the name of each built-in agent, by the name of its class."""
    return {place.partition(":")[2]: name for name, place in AGENTS.items()}


def is_self_contained(spec: str) -> bool:
    """Say whether the agent can be made without running anybody's code or opening a file, as a stored spec must be."""
    name, parameters = parse_spec(spec)
    return name in AGENTS and "path" not in parameters


def checked_agent(agent: object, name: str) -> Agent:
    for method in ("reset", "act"):
        if not callable(getattr(agent, method, None)):
            raise ValueError(f"{name} is no agent: it needs the methods reset(problem, rng) and act(stats)")
    return cast(Agent, agent)
