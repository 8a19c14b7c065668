import asyncio
import os
import signal
import subprocess
import sys
import threading
from functools import partial

import pytest
from flaky_server import QUESTIONS, TROUBLES, FlakyServer, models_at

from bandit_envs.evaluation import find_best
from studies import logged_rewards

OPTIONS = {"items": QUESTIONS, "bounds": (0, 1), "concurrency": 6, "retries": 2}
pytestmark = pytest.mark.usefixtures("quick_retries", "long_grace")


@pytest.fixture
def server():
    with FlakyServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def async_models_at(port):
    async def score(model, question):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"GET /{model}/{question} HTTP/1.0\r\n\r\n".encode())
        response = await reader.read()
        writer.close()
        if not response.startswith(b"HTTP/1.0 200"):
            raise ConnectionError(response[:12])
        return int(response[-1:])

    return {model: lambda question, model=model: score(model, question) for model in models_at(port)}


@pytest.mark.parametrize("client", [models_at, async_models_at])
def test_it_finds_the_winner_through_every_trouble_and_within_its_limit(server, client):
    result = find_best(client(server.server_port), **OPTIONS)
    assert result.answer == "strong"
    assert set(server.troubles) == set(TROUBLES)
    assert 1 < server.most_at_once <= OPTIONS["concurrency"]
    assert (result.samples, max(server.scored.values())) == (len(server.scored), 1)
    assert (result.guarantee.kind, result.lost) == ("proved", 0)


@pytest.mark.slow
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_nothing_in_the_log_is_paid_again(server, blow, tmp_path):
    log, options = tmp_path / "cells.csv", OPTIONS | {"concurrency": 16, "seed": 0}
    script = (
        "from flaky_server import models_at; from bandit_envs.evaluation import find_best\n"
        f"find_best(models_at({server.server_port}), log={str(log)!r}, **{options})"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, stderr=subprocess.PIPE) as run:
        server.at_the_40th_request = partial(run.send_signal, blow)
        complaint = run.communicate()[1].decode()
    kept = {(row["arm"], int(row["item"])) for row in logged_rewards(log)}
    assert run.returncode == -blow
    if blow == signal.SIGINT:
        assert kept == set(server.scored)
        assert "Run the same again" in complaint
    assert len(kept) >= max(len(server.scored) - options["concurrency"], 1)

    result = find_best(models_at(server.server_port), log=log, **options)
    assert (result.answer, result.guarantee.kind, result.lost) == ("strong", "proved", 0)
    assert len(server.scored) > len(kept)
    assert {server.scored[cell] for cell in kept} == {1}
