"""The subcommands. Each imports its own machinery, so that the others start quickly."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bandit_envs.evaluation.cli import show
from bandit_envs.evaluation.cli.flags import Command, with_flags
from bandit_envs.evaluation.cli.show import say
from bandit_envs.evaluation.gating.options import GateOptions
from bandit_envs.evaluation.planning.options import (
    JOBS,
    OVERWRITE,
    AuditOptions,
    PlanOptions,
    RunOptions,
    TrainingOptions,
)
from bandit_envs.evaluation.verdict.goal import AdviceOptions
from bandit_envs.inputs.arguments import SEED, Arguments, TableArguments
from bandit_envs.inputs.specs import spec_with_path

Env = Annotated[str, Argument(help="An environment's id, such as BestArm-v0.", show_default=False)]
_DEFAULT_MODEL = Path("model.zip")
_AGENT = "A built-in agent such as optmai,beta=0.9, or yours, as FILE.py:Class or package.module:Class."


@with_flags(PlanOptions, RunOptions, Arguments, without=["sweep"])
def run(
    problems: Annotated[str, Argument(help="An environment's id, a standard suite's name, or a suite's TOML file.")],
    agent: Annotated[list[str] | None, Option(help=f"{_AGENT} Repeat it for several.")] = None,
    replay: Annotated[int | None, Option(help="Play just this episode, in this process, and show its moves.")] = None,
    **arguments: Any,
) -> int:
    """Compare agents on the same instances. The exit status is 1 if an agent failed."""
    from bandit_envs.evaluation.harness import make_plan, run_plan

    planning, others = PlanOptions.split(arguments)
    running, env_arguments = RunOptions.split(others)
    plan = make_plan(problems, agent or [], arguments=env_arguments, **vars(planning))
    readings = filter(None, [task.scenario.inputs_in_words for task in plan.tasks])
    for reading in dict.fromkeys(readings):  # Problems may share a table.
        say(reading)
    if replay is not None:
        return show.replay(plan, replay)
    results = run_plan(plan, **vars(running))
    show.results(results, None if running.out is None else Path(running.out))
    return 1 if results.failures else 0


def report(folder: Annotated[Path, Argument(help="The --out folder of a run.")]) -> None:
    """Rebuild a run's report and tables from its stored results."""
    from bandit_envs.evaluation.report.page import write_report
    from bandit_envs.evaluation.report.results import load_results

    results = load_results(folder)
    write_report(results, folder)
    show.results(results, folder)


def merge(
    folders: Annotated[list[Path], Argument(help="The --out folders of runs of the same problems and seed.")],
    out: Annotated[Path | None, Option(help="A folder for the merged results and their report.")] = None,
) -> None:
    """Rank the agents of several runs together."""
    from bandit_envs.evaluation.merging import merged_run

    show.results(merged_run(folders, out), out)


def list_() -> None:
    """Name the environments, agents, instances, suites and experiments."""
    from bandit_envs.evaluation.cli.catalogue import catalogue

    next_fact = "\n" + " " * 28  # It stands under the first.
    for grid in catalogue():
        say(f"\n{grid.title}")
        for name, *facts in grid.rows:
            say(f"  {name.text:<26}" + next_fact.join(cell.text for cell in facts if cell.text))


def reproduce(
    names: Annotated[
        list[str] | None, Argument(help="Experiments, as `list` names them. Default: all the papers'.")
    ] = None,
    out: Annotated[Path, Option(help="A folder for the page, the numbers and the figures.")] = Path("results/papers"),
    data_dir: Annotated[Path | None, Option(help="A folder that holds rte_crowd.txt and rte_truth.txt.")] = None,
    quick: Annotated[bool, Option("--quick", help="Few episodes on small problems, as a smoke test.")] = False,
    seed: Annotated[int, Option(help=SEED.help)] = 0,
    jobs: Annotated[int | None, Option(help=JOBS.help)] = None,
    overwrite: Annotated[bool, Option("--overwrite", help=OVERWRITE.help)] = False,
) -> None:
    """Run the papers' experiments and check their claims."""
    from bandit_envs.evaluation.reproduce import ExperimentContext, reproduce

    context = ExperimentContext(out=out, quick=quick, seed=seed, jobs=jobs, data_dir=data_dir, overwrite=overwrite)
    claims = reproduce(names or [], context, say)
    for claim, measured, verdict in claims.rows:
        say(f"\n{verdict.text.upper()}: {claim.text}\n  {measured.text}")
    say(f"\nReport: {out / 'report.html'}")


@with_flags(AuditOptions, Arguments)
def audit(
    env: Env,
    agent: Annotated[str, Option(help=_AGENT, show_default=False)],
    **arguments: Any,
) -> int:
    """Search for an instance where an agent errs more often than delta.

    The exit status is 1 if there is one, and 3 if too few episodes ended in an answer to show anything.
    """
    from bandit_envs.evaluation.auditing.search import audit

    finding = audit(env, agent, **arguments)
    say(str(finding))
    if finding.showed_nothing:
        return 3
    return 1 if finding.violated else 0


@with_flags(TrainingOptions, Arguments)
def train(
    env: Env,
    out: Annotated[Path, Option(help="The model file to write. Its learning curve goes beside it.")] = _DEFAULT_MODEL,
    **arguments: Any,
) -> None:
    """Train a Stable-Baselines3 policy, for the agents learned and sb3. If it is cut off, the same command resumes."""
    from bandit_envs.evaluation.training import beside, train

    curve = train(env, out, **arguments)
    for last in curve.tail(1).itertuples():
        say(f"After {last.steps:,} steps, while exploring: risk {last.risk:.4g}, {last.samples:.4g} samples.")
    say(f"Model: {out}. Learning curve: {beside(out, 'curve.svg')}.")
    say(f"Compare it with: --agent {shlex.quote(spec_with_path('learned', str(out)))}")


@with_flags(AdviceOptions, TableArguments, without=["data"])  # The data are given by position.
def advise(
    file: Annotated[
        list[Path],
        Argument(help="The observations so far: CSV, TSV, JSON, Parquet or xlsx, or - for standard input."),
    ],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    **options: Any,
) -> None:
    """Say who leads, whether you may stop, and what to sample next."""
    from bandit_envs.evaluation.advising import advise

    advice = advise(file if len(file) > 1 else file[0], **options)
    if as_json:
        say(json.dumps(advice.to_dict(), indent=1, allow_nan=False))
    else:
        show.advice(advice, options.get("out"))


@with_flags(GateOptions, TableArguments, without=["data"])
def gate(
    old: Annotated[Path, Argument(help="The baseline's scores by item: any file or folder that advise reads.")],
    new: Annotated[Path, Argument(help="The new version's scores on the same items, in the same shape.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    **options: Any,
) -> int:
    """Say whether a new version is no worse than the old one.

    The exit status is 0 for a pass, 1 for a failure, 2 for bad input, and 3 if the scores cannot decide it.
    """
    from bandit_envs.evaluation.gating.gate import gate

    result = gate(new, old, **options)
    say(json.dumps(result.to_dict(), indent=1, allow_nan=False) if as_json else f"{result.reading}\n\n{result}")
    return {True: 0, False: 1, None: 3}[result.passed]


ALL: tuple[Command, ...] = (run, report, merge, list_, reproduce, audit, train, advise, gate)
