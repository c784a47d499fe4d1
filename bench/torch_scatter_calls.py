"""Times tensift.torch_scatter against the package torch_scatter, with the backward pass."""

import argparse
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from bench.race import Times, duration, limit_threads
from bench.report import markdown


class Row(NamedTuple):
    name: str
    src: Any
    call: Callable[[ModuleType, Any], Any]  # takes either package, and `src`


def graph_rows(label: str, terms: int, width: int) -> Iterator[Row]:
    """The calls of a graph network, with ten terms to a segment."""
    torch = import_module("torch")
    size = terms // 10
    index = torch.randint(size, (terms,))
    ordered = index.sort().values
    indptr = torch.searchsorted(ordered, torch.arange(size + 1))
    src, heads = torch.randn(terms, width), torch.randn(terms, 4)

    def scatter(name: str, values: Any) -> Row:
        title = f"{label}: scatter_{name}"
        return Row(
            title, values, lambda p, x: getattr(p, f"scatter_{name}")(x, index, 0, dim_size=size)
        )

    yield from (scatter(name, src) for name in ("sum", "mean", "max", "mul", "std"))
    yield from (scatter(name, heads) for name in ("softmax", "logsumexp"))
    yield Row(f"{label}: segment_sum_coo", src, lambda p, x: p.segment_sum_coo(x, ordered))
    yield Row(f"{label}: segment_sum_csr", src, lambda p, x: p.segment_sum_csr(x, indptr))
    yield Row(f"{label}: segment_mean_csr", src, lambda p, x: p.segment_mean_csr(x, indptr))
    yield Row(f"{label}: segment_max_csr", src, lambda p, x: p.segment_max_csr(x, indptr))
    yield Row(f"{label}: gather_coo", src[:size], lambda p, x: p.gather_coo(x, ordered))
    yield Row(f"{label}: gather_csr", src[:size], lambda p, x: p.gather_csr(x, indptr))


def layout_rows(label: str, shape: list[int], index_shape: list[int], dim: int) -> Iterator[Row]:
    torch = import_module("torch")
    src, size = torch.randn(shape), shape[dim] // 10
    index = torch.randint(size, index_shape)
    yield Row(f"{label}: scatter_sum", src, lambda p, x: p.scatter_sum(x, index, dim, None, size))
    yield Row(f"{label}: scatter_mean", src, lambda p, x: p.scatter_mean(x, index, dim, None, size))
    yield Row(f"{label}: scatter_max", src, lambda p, x: p.scatter_max(x, index, dim, None, size))


def rows() -> Iterator[Row]:
    yield from graph_rows("large", 200_000, 64)
    yield from graph_rows("medium", 5000, 32)
    yield from graph_rows("tiny", 50, 8)
    yield from layout_rows("numbers", [500_000], [500_000], 0)
    yield from layout_rows("batches", [8, 10_000, 32], [8, 10_000], 1)
    yield from layout_rows("channels", [8, 32, 10_000], [8, 1, 10_000], 2)
    yield from layout_rows("full", [50_000, 16], [50_000, 16], 0)


def run_row(row: Row, seconds: float) -> Times:
    torch, contest = import_module("torch"), import_module("bench.whole.contest")
    src, upstream = row.src.clone().requires_grad_(), []

    def way(package: ModuleType) -> Any:
        def step() -> list[Any]:
            found = row.call(package, src)
            results = list(found) if isinstance(found, tuple) else [found]
            if not upstream:
                upstream.append(torch.randn_like(results[0]))
            return [*results, *torch.autograd.grad(results[0], src, upstream)]

        # The deviation of a single term has a gradient of NaN in both.
        return contest.way(package.__name__, step, lambda *found: map(np.nan_to_num, found))

    ours, theirs = map(import_module, ["tensift.torch_scatter", "torch_scatter"])
    return contest.race(way(ours), [way(theirs)], seconds)


def main() -> None:
    parser = argparse.ArgumentParser("python -m bench.torch_scatter_calls", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", default=[""], help="parts of the names of the rows to run; default all")
    add("--threads", type=int, default=2)
    add("--seconds", type=float, default=0.3, help="of repeats, for each package and row")
    args = parser.parse_args()
    limit_threads(args.threads)  # before PyTorch is imported
    import_module("torch").manual_seed(0)
    chosen = (row for row in rows() if any(part in row.name for part in args.rows))
    times = {row.name: run_row(row, args.seconds) for row in chosen}
    columns = {
        "Call": list(times),
        "tensift": [duration(each.ours) for each in times.values()],
        "torch_scatter": [duration(each.peers["torch_scatter"]) for each in times.values()],
        "Ratio": [f"{each.ratio:.2f}x" for each in times.values()],
    }
    print(markdown(columns))


if __name__ == "__main__":
    main()
