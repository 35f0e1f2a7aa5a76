"""Verdicts hold with default settings, even where a rare outcome decides them."""

import numpy as np
import pytest
from scipy import stats

import mcstats as mc
from tests.support import assert_rate_at_least, assert_rate_at_most, covers, noted

LOWEST = {"best": "min", "indifference": 0.5}


def test_a_bet_with_a_rare_loss_is_seldom_called_a_winner():
    def bet(rng):
        return rng.normal(1, 1) - 300 * (rng.random() < 1 / 200)

    found = [mc.decide(bet, threshold=0, max_n=5000, seed=seed) for seed in range(40)]
    assert_rate_at_most(sum(x.verdict == "above" for x in found), 40, 0.05)


def test_an_option_with_a_rare_cost_is_seldom_called_the_cheapest():
    options = {
        "steady": lambda rng: rng.normal(12, 1),
        "risky": lambda rng: rng.normal(10, 1) + 500 * (rng.random() < 0.01),
    }
    found = [mc.select_best(options, **LOWEST, seed=seed).best for seed in range(12)]
    assert_rate_at_least(found.count("steady"), 12, 0.95)


def event(chance):
    return lambda rng: rng.random() < chance


@pytest.mark.parametrize("as_statistic", [False, True])
def test_paired_events_cover_even_when_they_never_disagree(as_statistic):
    rivals, asked = {"a": event(0.90), "b": event(0.92)}, {}
    if as_statistic:
        rivals = {"a": lambda rng: rng.random() / 0.90, "b": lambda rng: rng.random() / 0.92}
        asked = {"statistics": "< 1"}
    found = [mc.compare(rivals, n=100, seed=seed, **asked) for seed in range(100)]
    assert_rate_at_least(sum(covers(x, 0.02) for x in found), 100, 0.95)
    agreed = next(x for x in found if x.value == 0)
    assert (agreed.converged, agreed.high) == (True, pytest.approx(1 - 0.025**0.01))


def journey(late):
    return lambda rng: {"status": "late" if rng.random() < late else "on time"}


@pytest.mark.parametrize(
    "ask",
    [
        lambda options, **more: mc.select_best(options, best="min", indifference=0.02, **more),
        lambda options, **more: mc.compare(options, tol=0.02, **more),
    ],
    ids=["select_best", "compare"],
)
def test_a_misspelt_category_is_refused_with_those_that_were_seen(ask):
    options = {"bus": journey(0.3), "train": journey(0.1)}
    with pytest.raises(ValueError, match=r"'status lat'.*'status late', 'status on time'.*min_n"):
        ask(options, target="status lat", seed=1)
    assert ask(options, target="status late", seed=1).converged
    never = dict.fromkeys("ab", lambda rng: {"failed": rng.random() < 1e-9})
    assert ask(never, target="failed", seed=1).converged


def test_options_that_go_missing_at_different_rates_are_not_converged():
    def option(mean, present):
        return lambda rng: rng.normal(mean) if rng.random() < present else None

    def choose(present):
        options = {"flaky": option(1, present), "sound": option(3, 0.9)}
        return mc.select_best(options, **LOWEST, missing="omit", seed=1)

    uneven, even = choose(0.1), choose(0.9)
    assert (uneven.converged, uneven.warning_codes) == (False, ["uneven_gaps"])
    assert (even.converged, even.best) == (True, "flaky")


def test_a_very_bad_very_noisy_option_is_dropped_quickly_and_listed_last():
    options = {"good": stats.norm(0, 1), "fair": stats.norm(3, 1), "wild": stats.norm(1000, 1000)}
    found = mc.select_best(options, **LOWEST, min_n=20, seed=1)
    assert list(found.estimates) == ["good", "fair", "wild"]
    assert found["wild"].n <= 100
    assert np.all(np.diff(found.table["value"]) > 0)


def test_a_comparison_says_whose_values_were_missing():
    plans = {
        "a": lambda rng: rng.normal(),
        "b": lambda rng: None,
        "c": lambda rng: x + 1 if (x := rng.normal()) > 0 else None,
    }
    found = mc.compare(plans, missing="omit", n=200, seed=1)
    assert noted(found, f"200 of 'b', {found.means['c'].n_missing} of 'c'")
    assert "too close" not in found.headline()


def test_a_constant_winner_among_options_that_vary_is_only_noted():
    options = {"none": lambda rng: 0.0, "some": lambda rng: rng.exponential()}
    found = mc.select_best(options, best="min", indifference=0.1, seed=1)
    assert (found.best, found.converged, noted(found, "gave 0")) == ("none", True, True)
