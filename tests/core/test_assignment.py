import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from bgseg.core.assignment import solve_linear_assignment


@settings(max_examples=300)
@given(st.integers(0, 9), st.integers(0, 9), st.floats(0, 1), st.integers(0, 999))
def test_the_pairs_are_as_many_and_as_cheap_as_scipys(rows, columns, forbidden, seed):
    rng = np.random.default_rng(seed)
    costs = np.where(rng.random((rows, columns)) < forbidden, np.inf, rng.integers(-5, 9, (rows, columns)))
    best = costs[linear_sum_assignment(costs.clip(max=1e6))]
    pairs = solve_linear_assignment(costs)
    assert len({row for row, _ in pairs}) == len({column for _, column in pairs}) == np.isfinite(best).sum()
    assert sum(costs[pair] for pair in pairs) == pytest.approx(best[np.isfinite(best)].sum())
