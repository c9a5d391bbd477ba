import numpy as np

from uhdn.curate.neighbours import nearest_codes


def test_close_codes_are_found_among_many():
    rng = np.random.default_rng(0)
    count = 50_000
    codes = rng.integers(2**64, size=count, dtype=np.uint64)
    flips = np.bitwise_or.reduce(1 << rng.integers(64, size=(4, count), dtype=np.uint64))
    nearest, bits = nearest_codes(np.r_[codes, codes ^ flips], np.arange(2 * count, dtype=np.int32))
    found = nearest[:count] == count + np.arange(count)
    assert found.mean() > 0.95
    assert (bits[:count] == np.bitwise_count(flips))[found].all()


def test_a_code_is_not_matched_within_its_owner():
    codes = np.array([0b0000, 0b0000, 0b0111], np.uint64)
    nearest, bits = nearest_codes(codes, np.array([0, 0, 1], np.int32))
    assert nearest[:2].tolist() == [2, 2]
    assert bits.tolist() == [3, 3, 3]
    nearest, bits = nearest_codes(codes, np.zeros(3, np.int32))
    assert (nearest.tolist(), bits.tolist()) == ([0, 1, 2], [255] * 3)
