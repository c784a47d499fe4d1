"""The softmax by segment."""

from functools import partial

from tensift._gradients import softmax
from tensift._operators.record import Arguments, Operator, Result


def _shapes(a: Arguments) -> list[Result]:
    return [(tuple(a.x.shape), a.x.dtype)]


_Operator = partial(Operator, shapes=_shapes, has_one_result=True)
_Softmax = partial(_Operator, gradient=softmax.segment_softmax)

OPERATORS = [
    _Softmax("segment_softmax", implied={"indices": None}),
    _Softmax("planned_softmax", implied={"ids": None, "num_segments": None}),
    _Operator("softmax_gradient", gradient=softmax.softmax_gradient),
]
