"""The papers' experiments, and learned against analytic stopping. Each has a function, and a line here."""

import shlex
from collections.abc import Callable

from bandit_envs.evaluation.report.charts import Palette
from bandit_envs.evaluation.report.files import write_bytes, write_csv, write_page, write_text
from bandit_envs.evaluation.report.tables import Cell, TextTable, as_markdown
from bandit_envs.evaluation.reproduce import (
    best_arm,
    boundaries,
    learned_arms,
    learned_bets,
    learned_sign,
    races,
    sign_tests,
    top_k,
)
from bandit_envs.evaluation.reproduce.context import ExperimentContext, Section
from bandit_envs.inputs import checks

PAPERS: dict[str, Callable[[ExperimentContext], Section]] = {
    "walks": boundaries.walks,
    "boundaries": boundaries.compared,
    "sign-threshold": sign_tests.threshold,
    "sign-baselines": sign_tests.baselines,
    "races": races.races,
    "top-k": top_k.regret_by_k,
    "million-coins": top_k.million_coins,
    "proved-coins": top_k.proved_coins,
    "rte": top_k.rte,
    "garivier-kaufmann": best_arm.garivier_kaufmann,
    "fixed-budget": best_arm.fixed_budget,
}
EXPERIMENTS: dict[str, Callable[[ExperimentContext], Section | list[Section]]] = {
    **PAPERS,
    "modern-races": races.modern_races,
    "learned-vs-analytic": learned_sign.learned_vs_analytic,
    "learned-many-arms": learned_arms.learned_many_arms,
}
_COLOUR_GROUPS = (
    boundaries.NAMES,
    sign_tests.AGENTS,
    races.AGENTS,
    races.MODERN,
    top_k.AGENTS,
    top_k.PROVED_AGENTS,
    learned_sign.NAMES,
    learned_bets.NAMES,
    best_arm.METHODS,
    best_arm.BUDGET_AGENTS,
)


def reproduce(names: list[str], context: ExperimentContext, say: Callable[[str], None]) -> TextTable:
    """Write the page, with each section's numbers and figures beside it, and return the table of claims."""
    chosen = {checks.choice("experiment", name, EXPERIMENTS): EXPERIMENTS[name] for name in names or PAPERS}
    if "rte" in chosen:
        top_k.rte_files(context)  # A wrong folder thus shows before any work.
    context.open(Palette(_COLOUR_GROUPS))
    sections = []
    for name, experiment in chosen.items():
        say(f"{name}: {(experiment.__doc__ or '').splitlines()[0]}")
        made = experiment(context)
        parts = made if isinstance(made, list) else [made]
        _save(name, parts, context)
        if not parts[0].tables:  # The experiment was not run, and its text says why.
            say(parts[0].text)
        sections += parts
    rows = [
        [Cell(claim.text), Cell(claim.measured), Cell(claim.verdict, is_flagged=claim.verdict == "does not hold")]
        for section in sections
        for claim in section.claims
    ]
    claims = TextTable("Claims", ["claim", "measured", "verdict"], rows)
    write_text(context.out / "claims.md", as_markdown(claims))
    options = ["--seed", str(context.seed)]
    if context.quick:
        options.append("--quick")
    if context.data_dir:
        options += ["--data-dir", str(context.data_dir)]
    write_page(
        context.out / "report.html",
        "reproduction.html",
        title="The papers, reproduced" if chosen.keys() & PAPERS.keys() else "Beyond the papers",
        command=shlex.join(["bandit-envs", "reproduce", *names, *options]),
        quick=context.quick,
        sections=sections,
        claims=claims,
    )
    return claims


def _save(name: str, sections: list[Section], context: ExperimentContext) -> None:
    for section in sections:
        for suffix, table in section.tables.items():
            write_csv(context.out / f"{name}{suffix}.csv", table)
    for number, chart in enumerate((chart for section in sections for chart in section.charts), 1):
        for format in ("svg", "pdf"):
            write_bytes(context.out / f"{name}-{number}.{format}", chart.render(format))
