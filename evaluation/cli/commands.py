"""The subcommands. Each imports its own machinery, so that the others start quickly."""

import json
import sys
from collections import deque
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bandit_envs.arguments import KEYS, TABLE_KEYS
from bandit_envs.evaluation.cli.flags import with_flags
from bandit_envs.evaluation.cli.printing import print_grid, say
from bandit_envs.evaluation.report.grids import Cell, Grid, number, one_line

Env = Annotated[str, Argument(help="An environment's id, such as BestArm-v0.", show_default=False)]
Seed = Annotated[int, Option(help="Everything random follows from it.")]
Jobs = Annotated[int | None, Option(help="Processes to use. Default: one for each core.")]
Timeout = Annotated[float | None, Option(help="The most seconds that one episode may take.")]
_AGENT = "A built-in agent such as optmai,beta=0.9, or yours, as FILE.py:Class or package.module:Class."


@with_flags(KEYS)
def run(
    target: Annotated[str, Argument(help="An environment's id, a standard suite's name, or a suite's TOML file.")],
    agent: Annotated[list[str] | None, Option(help=f"{_AGENT} Repeat it for several.")] = None,
    episodes: Annotated[int | None, Option(help="For each agent and problem. Default: 100, or the suite's.")] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[
        Path | None, Option(help="A folder for the results and the report. The same command resumes.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace stored results that this run contradicts.")] = False,
    timeout: Timeout = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler to run on.")] = None,
    replay: Annotated[int | None, Option(help="Play just this episode, in this process, and show its moves.")] = None,
    *,
    arguments: dict[str, Any],
) -> int:
    """Compare agents on the same episodes. The exit status is 1 if an agent failed."""
    from bandit_envs.evaluation.harness import make_plan, run_plan

    plan = make_plan(target, agent or [], episodes, seed, arguments)
    for reading in dict.fromkeys(task.setting.reading for task in plan.tasks if task.setting.reading):
        say(reading)
    if replay is not None:
        return _replay(plan, replay)
    results = run_plan(plan, jobs=jobs, out=out, timeout=timeout, scheduler=scheduler, overwrite=overwrite)
    _print_results(results, out)
    return 1 if results.failures else 0


def report(folder: Annotated[Path, Argument(help="The --out folder of a run.")]) -> None:
    """Rebuild a run's report and tables from its stored results."""
    from bandit_envs.evaluation.report.page import write_report
    from bandit_envs.evaluation.results import load_results

    results = load_results(folder)
    write_report(results, folder)
    _print_results(results, folder)


def list_() -> None:
    """Name the environments, agents, instances, suites and experiments."""
    from bandit_envs.evaluation.catalogue import catalogue

    for grid in catalogue():
        say(f"\n{grid.title}")
        for name, *facts in grid.rows:
            say(f"  {name.text:<26}" + f"\n{'':<28}".join(cell.text for cell in facts if cell.text))


def reproduce(
    names: Annotated[
        list[str] | None, Argument(help="Experiments, as `list` names them. Default: both papers'.")
    ] = None,
    out: Annotated[Path, Option(help="A folder for the page, the numbers and the figures.")] = Path("results/papers"),
    data_dir: Annotated[Path | None, Option(help="A folder that holds rte_crowd.txt and rte_truth.txt.")] = None,
    quick: Annotated[bool, Option("--quick", help="Few episodes on small problems, as a smoke test.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace stored results that this run contradicts.")] = False,
) -> None:
    """Run the founding papers' experiments and check their claims."""
    from bandit_envs.evaluation.reproduce import Lab, reproduce

    claims = reproduce(names or [], Lab(out, quick, seed, jobs, data_dir, overwrite), say)
    for claim, measured, verdict in claims.rows:
        say(f"\n{verdict.text.upper()}: {claim.text}\n  {measured.text}")
    say(f"\nReport: {out / 'report.html'}")


@with_flags(KEYS)
def audit(
    env: Env,
    agent: Annotated[str, Option(help=_AGENT, show_default=False)],
    seconds: Annotated[float, Option(help="About how long to search.")] = 50,
    seed: Seed = 0,
    jobs: Jobs = None,
    timeout: Timeout = None,
    *,
    arguments: dict[str, Any],
) -> int:
    """Search for an instance where an agent errs more often than delta. The exit status is 1 if there is one."""
    from bandit_envs.evaluation.auditing import audit

    finding = audit(env, agent, seconds=seconds, seed=seed, jobs=jobs, timeout=timeout, **arguments)
    say(str(finding))
    return int(finding.violated)


