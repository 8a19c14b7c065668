"""What a report says of a problem beside its tables: its setup, and notes on its results."""

import pandas as pd

from bandit_envs.agents.registry import AGENTS, built_in
from bandit_envs.arrays import Floats
from bandit_envs.evaluation.analysis.summary import has_values, rows_of
from bandit_envs.evaluation.report.greedy import notes_on_greedy_play
from bandit_envs.evaluation.report.results import Results
from bandit_envs.evaluation.storage.records import EntryKey, EntryRecord, ProblemRecord
from bandit_envs.evaluation.text import number, one_line, scope
from bandit_envs.game.design import SharedItems
from bandit_envs.inputs.specs import parse_spec
from bandit_envs.questions.encodings import Encoding
from bandit_envs.questions.registry import QUESTIONS

_SKEWED = 20  # The episodes' lower bounds are skewed if their mean is this many times their median.
_MOST_PRICES = 10  # Of more prices than this, only the range is shown.
_LEAST_SHARE = 0.2  # An agent's commonest answer is named if it has this share of the episodes.


def setup_of(record: ProblemRecord) -> list[tuple[str, str]]:
    problem = record.problem
    question = QUESTIONS.get(problem.question)  # A user's own question may be unknown to this process.
    setup = {"environment": record.env, "arms": f"{problem.n_contestants or problem.n_arms:,}"}
    if question and question.takes("k"):
        setup["k"] = f"{problem.k:,}"
    setup |= problem.design.settings()
    if record.n_features:
        setup["features"] = f"{record.n_features:,}"
    instance = "preferences" if problem.n_contestants else "means"
    setup["data" if "data" in record.arguments else instance] = _source_of_arms(record)
    if "past" in record.arguments:
        setup["past"] = _argument_text(record.arguments["past"])
    setup["rewards"] = problem.family
    if not isinstance(problem.design, SharedItems):
        setup["rewards"] += ", sigma not told" if problem.sigma is None else f", sigma {problem.sigma:g}"
    if problem.bounds:
        low, high = problem.bounds
        setup["rewards"] += f", from {low:.15g} to {high:.15g}"
    if "deviations" in record.arguments:
        setup["deviations"] = _argument_text(record.arguments["deviations"])
    if question and question.takes("threshold"):
        setup["threshold"] = f"{problem.threshold:.15g}"
    setup["delta"] = f"{problem.delta:.15g}"
    setup["epsilon"] = f"{problem.epsilon:.15g}"
    if question and question.takes("slack"):
        setup["slack"] = f"{problem.slack:.15g}"
    if problem.prices is not None:
        setup["prices"] = _prices_text(problem.prices)
    if problem.max_spend is not None:
        setup["max_spend"] = f"{problem.max_spend:,.15g}"
    setup["cost"] = f"{problem.cost:.15g}"
    setup["fixed budget" if problem.fixed_budget else "budget"] = f"{problem.budget:,}"
    return list(setup.items())


def _prices_text(prices: Floats) -> str:
    if len(prices) > _MOST_PRICES:
        return f"from {number(prices.min())} to {number(prices.max())}"
    return ", ".join(map(number, prices))


def _source_of_arms(record: ProblemRecord) -> str:
    if "theta" in record.arguments:
        return f"features times {_argument_text(record.arguments['theta'])}"
    given = [record.arguments[key] for key in ("data", "arms", "means", "preferences") if key in record.arguments]
    return _argument_text(given[0] if given else record.means or QUESTIONS[record.problem.question].default_means)


def _argument_text(value: object) -> str:
    return one_line(value["python"] if isinstance(value, dict) else value, 150)


