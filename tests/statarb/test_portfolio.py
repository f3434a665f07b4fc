"""The optimiser, against a general solver and a grid."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize

from relval.statarb.rules.portfolio import PortfolioProblem, best_weights

seeds = st.integers(0, 2**32 - 1)


def problem(seed, stocks=6):
    rng = np.random.default_rng(seed)
    held = rng.normal(size=stocks) * rng.integers(2, size=stocks) / 2
    low, high = np.full(stocks, -float(rng.integers(2))), np.ones(stocks)
    low[0] = high[0] = held[0]  # suspended
    risk = rng.uniform(0.5, 2, stocks), rng.normal(size=(stocks, 2)) * [10, 1]
    cost, borrow, impact = rng.uniform(0, 0.4, (3, stocks))
    impact *= rng.integers(2)
    return PortfolioProblem(rng.normal(size=stocks), *risk, held, low, high, cost, borrow, impact)


def own_utility(p, w, trades, shorts):
    costs = p.cost * trades + p.impact * np.abs(trades) ** 1.5 + p.borrow * shorts
    return p.gains * w - p.specific * w**2 / 2 - costs


def utility(p, w):
    own = own_utility(p, w, np.abs(w - p.held), (-w).clip(0))
    return own.sum() - np.sum((w @ p.loadings) ** 2) / 2


@settings(derandomize=True)
@given(seeds, st.sampled_from([100.0, 0.5]))
def test_no_general_solver_finds_a_better_portfolio(seed, room):
    p, eye, none = problem(seed), np.eye(6), np.zeros((6, 6))
    gross = abs(p.held[0]) + room

    def loss(v):  # of the weights, and of bounds on each trade and each short
        return np.sum((v[:6] @ p.loadings) ** 2) / 2 - own_utility(p, *v.reshape(3, 6)).sum()

    rows = np.block(
        [[-eye, eye, none], [eye, eye, none], [eye, none, eye], [-np.repeat([1, 0, 2], 6)]]
    )
    limits = optimize.LinearConstraint(rows, [*-p.held, *p.held, *[0] * 6, -gross])
    bounds = [*zip(p.low, p.high, strict=True), *[(0, None)] * 12]
    theirs = optimize.minimize(loss, np.zeros(18), bounds=bounds, constraints=limits, tol=1e-12)
    ours = best_weights(p, gross)
    assert (p.low <= ours).all() and (ours <= p.high).all() and np.abs(ours).sum() <= gross + 1e-9
    assert utility(p, ours) == pytest.approx(utility(p, theirs.x[:6]), abs=1e-6)


@given(seeds)
def test_with_no_factors_each_stock_takes_the_best_weight_on_a_fine_grid(seed):
    p = problem(seed)._replace(loadings=np.zeros((6, 1)))
    w = np.linspace(p.low, p.high, 4001)
    worth = own_utility(p, w, np.abs(w - p.held), (-w).clip(0))
    assert_allclose(best_weights(p), w[worth.argmax(0), range(6)], atol=1e-3)


def test_a_cost_above_every_gain_stops_all_trading():
    p = problem(1)._replace(
        held=np.zeros(6), low=-np.ones(6), high=np.ones(6), cost=np.full(6, 10.0)
    )
    assert not best_weights(p).any()
