"""What the commands say about a run, an episode or a piece of advice."""

import traceback
from collections import deque
from pathlib import Path
from typing import TYPE_CHECKING

from bandit_envs.evaluation.cli.printing import complain, print_grid, say
from bandit_envs.evaluation.report.grids import one_line

if TYPE_CHECKING:  # each command imports its own machinery, so that the others start quickly
    from bandit_envs.evaluation.analysis.run import Run
    from bandit_envs.evaluation.live.advice import Advice
    from bandit_envs.evaluation.planning.plan import Plan
    from bandit_envs.game.moves import Move

_LAST_MOVES = 10  # that a replay shows


def results(run: "Run", folder: Path | None) -> None:
    from bandit_envs.evaluation.report import notes, rankings, summaries

    if run.has_leaderboard:
        print_grid(rankings.leaderboard_grid(run))
        say(rankings.score_meaning(run))
        if (shares := rankings.share_grid(run)).rows:
            print_grid(shares)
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


def replay(plan: "Plan", episode: int) -> int:
    from bandit_envs.evaluation.execution.replaying import game_of, moves_of, users_arms

    if len(plan.assignments) != 1:
        raise ValueError("--replay plays one agent on one problem")
    game = game_of(plan, episode)
    last: deque[tuple[int, Move]] = deque(maxlen=_LAST_MOVES)
    say(f"Episode {episode} of seed {plan.seed}. True means: {game.arms.means}")
    if game.problem.n_arms > 1 and plan.shuffle:
        say(f"The arms are shuffled. The agent's 0, 1, ... are your {users_arms(game)}")
    try:
        last.extend(enumerate(moves_of(plan, game, episode), 1))
    except (Exception, SystemExit, KeyboardInterrupt):
        complain(traceback.format_exc().rstrip())
    for place, move in last:
        say(one_line(f"move {place:,}: {move}", 300))
    say(f"Outcome: {game.verdict.outcome if game.verdict else 'failed'}, after {game.stats.total:,} samples.")
    return 0 if game.verdict else 1


def advice(advice: "Advice", folder: Path | None) -> None:
    from bandit_envs.evaluation.live.display import advice_grid

    say(f"{advice.reading}\n\n{advice}")
    grid = advice_grid(advice)
    print_grid(grid if len(grid.rows) == len(advice.arms) else grid._replace(title=f"{grid.title} (--json has all)"))
    say(f"\n{advice.coverage}")
    if folder is not None:
        say(f"Report: {folder / 'report.html'}")
