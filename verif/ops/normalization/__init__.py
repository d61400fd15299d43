"""Operators that divide each element by a statistic of its neighbours."""
