"""A hook that withdraws once the calls that it left have cost more than those it took have saved.

Even the quickest test of a call's size slows a small call by far more than 2%, so the only cure is
not to be hooked. The sums are estimates in nanoseconds, made from counts and sizes: no clock is
read, so that a rerun takes the same calls.
"""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import ClassVar

# What a hook may waste before it has saved anything.
ALLOWANCE = 400_000.0
# How many calls a hook may leave after it has come back.
_RETRY_CALLS = 8
# The parts of a taken call's saving that go to its own hook, and to the fund that recalls others.
_OWN_SHARE, _FUND_SHARE = 0.5, 0.25

# Held by whatever changes a library.
lock = threading.RLock()


class MissingHook(Exception):
    """This version of a library cannot be patched."""


class Hook:
    """`attach` changes the library, and pushes what changes it back. A left call costs `toll`.

    A hook withdraws when its balance falls below 0, and is recalled when the fund holds its price.
    """

    _withdrawn: ClassVar[list["Hook"]] = []
    _fund: ClassVar[float] = 0.0

    def __init__(self, attach: Callable[[ExitStack], None], toll: float) -> None:
        self.attach, self.toll = attach, toll
        self.balance = self._price = ALLOWANCE
        self._retry = _RETRY_CALLS * toll
        self._detach: ExitStack | None = None

    def is_safe_to_switch(self) -> bool:
        """For a library that cannot be changed while another thread is in it."""
        return True

    def install(self, undo: ExitStack) -> None:
        self.balance = min(max(self.balance, self._retry), ALLOWANCE)
        self._price = ALLOWANCE
        undo.callback(self._uninstall)
        self._attach()

    def charge(self, wasted: float) -> None:
        self.balance -= wasted
        if self.balance < 0 and self._detach:
            self._withdraw()

    def credit(self, saved: float) -> None:
        """One hook's gain shows that the program has large arrays now, so others try again."""
        self.balance += _OWN_SHARE * saved
        if not Hook._withdrawn:
            return
        Hook._fund += _FUND_SHARE * saved
        for hook in Hook._withdrawn.copy():
            if hook._price <= Hook._fund:
                Hook._fund -= hook._price
                hook.recall(hook._retry)

    def recall(self, allowance: float = 0) -> None:
        """Bring a withdrawn hook back. With no allowance, its next call has to be taken."""
        if self.is_safe_to_switch() and lock.acquire(blocking=False):
            try:
                self._come_back(allowance)
            finally:
                lock.release()

    @classmethod
    def recall_all(cls) -> None:
        """For patch(), which holds the lock, and changes the libraries whatever threads run."""
        cls._fund = 0
        for hook in cls._withdrawn.copy():
            hook._price = ALLOWANCE
            hook._come_back(hook._retry)

    def _come_back(self, allowance: float) -> None:
        if self in Hook._withdrawn:
            Hook._withdrawn.remove(self)
            self.balance = allowance
            with suppress(MissingHook):  # someone else has hooked the function since
                self._attach()

    def _attach(self) -> None:
        with ExitStack() as detach:
            self.attach(detach)
            self._detach = detach.pop_all()

    def _uninstall(self) -> None:
        if self in Hook._withdrawn:
            Hook._withdrawn.remove(self)
        detach, self._detach = self._detach, None
        if detach:
            detach.close()

    def _withdraw(self) -> None:
        if not self.is_safe_to_switch():
            # The hook's other callers stop here too, and the last one to arrive can withdraw it.
            threading.Event().wait(0.002)
        # Waiting for the lock could deadlock with an import.
        elif lock.acquire(blocking=False):
            try:
                if self._detach:
                    self._uninstall()
                    Hook._withdrawn.append(self)
            finally:
                lock.release()
        if self.balance < 0:
            # Doubling keeps the tries few. The next try may well waste as much as this one did.
            self._price = max(2 * self._price, -self.balance)
            self.balance = self._price if self._detach else 0
