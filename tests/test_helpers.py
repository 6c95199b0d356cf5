import numpy as np
import pytest

from tests.helpers import assert_close

RIGHT = np.array([1e-9, -2e-9, 3e-9])


@pytest.mark.parametrize(
    "wrong", [0 * RIGHT, 1.01 * RIGHT, -RIGHT, RIGHT[::-1], RIGHT[None], RIGHT * [1, np.nan, 1]]
)
def test_assert_close_rejects_wrong_answers_however_small_the_values(wrong):
    with pytest.raises(AssertionError):
        assert_close(wrong, RIGHT, 1e-3)


def test_assert_close_accepts_rounding():
    assert_close(RIGHT * (1 + 1e-7), RIGHT, 1e-6)
