"""Points that are fractions, from their sums to each platform."""

import pytest

from grader.formats.points import added, shown, tidy


@pytest.mark.parametrize("parts", [2, 3, 7, 10, 49, 300])
def test_equal_parts_add_up_to_a_whole_number(parts):
    for whole in (1, 5, 100):
        for total in (added([tidy(whole / parts)] * parts), tidy(sum([whole / parts] * parts))):
            assert total == whole and type(total) is int


def test_noise_goes_and_the_value_stays():
    assert [tidy(each) for each in (0.1 + 0.2, 1 - 2 / 3, 0.33, 0.12345, -0.5)] == [0.3, 1 / 3, 0.33, 0.12345, -0.5]


def test_people_see_few_decimals_and_no_fraction_looks_whole():
    points = [3, 3.0, 100.0, 0.5, 1 / 3, 2 / 3, 0.125, 2.9996, 0.001]
    assert list(map(shown, points)) == ["3", "3", "100", "0.5", "0.33", "0.67", "0.125", "2.9996", "0.001"]
