import pytest
import torch
from torch.testing import assert_close

from tests.model.networks import frames
from uhdn.model.pyramid import MotionPyramid, halvings, matching_costs


def test_matching_costs_are_least_at_the_true_motion():
    scene = frames(24, 24)[0]
    # It moves 2 right and 4 up, so first(x + d) is second(x − d) at d = (−1, 2).
    both = torch.cat([scene, scene.roll((-4, 2), dims=(2, 3))])
    best = matching_costs(both)[0, :, 6:-6, 6:-6].argmin(0)
    assert (best == (2 + 2) * 5 + (2 - 1)).all()


def test_a_larger_frame_has_more_levels_and_they_may_be_odd():
    def heights(height):
        return [level.shape[2] for level in halvings(torch.empty(1, 1, height, 1280))]

    assert heights(96) == [6, 12, 24, 48, 96]
    assert heights(736) == [6, 12, 23, 46, 92, 184, 368, 736]


@pytest.mark.parametrize(("still", "reach"), [(-10, 1 + 2 + 4 + 8), (10, 1)])
@torch.no_grad()
def test_each_level_doubles_the_flow_and_adds_to_it_or_lets_it_go(still, reach):
    pyramid = MotionPyramid(16)
    pyramid.output.bias[0], pyramid.output.bias[5] = 1, still
    guesses = pyramid(frames(45, 70).flatten(0, 1), torch.full((1, 1, 1, 1), 0.25))
    # A velocity of 1 is 4 px from first to last, of which a quarter lies behind.
    across = reach * torch.tensor([-1.0, 3.0]).view(2, 1, 1).expand(2, 45, 70)
    assert_close(guesses[-1].flows, torch.stack([across, 0 * across], dim=1))
    assert_close(guesses[-1].mask.sigmoid(), torch.full((1, 1, 45, 70), 0.75))
