"""Optimal assignment, by the Hungarian method with shortest augmenting paths."""

import numpy as np

from bgseg.core.arrays import Array


def solve_linear_assignment(costs: Array) -> list[tuple[int, int]]:
    """As many (row, column) pairs of finite cost as can be made, at the least total cost, by row."""
    allowed = np.isfinite(costs)
    if not allowed.any():
        return []
    if costs.shape[0] > costs.shape[1]:
        return sorted((row, column) for column, row in solve_linear_assignment(costs.T))
    rows = np.flatnonzero(allowed.any(axis=1))
    columns = np.where(allowed, costs, np.inf)[rows].argmin(axis=1)
    if len(set(columns.tolist())) < len(rows):  # as a rule no two rows want one column, and that is all
        forbidden = 2 * len(rows) * np.abs(costs[allowed]).max() + 1
        columns = _columns_of(np.where(allowed, costs, forbidden)[rows])
    return [pair for pair in zip(rows.tolist(), columns.tolist(), strict=True) if allowed[pair]]


def _columns_of(costs: Array) -> Array:
    """For each row, of which there are no more than columns."""
    count, width = costs.shape
    row_prices, column_prices = np.zeros(count), np.zeros(width)
    owners, columns = np.full(width, -1), np.full(count, -1)
    for start in range(count):
        distances, before, is_open = np.full(width, np.inf), np.full(width, -1), np.ones(width, bool)
        row, reached = start, 0.0
        while row >= 0:
            through = reached + costs[row] - row_prices[row] - column_prices
            is_nearer = is_open & (through < distances)
            distances[is_nearer], before[is_nearer] = through[is_nearer], row
            column = int(np.where(is_open, distances, np.inf).argmin())
            row, reached, is_open[column] = owners[column], distances[column], False
        passed = ~is_open & (owners >= 0)
        row_prices[start] += reached
        row_prices[owners[passed]] += reached - distances[passed]
        column_prices[passed] -= reached - distances[passed]
        while column >= 0:
            owners[column] = row = before[column]
            columns[row], column = column, columns[row]
    return columns
