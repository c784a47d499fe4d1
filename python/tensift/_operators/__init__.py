"""One record for each operator. Its PyTorch and JAX sides follow from that.

Each family has a file here, named like its file in the extension. record.py explains the fields.
"""

from tensift._operators import dedupe, scatter, segment, select, softmax, sort

OPERATORS = {
    operator.name: operator
    for family in (select, sort, dedupe, scatter, segment, softmax)
    for operator in family.OPERATORS
}
