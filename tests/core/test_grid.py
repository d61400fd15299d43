from itertools import combinations

from verif.core.grid import full_grid, pairwise


def pairs_in(rows):
    return {pair for row in rows for pair in combinations(row.items(), 2)}


def test_pairwise_covers_every_allowed_pair_with_few_rows():
    choices = {"a": range(4), "b": "xyz", "c": (True, False), "d": range(5), "e": range(3)}

    def allowed(row):
        return row["c"] or row["a"] != 3

    rows = pairwise(choices, allowed)
    assert all(map(allowed, rows))
    assert pairs_in(rows) == pairs_in(filter(allowed, full_grid(**choices)))
    assert len(rows) < 30
