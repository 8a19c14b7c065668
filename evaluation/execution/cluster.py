"""The same chunks on a Dask cluster. There, too, each is played in a process of its own."""

import multiprocessing
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.worker import PackedWork, borrow_worker
from bandit_envs.evaluation.storage.fingerprint import of_source

_PATIENCE_SECONDS = 60  # for a first worker to join


class Cluster:
    """Stands in for every one of its workers."""

    is_alive = True

    def __init__(self, client: Any) -> None:
        self._client, self._digest = client, of_source()
        self._sent: dict[str, Any] = {}
        self.slots = 2 * sum(client.nthreads().values())  # a second chunk waits, which also feeds workers that join

    @contextmanager
    def borrow_worker(self) -> Iterator["Cluster"]:
        yield self

    def wait_until_ready(self) -> None:
        pass

    def play(self, packed: PackedWork, episodes: range) -> Chunk:
        if packed.key not in self._sent:
            # As a task, unlike scattered data, a packed survives the loss of the workers that hold it.
            self._sent[packed.key] = self._client.submit(PackedWork, *packed, key=f"packed-{packed.key}")
        sent = self._sent[packed.key]
        return self._client.submit(_play, sent, episodes.start, episodes.stop, self._digest, pure=False).result()

    def stop(self) -> None:
        pass


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "--scheduler needs the cluster extra: in the project's folder, pip install '.[cluster]'"
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except OSError:
        raise ValueError(f"no Dask scheduler answers at {address}") from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise ValueError(f"no worker joined the scheduler at {address} in {_PATIENCE_SECONDS} seconds") from None
        yield Cluster(client)


def _play(packed: PackedWork, start: int, stop: int, digest: str) -> Chunk:
    if digest != of_source():
        raise ValueError("a worker has another version of bandit-envs; install the same one on all machines")
    multiprocessing.current_process().daemon = False  # Dask's workers are daemons, which may have no children
    with borrow_worker() as worker:
        return worker.play(packed, range(start, stop))
