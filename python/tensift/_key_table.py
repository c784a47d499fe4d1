"""The class around the extension's table: it converts arguments, and orders work on a GPU."""

import functools
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, ParamSpec, TypeVar, final

import numpy as np

from tensift import _core
from tensift._frameworks import cuda, framework_of
from tensift._frameworks.keys import cast_keys
from tensift._frameworks.operands import is_listed
from tensift._inputs.columns import library_of
from tensift._inputs.lists import LIST_CLASSES, leaves_of, nulls_of, readable, without_arrow_scalar
from tensift._inputs.strings import (
    BYTES,
    TEXT,
    Strings,
    copied,
    exported,
    in_fixed_width,
    only_nulls,
    strings_in,
)
from tensift._inputs.zones import common_zone
from tensift._types import Array, ElementType, Flags, is_opaque, type_name

_CREATE, _INSERT, _LOOK_UP, _READ_KEYS, _READ_SIZE = _core.table_functions.values()

_NOT_IN_A_GRAPH = "a KeyTable does not work inside jax.jit, torch.export or another transformation"
_TRACED = f"{_NOT_IN_A_GRAPH}; call it outside"
_FOR_TEXT = 'a table of any text starts from np.empty(0, "T")'

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class _Items(NamedTuple):
    x: Array  # the result takes its framework and device
    values: Array = None  # the items, unless `x` holds them
    is_held: Flags | None = None  # False for each that the table's type cannot hold
    is_null: Flags | None = None  # True for the nulls among those


def _strings_of_any_length(keys: Array, rows: bool) -> Strings | None:
    strings = None if isinstance(keys, bytes) else strings_in(keys)
    if strings and strings.is_text is None:
        if library_of(type(keys)) == "pandas":  # it holds text as objects, and bytes are rare
            return strings._replace(is_text=True)
        # An empty table of bytes has such keys.
        return strings if getattr(keys, "size", None) == 0 else None
    is_fixed = strings and strings.is_fixed and (rows or not isinstance(keys, LIST_CLASSES))
    return None if is_fixed else strings