@with_flags(KEYS)
def train(
    env: Env,
    out: Annotated[Path, Option(help="The model file to write. Its learning curve goes beside it.")] = Path(
        "model.zip"
    ),
    algorithm: Annotated[str, Option(help="ppo or dqn.")] = "ppo",
    shield: Annotated[bool, Option("--shield", help="Allow stopping only when a proved rule does.")] = False,
    steps: Annotated[int | None, Option(help="Decisions to learn from. Default: enough for the question.")] = None,
    seed: Seed = 0,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model file if it exists.")] = False,
    *,
    arguments: dict[str, Any],
) -> None:
    """Train a Stable-Baselines3 policy, for use as --agent sb3,path=model.zip."""
    from bandit_envs.evaluation.training import train

    curve = train(
        env, out, algorithm=algorithm, shield=shield, steps=steps, seed=seed, overwrite=overwrite, **arguments
    )
    for last in curve.tail(1).itertuples():
        say(f"After {last.steps:,} steps, while exploring: risk {last.risk:.4g}, {last.samples:.4g} samples.")
    say(f"Model: {out}. Learning curve: {out.with_suffix('.curve.svg')}.\nCompare it with: --agent sb3,path={out}")


@with_flags([*TABLE_KEYS[1:], "delta", "epsilon", "bounds", "sigma"])
def advise(
    file: Annotated[Path, Argument(help="The observations so far: CSV, TSV, JSON Lines, Parquet or xlsx.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON, for scripts.")] = False,
    *,
    arguments: dict[str, Any],
) -> None:
    """Say who leads, whether you may stop, and what to sample next."""
    from bandit_envs.evaluation.live.advice import advise

    advice = advise(file, **arguments)
    if as_json:
        say(json.dumps(advice.to_dict(), indent=1, allow_nan=False))
        return
    say(f"{advice.reading}\n\n{advice}")
    rows = [
        [
            Cell(one_line(arm.arm, 60)),
            Cell(f"{arm.samples:,}", is_number=True),
            Cell(f"{arm.mean:.4g}", is_number=True),
            Cell(
                "leader" if place == 0 else "ruled out" if arm.ruled_out else number(arm.possible_lead), is_number=True
            ),
            Cell("∞" if arm.more_samples is None else f"{float(f'{arm.more_samples:.2g}'):,.0f}", is_number=True),
        ]
        for place, arm in enumerate(advice.arms.head(15).itertuples())
    ]
    title = (
        f"The top {len(rows)} of {len(advice.arms):,} arms (--json has all)" if len(rows) < len(advice.arms) else "Arms"
    )
    print_grid(Grid(title, ["arm", "observations", "mean", "could lead by", "needs about"], rows))


ALL: tuple[Any, ...] = (run, report, list_, reproduce, audit, train, advise)


def _print_results(results: Any, folder: Path | None) -> None:
    from bandit_envs.evaluation.report import contents

    if results._run["suite"] is not None:
        print_grid(contents.leaderboard_grid(results))
        say(contents.score_meaning(results))
    else:
        (problem,) = results._problems
        for grid in contents.summary_grids(results, problem):
            print_grid(grid)
        say("\nBrackets hold 95% intervals." if len(results.summary) else "")
        for note in contents.notes_on(results, problem):
            say(one_line(note))
        for row in results.summary.itertuples():
            say(one_line(f"{row.agent} is {row.guarantee}."))
    for failure in results.failures:
        print(f"\n{failure}", file=sys.stderr)
    say(f"Report: {folder / 'report.html'}" if folder else "Give --out FOLDER to keep the results and get a report.")


def _replay(plan: Any, episode: int) -> int:
    import traceback

    from bandit_envs.evaluation.replaying import game_of, moves_of

    if len(plan.jobs) != 1:
        raise ValueError("--replay plays one agent on one problem")
    game, last = game_of(plan, episode), deque[tuple[int, Any]](maxlen=10)
    say(f"Episode {episode} of seed {plan.seed}. True means: {game.arms.means}")
    try:
        last.extend(enumerate(moves_of(plan, game, episode), 1))
    except (Exception, SystemExit, KeyboardInterrupt):
        traceback.print_exc()
    for place, move in last:
        say(one_line(f"move {place:,}: {move}", 300))
    say(f"Outcome: {game.verdict.outcome if game.verdict else 'failed'}, after {game.stats.total:,} samples.")
    return 0 if game.verdict else 1
