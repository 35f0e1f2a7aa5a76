import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from mcstats.games.alias import build_alias

weights = st.lists(st.floats(1e-12, 1) | st.just(1.0), min_size=1, max_size=20)


@given(st.lists(weights, min_size=1, max_size=5))
def test_the_table_gives_each_outcome_its_probability(rows):
    matrix = np.array([np.pad(row, (0, 20 - len(row))) / sum(row) for row in rows])
    table, columns = build_alias(csr_array(matrix))
    for place, expected in zip(table.places.tolist(), matrix, strict=True):
        first, shift = divmod(place, 64)
        implied = np.zeros(20)
        for column in range(2 ** (64 - shift)):
            own = int(table.thresholds[first + column]) - (column << shift)
            implied[columns[2 * (first + column)]] += own / 2**64
            implied[columns[2 * (first + column) + 1]] += (2**shift - own) / 2**64
        np.testing.assert_allclose(implied, expected, rtol=1e-9, atol=1e-14)


def test_the_extreme_random_numbers_stay_in_their_row():
    table, columns = build_alias(csr_array(np.array([[0.5, 0.3, 0.2, 0], [0, 0, 0, 1]])))
    random = np.array([0, 2**63, 2**64 - 1], np.uint64)
    assert set(columns[table.pick(table.places[0], random)]) <= {0, 1, 2}
    assert set(columns[table.pick(table.places[1], random)]) == {3}