def notes_on(results: Results, problem: str) -> list[str]:
    rows = rows_of(results.summary, problem)
    record = results.problems[problem]
    notes = _on_the_table(results, problem, rows) if isinstance(record.problem.design, SharedItems) else []
    if not results.record.shuffle:
        notes.append("The arms kept their order, so an agent could gain from it.")
    if "past" in record.arguments:
        notes.append(_on_the_past(results, problem, rows))
    if on_the_bound := _on_the_lower_bound(results, problem, rows):
        notes.append(on_the_bound)
    for _, row in rows.iterrows():
        agent = row["agent"]
        planned = results.entries[EntryKey(problem, agent)].episodes
        if row["episodes"] < planned:
            notes.append(f"{agent} has {row['episodes']:,} of its {planned:,} episodes; the same command resumes.")
        if record.has_fixed_arms and row.get("top_answer_rate", 0) >= _LEAST_SHARE:
            question = QUESTIONS.get(record.problem.question)
            encoding = question.encoding if question else Encoding()
            answer = one_line(encoding.in_words(row["top_answer"]), 200)
            notes.append(f"{row['name']} answered {answer} in {row['top_answer_rate']:.1%} of its episodes.")
    if len(rows) and rows["samples_are_lower_bound"].any():
        notes.append(_on_undecided_episodes(record))
    return notes + notes_on_greedy_play(rows, results.entries)


def _on_the_past(results: Results, label: str, rows: pd.DataFrame) -> str:
    users = [agent for agent in rows["agent"] if results.entries[EntryKey(label, agent)].uses_past]
    if not users:
        return "None of these agents uses the past."
    others = " The other agents ignore it." * (len(users) < len(rows))
    return f"The past, whose pulls are not counted, can steer {', '.join(users)}.{others}"


def _on_the_lower_bound(results: Results, label: str, rows: pd.DataFrame) -> str:
    record = results.problems[label]
    sentences = []
    if has_values(rows, "lower_bound"):
        family = ("linear " if record.n_features else "") + record.problem.family.capitalize()
        bound = number(rows.sort_values("episodes")["lower_bound"].dropna().iloc[-1])
        needs = f"needs {bound} samples" if record.problem.prices is None else f"spends at least {bound}"
        sentences.append(f"Lower bound: any method that keeps delta on all {family} instances {needs} on average.")
        bounds = max((each["lower_bound"] for key, each in results.played.items() if key.problem == label), key=len)
        if bounds.mean() > _SKEWED * bounds.median():
            sentences.append(
                f"A few near ties make up most of that, so ratios to it say little: the median is "
                f"{number(bounds.median())}. An epsilon would tame them."
            )
    elif any((episodes["lower_bound"] == 0).all() for key, episodes in results.played.items() if key.problem == label):
        sentences.append("Lower bound: 0 samples, which says nothing.")
    return " ".join([*sentences, record.bound_caveat]).strip()


def _on_the_table(results: Results, label: str, rows: pd.DataFrame) -> list[str]:
    problem = results.problems[label].problem
    cells = problem.design.table_cells
    notes = [
        f"The target is the {problem.target}. {scope(problem)}",
        f"The whole table has {cells:,} cells: {problem.n_arms:,} arms by {problem.n_items:,} items.",
    ]
    for row in rows.itertuples():
        name = _name_that_takes_a_share(results.entries[EntryKey(label, row.agent)])
        if name and row.mean_samples == cells:
            notes.append(
                f"{row.agent} spends its budget, which is the whole table. To give it a tenth, use {name},share=0.1."
            )
    return notes


def _name_that_takes_a_share(entry: EntryRecord) -> str | None:
    name = parse_spec(entry.spec)[0] if entry.spec and entry.is_built_in else None
    return name if name in AGENTS and hasattr(built_in(name), "share") else None


def _on_undecided_episodes(record: ProblemRecord) -> str:
    problem = record.problem
    if problem.fixed_budget:
        return (
            "Episodes that were still pulling when the budget ended count as undecided, and are scored on the agent's "
            "recommendation or else on the leaders. To sample until an answer is proved, give --no-fixed-budget."
        )
    design = problem.design
    counted = "the cells that they paid" if isinstance(design, SharedItems) else "the whole budget"
    advice = "a larger budget would help"
    if problem.max_spend is not None:
        counted, advice = "what they paid", "a larger max_spend would help"
    if record.is_tied:
        advice = "this problem has a tie, so give an epsilon"
    elif design.is_independent and not (record.has_fixed_arms or problem.epsilon):
        advice += ", and so would an epsilon, since drawn means can nearly tie"
    elif problem.budget == design.table_cells:
        advice = "more items would help" if design.can_run_out else "the agent pulled on past the last cell"
    return f"≥ marks a lower bound: undecided episodes count with {counted}; {advice}."
