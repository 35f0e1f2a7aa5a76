import numpy as np
import pytest
from scipy import stats

from mcstats.games import lookup
from mcstats.games.enumeration import enumerate_moves
from tests.support import FALSE_ALARM

CHANCES = [0.5, 0.3, 0.19, 0.0099, 0.0001]


@pytest.mark.parametrize("cells", [1, 40, 2**19])
@pytest.mark.parametrize("states", [5, 300])
def test_every_chance_is_met_however_few_cells_there_are(monkeypatch, cells, states):
    def step(state, dice):
        following = (state + dice.choice(range(5), CHANCES)) % states
        return following, following

    monkeypatch.setattr(lookup, "_MOST_CELLS", cells)
    moves = enumerate_moves(0, step, lambda returned: returned, 10**5)
    table, count = lookup.LookupTable(moves), 400_000
    walkers, events = table.step(np.full(count, table.at(0)), np.random.default_rng(1))
    reached = np.array(moves.states)[table.state(walkers)]
    assert (reached == np.array(moves.events)[events]).all()
    assert stats.chisquare(np.bincount(reached), count * np.array(CHANCES)).pvalue > FALSE_ALARM
