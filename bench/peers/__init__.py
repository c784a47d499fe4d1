"""The peers. Module `with_NAME` has a generator of idioms for each kind of job that NAME can do.

A module is imported only when wanted, because it fixes its library's thread count as it loads.
"""

from collections.abc import Iterator, Sequence
from importlib import import_module

from numpy import ndarray

from bench.jobs import Idiom, Job

PEERS = ("numpy", "torch", "onnxruntime", "jax", "pandas", "polars", "pyarrow")


def idioms(job: Job, peers: Sequence[str]) -> Iterator[Idiom]:
    # Only NumPy has idioms for dates, strings, complex numbers and keys of another type.
    types = {given.dtype for given in job.inputs if isinstance(given, ndarray)}
    is_plain = all(t.kind in "biuf" for t in types) and (job.kind != "isin" or len(types) == 1)
    for peer in peers if is_plain else {"numpy"} & set(peers):
        offer = getattr(import_module(f"bench.peers.with_{peer}"), job.kind, None)
        for idiom in offer(*job.inputs) if offer else ():
            yield idiom._replace(name=f"{peer} {idiom.name}")
