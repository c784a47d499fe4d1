"""Times tensift.dask.segment_reduce against flox, on the statistics of a chunked label volume.

Both build their graph and compute it on two of Dask's threads. flox gets its best engine.
"""

from functools import partial

import dask
import dask.array as da
import flox
import numpy as np

import tensift
import tensift.dask
from bench.dask_unique import median_seconds

SIDE, CHUNK, CELL = 320, 80, 8


def main() -> None:
    rng, cells = np.random.default_rng(0), SIDE // CELL
    coarse = rng.permutation(cells**3).astype(np.int32).reshape(cells, cells, cells)
    volume = coarse.repeat(CELL, 0).repeat(CELL, 1).repeat(CELL, 2)
    labels = da.from_array(np.roll(volume, 3, (0, 1, 2)), CHUNK).persist()
    image = da.from_array(rng.random(volume.shape, np.float32), CHUNK).persist()
    print(f"{SIDE}^3 float32 in {image.npartitions} chunks, {cells**3} labels")
    tensift.set_num_threads(1)
    dask.config.set(scheduler="threads", num_workers=2)

    def ours(reduce: str) -> list[np.ndarray]:
        return [tensift.dask.segment_reduce(image, labels, cells**3, reduce=reduce).compute()]

    def theirs(reduce: str, engine: str) -> list[np.ndarray]:
        groups = np.arange(cells**3)
        options = {"func": reduce, "expected_groups": groups, "engine": engine}
        return [flox.groupby_reduce(image, labels, **options)[0].compute()]

    check = partial(np.testing.assert_allclose, rtol=1e-3)
    for reduce in "mean", "var", "max":
        expected = ours(reduce)
        seconds = median_seconds(partial(ours, reduce), expected, 5)
        best, way = min(
            (median_seconds(partial(theirs, reduce, way), expected, 3, check), way)
            for way in ("numpy", "flox", "numbagg")
        )
        print(f"{reduce:5} {seconds:6.3f} s, flox {way} {best:6.3f} s, {best / seconds:.1f}x")


if __name__ == "__main__":
    main()
