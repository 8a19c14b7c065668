"""Print each speed and memory figure beside its target: `python benchmarks/run.py [GROUP ...]`."""

import sys

import cheapest
import duels
import earlier_runs
import first_run
import game_speed
import gates
import harness_speed
import learning
import live_calls
import live_growth
import other_tools
import peer
import periods
import problem_families
import proved_sets
import races
import ranking_growth
import rounds
import sample_counts
import shared_items
import skewed_rewards
import stock_learning
import survey
import table_growth

GROUPS = {
    "first-runs": first_run.first_runs,
    "envs": game_speed.envs,
    "papers": game_speed.papers,
    "million-arms": game_speed.million_arms,
    "survey": survey.figures,
    "shared-items": shared_items.speed,
    "proved-sets": proved_sets.speed,
    "frozen-race": proved_sets.frozen_speed,
    "cheapest": cheapest.speed,
    "duels": duels.speed,
    "families": problem_families.speed,
    "learning": learning.speed,
    "jobs": harness_speed.jobs,
    "episodes": harness_speed.episodes,
    "waits": harness_speed.waits,
    "tables": harness_speed.tables,
    "concurrency": live_calls.concurrency,
    "rounds-concurrency": rounds.concurrency,
    "own-work": live_calls.own_work,
    "live-growth": live_growth.find_best_growth,
    "ranking-growth": ranking_growth.ranking,
    "table-growth": table_growth.growth,
    "table-width": table_growth.width,
}
ON_REQUEST = {
    "samples": sample_counts.samples,
    "set-samples": proved_sets.pulls,
    "frozen-samples": proved_sets.frozen_pulls,
    "earlier-runs": earlier_runs.pulls,
    "cheapest-money": cheapest.money,
    "duel-samples": duels.samples,
    "duel-concurrency": duels.concurrency,
    "race-money": races.money,
    "near-ties": races.near_ties,
    "against-release": races.against_the_release,  # installs a package that the release needs
    "family-samples": problem_families.needs,
    "learned-regrets": learning.regrets,
    "learned-sign": learning.sign_risks,
    "learned-defaults": learning.default_trainings,
    "stock-risks": stock_learning.risks,
    "stock-others": stock_learning.other_algorithms,
    "stock-speed": stock_learning.speed,
    "baselines": problem_families.baselines,
    "skewed-errors": skewed_rewards.errors,
    "suites": problem_families.suites,
    "table-loading": table_growth.against_earlier,
    "cells": shared_items.cells,
    "gate-cells": gates.cells,
    "rounds": rounds.calls,
    "periods": periods.days,
    "search-fits": other_tools.search_fits,  # These three need the extras sklearn and inspect.
    "search-time": other_tools.search_time,
    "inspect-calls": other_tools.inspect_calls,
    "peer": peer.top_two,  # installs another package
}


def main(names: list[str]) -> int:
    groups = GROUPS | ON_REQUEST
    if not set(names) <= set(groups):
        print(f"choose from: {', '.join(groups)}", file=sys.stderr)
        return 2
    print("| Work | Measured | Target |\n|---|---|---|")
    missed = 0
    for name in names or GROUPS:
        for figure in groups[name]():
            target = f"{'≤' if figure.at_most else '≥'} {figure.target:,g}{'' if figure.is_met else ', missed'}"
            print(f"| {figure.work} | {float(f'{figure.value:.3g}'):,g}{figure.note} | {target} |", flush=True)
            missed += not figure.is_met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
