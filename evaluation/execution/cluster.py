"""The same chunks on a Dask cluster. There, too, each is played in a process of its own."""

import multiprocessing
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bandit_envs.evaluation.execution.pickling import source_digest
from bandit_envs.evaluation.execution.rollout import Chunk
from bandit_envs.evaluation.execution.schedule import PackedWork
from bandit_envs.evaluation.execution.worker import borrow_local_worker
from bandit_envs.inputs.extras import require_extra

if TYPE_CHECKING:
    from distributed import Client, Future

_PATIENCE_SECONDS = 60  # A first worker must join within this time.


class Cluster:
    """A `Worker` that stands in for all of Dask's, and plays `jobs` chunks at once."""

    def __init__(self, client: "Client") -> None:
        self._client = client
        self._source_digest = source_digest()
        self._sent: dict[str, Future] = {}
        # A second chunk waits for each thread, and feeds workers that join.
        self.jobs = 2 * sum(client.nthreads().values())
        self.is_alive = True

    def wait_until_ready(self) -> None:
        """Return at once, since `connected` has waited for a worker already."""

    def play(self, work: PackedWork, episodes: range) -> Chunk:
        if work.key not in self._sent:
            # As a task, unlike scattered data, it survives the loss of the workers that hold it.
            self._sent[work.key] = self._client.submit(PackedWork, *work, key=f"work-{work.key}")
        sent = self._sent[work.key]
        return self._client.submit(_play, sent, episodes.start, episodes.stop, self._source_digest, pure=False).result()

    def stop(self) -> None:
        """Do nothing, since `connected` closes the client, which cancels its tasks."""


@contextmanager
def connected(address: str) -> Iterator[Cluster]:
    require_extra("cluster", "--scheduler")
    from distributed import Client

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


def _play(work: PackedWork, start: int, stop: int, expected_digest: str) -> Chunk:
    """Play a chunk. This runs in one of Dask's workers."""
    if expected_digest != source_digest():
        raise ValueError("a worker has another version of bandit-envs; install the same one on all machines")
    # Dask's workers are daemons, which may have no children. Only the cluster's owner could configure that away.
    multiprocessing.current_process().daemon = False
    with borrow_local_worker() as worker:
        return worker.play(work, range(start, stop))
