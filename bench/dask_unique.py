"""Times tensift.dask.unique, with inverse and counts, against numpy.unique on the array in memory.

The Dask times include building the graph and bringing all results back as NumPy arrays. On the
cluster, the input already lies with the workers.
"""

import argparse
import statistics
import time

import dask
import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import tensift
import tensift.dask

WANTED = {"return_inverse": True, "return_counts": True}


def median_seconds(call, expected, repeats: int, check=np.testing.assert_array_equal) -> float:
    for result, right in zip(call(), expected, strict=True):
        check(result, right)
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=float, default=1e7, help="a fifth of them are distinct")
    parser.add_argument("--chunks", type=int, default=8)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    rng, count = np.random.default_rng(0), int(options.count)
    x = rng.permutation(np.resize(rng.integers(0, 2**63, count // 5), count))
    chunked = da.from_array(x, -(-count // options.chunks))
    expected = np.unique(x, **WANTED)
    print(f"{count} int64, {len(expected[0])} distinct, {chunked.npartitions} chunks")
    numpy_seconds = median_seconds(lambda: np.unique(x, **WANTED), expected, options.repeats)
    print(f"{'numpy.unique, in memory':44} {numpy_seconds:7.3f} s", flush=True)

    def report(name: str, call) -> None:
        seconds = median_seconds(call, expected, options.repeats)
        print(f"{name:44} {seconds:7.3f} s, {seconds / numpy_seconds:.2f} of NumPy's", flush=True)

    def lazily(array, **scheduling):
        return lambda: dask.compute(*tensift.dask.unique(array, **WANTED), **scheduling)

    tensift.set_num_threads(2)
    report("tensift.unique, in memory, two threads", lambda: tensift.unique(x, **WANTED))
    tensift.set_num_threads(1)
    report("tensift.dask.unique, two threads", lazily(chunked, scheduler="threads", num_workers=2))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            env={"TENSIFT_NUM_THREADS": "1"},
        ) as cluster,
        Client(cluster) as client,
    ):
        parts = np.array_split(x, options.chunks)
        placed = [
            da.from_delayed(future, part.shape, part.dtype)
            for future, part in zip(client.scatter(parts), parts, strict=True)
        ]
        stored = da.concatenate(placed).persist()
        wait(stored)
        report("tensift.dask.unique, two worker processes", lazily(stored))


if __name__ == "__main__":
    main()
