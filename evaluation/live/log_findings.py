"""A study's own verdict, from its log."""

from dataclasses import replace

import numpy as np

from bandit_envs.evaluation.live.course import Course
from bandit_envs.evaluation.live.evidence import Evidence
from bandit_envs.evaluation.live.findings import Findings
from bandit_envs.evaluation.live.history import History
from bandit_envs.evaluation.live.noise import noise_of
from bandit_envs.evaluation.live.standings import Standings, standings_of
from bandit_envs.evaluation.planning.plan import entrants_of


def findings_of_study(evidence: Evidence, history: History) -> Findings:
    """The agent decides. The pair mixture only adds the margins and the forecast."""
    settings = history.revisions[-1]
    table = evidence.table
    course = Course(settings, entrants_of([settings.agent])[0] if settings.is_replayable else None, history)
    decision = course.decision(is_done=course.game.is_over or course.ledger.paid >= settings.budget)
    leaders = [course.places[name] for name in ([decision.leader] if settings.k is None else decision.leader)]
    assumed = noise_of(table, settings.bounds, None if settings.bounds else settings.sigma)
    standings = standings_of(
        evidence,
        assumed.noise,
        delta=settings.delta,
        epsilon=settings.epsilon,
        minimize=settings.minimize,
        leaders=leaders,
    )
    if settings.k is not None or course.objection:  # margins are about one best arm
        standings = standings.without_claims()
    out = np.ones(len(table.names), bool)
    out[[course.places[name] for name in decision.contenders]] = False
    standings = standings._replace(out=out, is_settled=decision.outcome == "decided")
    findings = Findings(table, standings, settings.delta, settings.epsilon, course.assumption, decision.guarantee)
    if course.objection:
        return replace(findings, objection=course.objection)
    if decision.outcome != "decided":
        return replace(findings, standings=_still_open(standings), reason=decision.note)
    ceiling = settings.epsilon if course.is_held_to_delta else np.inf
    standings = standings._replace(leads=np.minimum(standings.leads, ceiling), more=np.zeros(len(out)))
    reason = "" if course.is_held_to_delta else "Its agent does not promise to be right with probability 1 - delta."
    return replace(findings, standings=standings, top=settings.k, reason=reason)


def _still_open(standings: Standings) -> Standings:
    """Where the forecast names none of the agent's contenders, they all need more, and nobody knows how many."""
    more = np.where(standings.out, 0.0, standings.more)
    return standings._replace(more=more if (more > 0).any() else np.where(standings.out, 0.0, np.nan))
