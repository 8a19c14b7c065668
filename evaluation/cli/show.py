"""What the commands say about a run, an episode or a piece of advice."""

import traceback
from collections import deque
from pathlib import Path
from typing import Any

from bandit_envs.evaluation.cli.printing import complain, print_grid, say
from bandit_envs.evaluation.report.grids import Cell, Grid, number, one_line


def results(run: Any, folder: Path | None) -> None:
    from bandit_envs.evaluation.report import notes, rankings, summaries

    if run.record.suite is not None:
        print_grid(rankings.leaderboard_grid(run))
        say(rankings.score_meaning(run))
    else:
        (problem,) = run.problems
        for grid in summaries.summary_grids(run, problem):
            print_grid(grid)
        say("\nBrackets hold 95% intervals." if len(run.summary) else "")
        for note in notes.notes_on(run, problem):
            say(one_line(note))
        for row in run.summary.itertuples():
            say(one_line(f"{row.agent} is {row.guarantee}."))
    for failure in run.failures:
        complain(f"\n{failure}")
    say(f"Report: {folder / 'report.html'}" if folder else "Give --out FOLDER to keep the results and get a report.")


def replay(plan: Any, episode: int) -> int:
    from bandit_envs.evaluation.execution.replaying import game_of, moves_of, users_arms

    if len(plan.assignments) != 1:
        raise ValueError("--replay plays one agent on one problem")
    game, last = game_of(plan, episode), deque[tuple[int, Any]](maxlen=10)
    say(f"Episode {episode} of seed {plan.seed}. True means: {game.arms.means}")
    if game.problem.n_arms > 1:
        say(f"The arms are shuffled. The agent's 0, 1, ... are your {users_arms(game)}")
    try:
        last.extend(enumerate(moves_of(plan, game, episode), 1))
    except (Exception, SystemExit, KeyboardInterrupt):
        complain(traceback.format_exc().rstrip())
    for place, move in last:
        say(one_line(f"move {place:,}: {move}", 300))
    say(f"Outcome: {game.verdict.outcome if game.verdict else 'failed'}, after {game.stats.total:,} samples.")
    return 0 if game.verdict else 1


def advice(advice: Any) -> None:
    from bandit_envs.evaluation.live.advice import mean_text

    say(f"{advice.reading}\n\n{advice}")
    shown = advice.arms.head(15)
    unknown = "∞" if advice.is_tied else "–"
    rows = [
        [
            Cell(one_line(arm.arm, 60)),
            Cell(f"{arm.samples:,}", is_number=True),
            Cell(mean_text(arm.mean, shown["mean"]), is_number=True),
            Cell(
                "leader" if place == 0 else "ruled out" if arm.ruled_out else number(arm.possible_lead), is_number=True
            ),
            Cell(unknown if arm.more_samples is None else f"{float(f'{arm.more_samples:.2g}'):,.0f}", is_number=True),
        ]
        for place, arm in enumerate(shown.itertuples())
    ]
    title = (
        f"The top {len(rows)} of {len(advice.arms):,} arms (--json has all)" if len(rows) < len(advice.arms) else "Arms"
    )
    print_grid(Grid(title, ["arm", "observations", "mean", "if best, leads by at most", "needs about"], rows))
