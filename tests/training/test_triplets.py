import itertools

import cv2
import numpy as np
import pytest
import torch
from torch.testing import assert_close
from torch.utils.data import DataLoader

from tests.made_up import frame, made_up
from uhdn.errors import UhdnError
from uhdn.store.files import encode_png
from uhdn.training import TripletDataset
from uhdn.training.batches import Batches, load
from uhdn.training.samples import Sample, find_samples
from uhdn.training.team import Team
from uhdn.training.triplets import Drawer, choose_frames, to_unit

CPU = torch.device("cpu")
USUAL = Drawer(16, "varied", "paper")


def written(folder, pictures):
    paths = [folder / f"{n}.png" for n in range(len(pictures))]
    for path, picture in zip(paths, pictures, strict=True):
        path.write_bytes(encode_png(picture))
    return Sample("a", tuple(map(str, paths)), min(pictures[0].shape[:2]), "a", "a")


def group(length, flow_px=0):
    return Sample("a", ("",) * length, 16, "a", "a", flow_px)


def batches(samples, size=4, seed=0, rank=0, of=1, drawer=USUAL):
    return Batches(samples, drawer, size=size, seed=seed, team=Team(CPU, rank, of))


@pytest.mark.parametrize("length", [3, 4, 9])
@pytest.mark.parametrize("spacing", ["varied", "short"])
def test_every_triplet_of_a_group_is_drawn_and_no_other(length, spacing):
    rng = np.random.default_rng(0)
    drawn = {choose_frames(group(length), spacing, rng) for _ in range(3000)}
    assert drawn == set(itertools.combinations(range(length), 3))


@pytest.mark.parametrize(("flow_px", "widest"), [(10, 8), (20, 4), (160, 2)])
def test_short_keeps_to_the_gaps_that_move_little(flow_px, widest):
    rng = np.random.default_rng(0)
    gaps = {np.ptp(choose_frames(group(9, flow_px), "short", rng)) for _ in range(100)}
    assert gaps == set(range(2, widest + 1))


@pytest.mark.parametrize(("length", "depth", "numbers"), [(9, 8, [1, 5, 9]), (5, 16, [1, 3, 5])])
def test_the_dataset_gives_the_stored_pixels_and_the_true_time(tmp_path, length, depth, numbers):
    built = made_up(tmp_path, settings={"groups.length": length, "colour.bit_depth": depth})
    *pictures, t = TripletDataset(built, triplets="fixed", augmentation="none")[0]
    for picture, number in zip(pictures, numbers, strict=True):
        assert_close(
            picture, torch.from_numpy(frame(number, 0, 16, 16) / 255).movedim(2, 0).float()
        )
    assert t == pytest.approx((numbers[1] - 1) / (length - 1))


def test_augmentation_turns_all_three_alike_and_keeps_t_true(tmp_path):
    pattern = np.arange(16, dtype=np.uint8).reshape(4, 4)
    sample = written(tmp_path, [np.dstack([pattern, pattern, 0 * pattern + n]) for n in range(9)])
    rng, seen = np.random.default_rng(0), set()
    for _ in range(200):
        pictures, t = Drawer(4, "varied", "paper").draw(sample, rng)
        first, middle, last = (int(picture[0, 0, 2]) for picture in pictures)
        assert t == pytest.approx((middle - first) / (last - first))
        [layout] = {picture[..., 0].tobytes() for picture in pictures}
        seen.add((layout, first < last))
    turned = [np.rot90(side, n).tobytes() for side in (pattern, pattern.T) for n in range(4)]
    assert seen == set(itertools.product(turned, (True, False)))


def test_strong_augmentation_adds_steady_motion(tmp_path):
    # In a ramp, a pixel's value is its place: the middle one must lie at t between the others,
    # except where the edge of a layer, or of the source, passes over it.
    x, y = np.meshgrid(np.arange(512) * 125, np.arange(512) * 125)
    sample = written(tmp_path, [np.dstack([x, y, x]).astype(np.uint16)] * 9)
    rng, steady, moved = np.random.default_rng(0), [], []
    for _ in range(40):
        pictures, t = Drawer(256, "varied", "strong").draw(sample, rng)
        first, middle, last = (picture[64:-64, 64:-64] / 125 for picture in pictures)
        steady.append((np.abs(first + t * (last - first) - middle) < 0.2).mean())
        moved.append(np.median(np.abs(last - first)))
    assert min(steady) > 0.4 and np.median(steady) > 0.95
    assert 5 < sum(share < 0.99 for share in steady) < 25
    assert min(moved) == 0 and max(moved) > 16


def test_a_data_loader_batches_it_and_each_epoch_differs(dataset):
    torch.manual_seed(0)
    loader = DataLoader(TripletDataset(dataset.root, crop=24), batch_size=5)
    one, two = next(iter(loader)), next(iter(loader))
    assert one.middle.shape == (5, 3, 24, 24) and one.t.shape == (5,)
    assert not torch.equal(one.middle, two.middle)
    assert TripletDataset(dataset, split="test", crop=None)[0].first.shape == (3, 64, 96)


def test_depths_and_sizes_mix_in_one_batch(dataset, tmp_path):
    deep = made_up(tmp_path, seed=1, settings={"colour.bit_depth": 16})
    assert TripletDataset([dataset, deep])[0].first.shape == (3, 16, 16)
    samples = find_samples([dataset, deep])
    frames, _ = batches(samples, len(samples), drawer=Drawer(16, "fixed", "none"))[0]
    assert frames.dtype == torch.uint16
    assert (to_unit(frames).mean((1, 2, 3, 4)) - 0.5).abs().max() < 0.2


def test_an_epoch_holds_each_sample_once(tmp_path):
    samples = []
    for n in range(6):
        (tmp_path / str(n)).mkdir()
        samples.append(written(tmp_path / str(n), [np.full((16, 16, 3), n, np.uint8)] * 3))
    order = torch.cat([batches(samples)[step][0][:, 0, 0, 0, 0] for step in range(3)]).tolist()
    assert sorted(order[:6]) == sorted(order[6:]) == list(range(6))
    assert order[:6] != order[6:]


def test_a_batch_follows_from_the_seed_and_the_step_alone(dataset):
    samples = find_samples(dataset)
    whole = batches(samples, 5)[7]
    parts = [batches(samples, 5, rank=rank, of=2)[7] for rank in (0, 1)]
    assert_close([torch.cat(tensors) for tensors in zip(*parts, strict=True)], whole)
    assert_close(list(load(batches(samples, 5), range(6, 8), workers=2))[1], whole)
    assert not torch.equal(batches(samples, 5, seed=1)[7][0], whole[0])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(b"not a picture"), "1.png is damaged"),
        (lambda path: cv2.imwrite(path, np.zeros((16, 20, 3), np.uint8)), "differ in size"),
    ],
)
def test_a_bad_picture_is_named_without_a_workers_traceback(tmp_path, spoil, message):
    sample = written(tmp_path, [np.zeros((16, 16, 3), np.uint8)] * 3)
    spoil(tmp_path / "1.png")
    with pytest.raises(UhdnError, match=message) as caught:
        list(load(batches([sample]), range(1), workers=1))
    assert "Traceback" not in str(caught.value)
