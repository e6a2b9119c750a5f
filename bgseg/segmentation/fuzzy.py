"""Fuzzy similarity, the lambda-measure, and the Choquet and Sugeno integrals of four criteria.

Both integrals take one criterion at a time, which needs no sort and so vectorises. A criterion of
importance 0 has no effect, which is how three criteria use the same code.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bgseg.core.arrays import Array, Lanes, Real
from bgseg.kernels.jit import Constant, constant, jit_inline
from bgseg.kernels.simd import load, maximum, minimum, store

# Added to every feature. Without it a dark window compares 0 with 0, and a model on black decays
# into denormal numbers.
EPSILON = np.float32(0.001)

type Four = tuple[Lanes, ...]


class Integral(NamedTuple):
    is_sugeno: Constant
    importances: tuple[Real, ...]  # mu
    interactions: tuple[Real, ...]  # lambda * mu
    measure: tuple[Real, ...]  # of each subset of the criteria, as a bit mask: 0b0101 holds 0 and 2


def solve_lambda(mu: Sequence[float]) -> float:
    """The non-zero root above -1 of 1 + lambda = prod(1 + lambda * mu), or 0 when mu sums to 1."""
    if abs(sum(mu) - 1) < 1e-12:
        return 0.0

    def measure_of_all(lam: float) -> float:  # rises with lambda, and is 1 at the root
        total = 0.0
        for importance in mu:
            total += importance + lam * total * importance
        return total

    low, high = -1.0, 1.0
    while measure_of_all(high) < 1:
        high *= 2
    for _ in range(100):
        middle = (low + high) / 2
        low, high = (middle, high) if measure_of_all(middle) < 1 else (low, middle)
    return high


def integral(mu: Sequence[float], is_sugeno: bool) -> Integral:
    mu = [*mu, 0.0][:4]
    lam, measure = solve_lambda(mu), [0.0]
    for importance in mu:
        measure += [others + importance + lam * others * importance for others in measure]
    numbers = mu, [lam * importance for importance in mu], measure
    return Integral(constant(is_sugeno), *(tuple(map(np.float32, values)) for values in numbers))


@jit_inline
def similarity(a: Lanes, b: Lanes) -> Lanes:
    """min / max of two features that already include EPSILON."""
    return minimum(a, b) / maximum(a, b)


@jit_inline
def _beside(h: Lanes, settled: Lanes, interaction: Real) -> Lanes:
    """Up to the level of a settled criterion, a subset that it joins counts 1 + lambda * mu times."""
    return h + interaction * minimum(h, settled)


@jit_inline
def choquet(h: Four, mu: tuple[Real, ...], interactions: tuple[Real, ...]) -> Lanes:
    """C(a, b, c, d) = mu_d * d + C(a', b', c'), where x' = x + lambda * mu_d * min(x, d), and so on."""
    a, b, c, d = h
    _, of_b, of_c, of_d = interactions
    a, b, c = _beside(a, d, of_d), _beside(b, d, of_d), _beside(c, d, of_d)
    a, b = _beside(a, c, of_c), _beside(b, c, of_c)
    a = _beside(a, b, of_b)
    return mu[3] * d + mu[2] * c + mu[1] * b + mu[0] * a


@jit_inline
def _admit(h: Lanes, without: Lanes, including: Lanes) -> Lanes:
    """The better of leaving a criterion out of the subset, and taking it in at the cap h."""
    return maximum(without, minimum(h, including))


@jit_inline
def sugeno(h: Four, g: tuple[Real, ...]) -> Lanes:
    """The maximum over subsets A of min(g(A), min(h over A)), settled one criterion at a time."""
    a, b, c, d = h
    neither = _admit(b, _admit(a, g[0], g[1]), _admit(a, g[2], g[3]))
    with_c = _admit(b, _admit(a, g[4], g[5]), _admit(a, g[6], g[7]))
    with_d = _admit(b, _admit(a, g[8], g[9]), _admit(a, g[10], g[11]))
    with_both = _admit(b, _admit(a, g[12], g[13]), _admit(a, g[14], g[15]))
    return _admit(d, _admit(c, neither, with_c), _admit(c, with_d, with_both))


@jit_inline
def agreement(a: Four, b: Four, by: Integral) -> Lanes:
    """The integral of the similarities of two feature vectors."""
    h = similarity(a[0], b[0]), similarity(a[1], b[1]), similarity(a[2], b[2]), similarity(a[3], b[3])
    return sugeno(h, by.measure) if len(by.is_sugeno) else choquet(h, by.importances, by.interactions)


@jit_inline
def load_four(planes: Array) -> Four:
    return load(planes[0]), load(planes[1]), load(planes[2]), load(planes[3])


@jit_inline
def store_four(vector: Four, planes: Array) -> None:
    for k in range(4):
        store(vector[k], planes[k])


@jit_inline
def blend(planes: Array, target: Four, rate: Lanes) -> None:
    """Move a stored vector towards another."""
    for k in range(4):
        old = load(planes[k])
        store(old + rate * (target[k] - old), planes[k])