def _eager(method: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Keep a method out of graphs. `torch.compile` then runs it between two of its own."""

    @functools.wraps(method)
    def call(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Result:
        torch = sys.modules.get("torch")
        run = method
        if torch is not None and torch.compiler.is_dynamo_compiling():
            from tensift._frameworks.torch_private import break_graph

            break_graph(_NOT_IN_A_GRAPH)
            run = torch.compiler.disable(method)
        return run(*arguments, **named)

    return call


@final  # a pickle would drop what a subclass adds
class KeyTable:
    """A vocabulary that lasts between calls, and numbers its keys from 0 by first occurrence.

    `keys` are inserted in order, and set the table's type and device. They may be an empty array.
    Later strings may have any length, unless `keys` is a fixed-width array or has rows.
    With `rows`, they are [m, k], and each row is a key. With `capacity`, the table never grows, and
    neither `insert` nor `lookup` waits for a GPU. An id never changes.
    """

    __module__ = "tensift"  # pickles name it so

    @_eager
    def __init__(self, keys: Array, *, rows: bool = False, capacity: int | None = None) -> None:
        advice = f"give an array, such as np.empty(0, np.int64); {_FOR_TEXT}"
        if isinstance(keys, (*LIST_CLASSES, range)) and not (keys and leaves_of(keys)):
            raise TypeError(f"KeyTable: keys is an empty list, which has no type; {advice}")
        # These were more likely meant as a capacity or a type.
        if isinstance(keys, int | np.integer | str | type | np.dtype):
            raise TypeError(f"KeyTable: keys is the single value {keys!r}; {advice}")
        self._has_zone = common_zone({"keys": keys})
        self._is_text = None  # True or False only for strings of any length
        if strings := _strings_of_any_length(keys, rows):
            self._is_text = bool(strings.is_text)
            keys = exported(strings, "KeyTable: keys", self._is_text)
        elif library_of(type(keys)) and (nulls := nulls_of(keys, "keys")).any():
            # Left in, the nulls would turn integers into floats.
            kept = ~nulls.any(-1) if rows else ~nulls
            keys = np.asarray(readable(keys, "keys", nulls_are_zero=True))[kept]
        gpu_arrays: dict[int, Array] = {}
        table = _core.new_table(gpu_arrays)
        self._empty = _CREATE(table, keys, rows, capacity)
        if self._empty is NotImplemented:
            raise TypeError(_TRACED)
        self._rows, self._capacity = bool(rows), None if capacity is None else int(capacity)
        dtype = self.dtype
        self._type: ElementType = dtype if isinstance(dtype, np.dtype) else type_name(dtype)
        self._is_opaque = isinstance(dtype, np.dtype) and is_opaque(dtype)
        self._has_integers = str(self._type).startswith(("int", "uint", "bool"))
        self._has_strings = isinstance(dtype, np.dtype) and dtype.kind in "SUTO"
        framework = framework_of(self._empty)
        self._turns = None
        if framework and framework.stream is not None:
            self._turns = cuda.Turns(framework.queue, gpu_arrays)
        self._table = table

    def _run(self, function: Callable[..., Array], x: Array, *arguments: object) -> Array:
        framework = self._turns and framework_of(x)
        if not self._turns or not framework or framework.stream is None:
            result = function(self._table, x, *arguments)
        else:
            with self._turns.take(framework.queue):
                result = function(self._table, x, *arguments)
        if result is NotImplemented:
            raise TypeError(_TRACED)
        return result

    def _zone_with(self, x: Array) -> bool | None:
        is_time = str(self._type).startswith("datetime") if self._is_opaque else False
        return common_zone({"x": x}, self._has_zone, is_time) if is_time else None

    def _must_cast(self, x: Array) -> bool:
        """The library converts real types itself. To it, though, days and seconds are alike."""
        dtype = getattr(x, "dtype", "")
        if type(x) is type(self._empty) and dtype == self._empty.dtype:
            return False
        own, given = str(self._type), str(dtype).removeprefix("torch.")
        return own != given and (self._is_opaque or "complex" in own + given)

    def _items(self, x: Array, is_inserted: bool = False) -> _Items:
        x, framework = without_arrow_scalar(x), framework_of(self._empty)
        strings = strings_in(x) if self._has_strings else None
        if self._is_text is not None:
            strings = strings or only_nulls(x, "KeyTable: x")
            if strings.is_text and not self._is_text and not len(self):
                raise TypeError(f"KeyTable: x has text, but the table is for bytes; {_FOR_TEXT}")
            return _Items(exported(strings, "KeyTable: x", self._is_text))
        if strings and not strings.is_fixed:
            return _Items(self._empty, *in_fixed_width(strings, "KeyTable: x", self._empty.dtype))
        if is_listed(x, self._type):
            values, is_held = cast_keys(x, "x", "the table", self._type, framework)
            return _Items(self._empty, framework.place(values) if framework else values, is_held)
        if library_of(type(x)) and self._has_integers and (nulls := nulls_of(x, "x")).any():
            return _Items(readable(x, "x", nulls_are_zero=True), None, ~nulls, nulls)
        x = readable(x, "x")
        if not self._must_cast(x) or (is_inserted and not self._is_opaque):
            return _Items(x)
        like = x if framework_of(x) else np.empty(0)
        return _Items(like, *cast_keys(x, "x", "the table", self._type, framework))

    @_eager
    def insert(self, x: Array, *, where: Array = None, index_dtype: Any = None) -> Array:
        """Add the new items of `x`, and return each item's id.

        `x` has the table's type, or one that casts to it exactly. The id is -1 for an item that
        holds a NaN, one where `where` is false, and a new one after the capacity is reached.
        """
        has_zone = self._zone_with(x)
        x, values, is_held, is_null = self._items(x, is_inserted=True)
        if is_held is not None and is_null is not None:
            is_held, is_wanted = is_held | is_null, ~(is_null.any(-1) if self._rows else is_null)
            if where is not None:  # the library checks its shape and type
                where = np.array(readable(where, "where", nulls_are_zero=True))
                is_wanted = where * is_wanted if where.shape == is_wanted.shape else where
            where = np.asarray(is_wanted)
        if is_held is not None and not is_held.all():
            raise TypeError(
                f"KeyTable.insert: item {is_held.argmin()} of x does not fit: the table takes only "
                f"{self._type}, the type of the keys that it was made from"
                + (f"; {_FOR_TEXT}" if getattr(self._type, "kind", "") == "U" else "")
            )
        ids = self._run(_INSERT, x, values, index_dtype, where)
        self._has_zone = has_zone
        return ids

    @_eager
    def lookup(self, x: Array, *, index_dtype: Any = None) -> Array:
        """Return each item's id, or -1. Types are compared exactly, as in `index_of`."""
        self._zone_with(x)
        x, values, is_held, _ = self._items(x)
        ids = self._run(_LOOK_UP, x, values, index_dtype)
        if is_held is None:
            return ids
        is_held = np.asarray(is_held.all(axis=-1) if self._rows else is_held)
        kept = np.where(is_held, np.arange(is_held.size).reshape(is_held.shape), -1)
        kept = framework.place(kept) if (framework := framework_of(ids)) else kept
        return _core.gather(ids.reshape(-1), kept, out_of_range="skip", fill=-1)

    def __contains__(self, key: object) -> bool:
        ids = self.lookup(key)
        if ids.ndim:
            raise ValueError("KeyTable: `in` takes one key; for several, use lookup(x) >= 0")
        return bool(ids >= 0)

    @property
    def dtype(self) -> Any:
        """The type of `keys()`."""
        return {None: self._empty.dtype, True: TEXT, False: BYTES}[self._is_text]

    @_eager
    def keys(self) -> Array:
        """Return a new array of the keys, in the order of their ids."""
        keys = self._run(_READ_KEYS, self._empty)
        return keys if self._is_text is None else copied(keys, self._is_text)

    @_eager
    def __len__(self) -> int:
        self._run(_READ_SIZE, self._empty)
        return _core.table_size(self._table)

    def __repr__(self) -> str:
        """It leaves out the size, for which a GPU would have to be waited for."""
        return f"<KeyTable of {self._type}, rows={self._rows}, capacity={self._capacity}>"

    # A pickle is the class's public name and this dict. That is a stored format.

    def __getstate__(self) -> dict[str, Any]:
        options = {"rows": self._rows, "capacity": self._capacity}
        zone = {} if self._has_zone is None else {"has_zone": self._has_zone}
        return {"keys": self.keys(), "type": str(self._type), **options, **zone}

    def __setstate__(self, state: Any) -> None:
        damaged = "KeyTable: the pickle is damaged"
        fields = state.keys() - {"has_zone"} if isinstance(state, dict) else None
        if fields != {"keys", "type", "rows", "capacity"}:
            raise ValueError(f"{damaged}, or is from a later version: its fields are not a table's")
        keys, rows = state["keys"], state["rows"]
        if not isinstance(rows, bool) or getattr(keys, "ndim", None) != 1 + rows:
            raise ValueError(f"{damaged}: its keys are not an array of the table's rank")
        try:
            table = KeyTable(keys, rows=rows, capacity=state["capacity"])
        except (TypeError, ValueError) as error:
            raise ValueError(f"{damaged} ({error})") from None
        if str(table._type) != state["type"]:
            raise ValueError(
                f"{damaged}, or JAX lacks jax_enable_x64: keys of type {state['type']} came back "
                f"as {table._type}"
            )
        # Otherwise the keys after the fault would silently get other ids.
        if len(table) != len(keys):
            raise ValueError(f"{damaged}: its keys repeat, or hold a NaN")
        if not isinstance(state.get("has_zone", False), bool):
            raise ValueError(f"{damaged}: it does not say whether its times have a zone")
        vars(self).update(vars(table), _has_zone=state.get("has_zone"))
