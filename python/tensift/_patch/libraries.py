"""The libraries that patch() can hook.

A library's module `_patch/NAME_hooks.py` has `install(settings, undo)`, which makes the hooks and
pushes whatever removes them. It raises `gate.MissingHook` for a version that it cannot patch.
"""

from typing import NamedTuple


class Library(NamedTuple):
    # The routes' names, for `exclude`, which is checked before the library is imported.
    names: str
    is_default: bool = True
    # If not, `install` runs within patch(), and so must import no other library of this table.
    awaits_import: bool = True


LIBRARIES = {
    "numpy": Library(
        "add.at argsort argwhere bincount compress digitize flatnonzero isin lexsort maximum.at "
        "minimum.at nonzero searchsorted sort take unique unique_all unique_counts unique_inverse "
        "unique_values"
    ),
    "torch": Library(
        "bucketize embedding_backward embedding_bag_backward gather index index_add "
        "index_put index_select isin masked_select nonzero scatter scatter_add scatter_reduce "
        "searchsorted sort topk unique"
    ),
    "torch_geometric": Library(
        "pyg.gather pyg.gcn_norm pyg.propagate pyg.scatter pyg.segment pyg.softmax pyg.spmm"
    ),
    "torch_scatter": Library("", is_default=False, awaits_import=False),
}
DEFAULT_LIBRARIES = tuple(name for name, library in LIBRARIES.items() if library.is_default)
NAMES = sorted({name for library in LIBRARIES.values() for name in library.names.split()})
