"""Operators that work along axes (see docs/operators/reductions.md)."""

from verif.ops.reductions import argmax, extrema, logic, product, softmax, sums
from verif.ops.reductions.family import operator_of

ROWS = (*logic.ROWS, *extrema.ROWS, *sums.ROWS, product.ROW, argmax.ROW, *softmax.ROWS)
OPERATORS = [operator_of(row) for row in ROWS]
