"""tensift.dask on a real cluster of two worker processes, one of which dies."""

import os
import signal

import dask.array as da
import distributed
import numpy as np
import pytest
from compare import assert_same

import tensift
import tensift.dask as lazy

pytestmark = pytest.mark.dask

X = np.random.default_rng(0).integers(0, 50_000, (400, 500))


@pytest.fixture
def client(tmp_path):
    loopback = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            local_directory=str(tmp_path),
            scheduler_kwargs={"dashboard": False},
            **loopback,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def die_after_first_merge(marker):
    """A plug-in for workers. Of all that have it, only the first to finish a merge kills itself."""

    class Death(distributed.WorkerPlugin):
        def setup(self, worker):
            self.worker = worker

        def transition(self, key, start, finish, **details):
            if (start, finish) == ("executing", "memory") and "merge" in str(key):
                try:
                    with open(marker, "x") as file:
                        file.write(f"{os.getpid()} {len(self.worker.data)}")
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    return Death()


def dedupe_and_select(functions, x):
    selected = functions.cond_take(x, x % 7, "lt", 2)
    return *functions.unique(x, True, True, True), functions.nonzero(x % 3), *selected


def statistics(functions, x):
    return tuple(functions.segment_reduce(x, x % 99, 99, reduce=r) for r in ("sum", "mean", "max"))


@pytest.mark.parametrize("everything", [dedupe_and_select, statistics])
def test_a_worker_is_killed_mid_run(client, tmp_path, everything):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    client.register_plugin(die_after_first_merge(str(tmp_path / "death")))

    futures = client.compute(list(everything(lazy, da.from_array(X, (100, 125)))))
    assert_same(tuple(future.result(timeout=300) for future in futures), everything(tensift, X))

    victim, lost_results = map(int, (tmp_path / "death").read_text().split())
    assert victim in workers
    assert lost_results > 0
    assert victim not in client.run(os.getpid).values()
