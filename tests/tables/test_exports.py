"""Each command in the manual's table of exports runs on a small file in that tool's shape."""

import json
import re

import pytest

from support import ROOT

COMMANDS = dict(
    re.findall(r"^\| ([^|`]+?) \| `bandit-envs (advise [^`]+)`", (ROOT / "docs/tables.md").read_text(), re.MULTILINE)
)


def lm_evaluation_harness():
    files = {}
    for model, strict in {"org__small": [1, 1, 1, 0], "org__large": [1, 0, 0, 0]}.items():
        rows = [
            {
                "doc_id": doc,
                "doc": {"question": f"{doc} + 1?", "answer": doc + 1},
                "resps": [["It is 2."]],
                "filter": name,
                "metrics": ["exact_match"],
                "exact_match": float(score),
            }
            for name, scores in {"strict-match": strict, "flexible-extract": [1] * 4}.items()
            for doc, score in enumerate(scores)
        ]
        stamp = f"2026-05-01T10-00-0{sum(strict)}.123456"
        files[f"output/{model}/samples_gsm8k_{stamp}.jsonl"] = "\n".join(map(json.dumps, rows))
        files[f"output/{model}/samples_minerva_{stamp}.jsonl"] = json.dumps(rows[0])
        files[f"output/{model}/samples_boolq_{stamp}.jsonl"] = '{"doc_id": 0, "filter": "none", "acc": 0}'
        files[f"output/{model}/results_{stamp}.json"] = {"results": {"gsm8k": {"exact_match,strict-match": 0.5}}}
    return files, {"org__small": 0.75, "org__large": 0.25}


def promptfoo():
    passes = {("small", "terse"): [0, 0], ("small", "polite"): [1, 0], ("large", "terse"): [1, 1]}
    results = [
        {
            "provider": {"id": provider, "label": ""},
            "prompt": {"raw": f"Answer {test}", "label": prompt},
            "testIdx": test,
            "success": bool(passed),
            "score": passed,
            "gradingResult": {"componentResults": [{"pass": True, "assertion": {"metric": each}} for each in "ab"]},
        }
        for (provider, prompt), own in passes.items()
        for test, passed in enumerate(own)
    ]
    export = {"results": {"prompts": [{"label": "terse"}], "results": results}, "config": {"tests": [{"vars": {}}]}}
    return {"results.json": export}, {"small,terse": 0, "small,polite": 0.5, "large,terse": 1}


def hyperfine():
    runs = {"steady": ([2.0, 2.0, 2.0], [0, 0, 0]), "flaky": ([0.01, 2.5, 0.01], [1, 0, 1])}
    results = [
        {"command": name, "mean": sum(times) / 3, "user": 0.75, "system": 0.25, "times": times, "exit_codes": codes}
        for name, (times, codes) in runs.items()
    ]
    return {"runs.json": {"results": results}}, {"steady": 2, "flaky": 2.5}


def google_benchmark():
    rows = []
    for name, times, unit in [("BM_quick", [500, 510], "ns"), ("BM_slow", [2, 3], "ms")]:
        shared = {"run_name": name, "time_unit": unit, "iterations": 100}
        rows += [shared | {"name": name, "run_type": "iteration", "real_time": each} for each in times]
        summary = {"run_type": "aggregate", "aggregate_name": "stddev", "aggregate_unit": "time", "real_time": 0.7}
        rows.append(shared | summary | {"name": f"{name}_stddev"})
    export = {"context": {"caches": [{"type": "Data", "size": 32768}]}, "benchmarks": rows}
    return {"bench.json": export}, {"BM_quick": 505, "BM_slow": 2.5e6}


def jmh():
    forks = {"quick": ([[1, 2], [2, 3]], "us/op"), "slow": ([[5, 6], [6, 7]], "ms/op")}
    export = [
        {"benchmark": name, "mode": "avgt", "primaryMetric": {"scoreUnit": unit, "rawData": raw}}
        for name, (raw, unit) in forks.items()
    ]
    return {"jmh-result.json": export}, {"quick": 2, "slow": 6000}


def label_studio():
    def annotation(choice):
        fields = {"quality": choice, "topic": "sports"}
        return {"result": [{"from_name": name, "value": {"choices": [each]}} for name, each in fields.items()]}

    labels = [("small", ["good", "bad", "bad", "bad"]), ("small", ["good"]), ("large", ["good", "good"])]
    export = [
        {"id": number, "data": {"model": model}, "annotations": list(map(annotation, choices))}
        for number, (model, choices) in enumerate(labels)
    ]
    return {"export.json": export}, {"small": 0.625, "large": 1}


def google_analytics():
    tables = {"Channel": "Email,70,100\nSearch,40,100", "Country": "Norway,9,10\nPeru,101,190"}
    text = "".join(
        f"# -----\n# All Users\n{name},Engaged sessions,Sessions\n{rows}\n\n" for name, rows in tables.items()
    )
    return {"report.csv": text}, {"Email": 0.7, "Search": 0.4}


EXPORTS = {
    "lm-evaluation-harness": lm_evaluation_harness,
    "promptfoo": promptfoo,
    "hyperfine": hyperfine,
    "Google Benchmark": google_benchmark,
    "JMH": jmh,
    "Label Studio": label_studio,
    "Google Analytics": google_analytics,
}


def save_export(tool, saved):
    files, means = EXPORTS[tool]()
    for name, content in files.items():
        saved(content if isinstance(content, str) else json.dumps(content, indent=2), name)
    return means


def test_every_command_has_a_test():
    assert COMMANDS.keys() - EXPORTS.keys() == {"Inspect"}
    assert COMMANDS["Inspect"] == "advise logs/"  # test_inspect_logs.py runs it.


@pytest.mark.parametrize("tool", EXPORTS)
def test_the_manuals_command_reads_the_export(tool, saved, cli):
    means = save_export(tool, saved)
    run = cli(f"{COMMANDS[tool]} --json")
    assert (run.status, run.err) == (0, "")
    assert {arm["arm"]: arm["mean"] for arm in json.loads(run.out)["arms"]} == pytest.approx(means)


@pytest.mark.parametrize(
    ("tool", "flag", "words"),
    [
        ("lm-evaluation-harness", "--where filter=strict-match", "--where filter="),
        ("lm-evaluation-harness", "--where file=samples_gsm8k", "--where file="),
        ("Google Benchmark", "--where run_type=iteration", "--where run_type=iteration"),
        ("Label Studio", "--values good=1,bad=0", "--values"),
        ("Google Analytics", "--sheet 1", "--sheet 2 begins in row 9"),
    ],
)
def test_a_command_without_its_flag_is_refused_and_names_it(tool, flag, words, saved, cli):
    save_export(tool, saved)
    run = cli(COMMANDS[tool].replace(flag, ""))
    assert run.status == 2 and words in " ".join(run.err.split())
