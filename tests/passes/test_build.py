"""What a build makes of footage."""

import shutil

import av
import cv2
import numpy as np
import pytest

import uhdn
from tests.building import assert_same, build, moving, reasons, write_card
from uhdn.demo.render import write_clip
from uhdn.errors import UhdnError
from uhdn.measure.spectrum import hf_ratio
from uhdn.store.files import encode_png, read_image
from uhdn.training.samples import find_samples


def write_frames(folder, frames, skip=()):
    folder.mkdir(parents=True)
    for number, frame in enumerate(frames):
        if number not in skip:
            (folder / f"{number}.png").write_bytes(encode_png(frame))
    return folder


def pictures(dataset):
    """Each sample, joined to its group's first frame, with its pictures."""
    first = dataset.groups.set_index("group_id")["first_frame"]
    for sample in dataset.samples.join(first, on="group_id").itertuples():
        yield sample, [read_image(path) for path in dataset.frame_paths(sample.path)]


def inside(sample):
    return np.s_[sample.y : sample.y + sample.height, sample.x : sample.x + sample.width]


def test_training_knows_a_crops_clip_without_the_manifests(unbroken):
    bare, listed = find_samples(unbroken / "train"), find_samples(unbroken)
    assert {s.name: s.clip for s in bare} == {s.name: s.clip for s in listed}


def test_the_manifests_tell_the_truth(unbroken):
    dataset = uhdn.open_dataset(unbroken)
    assert list(dataset.clips["source"]) == [f"card/C000{n}.MP4" for n in (1, 2, 3)]
    facts = dataset.clips[["width", "height", "frame_count", "capture_fps", "transfer"]]
    assert facts.drop_duplicates().to_numpy().tolist() == [[256, 144, 18, 120, "sdr"]]
    truth = dict(zip(dataset.clips["clip_id"], (12, 16, 20), strict=True))
    for table in (dataset.groups, dataset.samples):
        assert list(table["flow_px"]) == pytest.approx(list(table["clip_id"].map(truth)), rel=0.05)
    assert list(dataset.groups["span_ms"]) == pytest.approx([1000 / 15] * 6)
    assert dataset.samples["split"].value_counts().to_dict() == {"train": 12, "test": 1}
    assert dataset.samples.groupby("clip_id")["split"].nunique().max() == 1
    assert uhdn.verify(dataset) == []


@pytest.mark.parametrize(("length", "step"), [(9, 1), (5, 3)])
def test_samples_hold_the_sources_own_pixels_from_the_right_frames(tmp_path, length, step):
    shoot = {"shoot/a": moving(1, frames=30), "shoot/b": moving(2, frames=30)}
    for name, frames in shoot.items():
        write_frames(tmp_path / name, frames)
    settings = {"groups.length": length, "groups.step": step}
    dataset = build(tmp_path / "shoot", tmp_path / "out", settings)
    source = dataset.clips.set_index("clip_id")["source"]
    assert set(dataset.samples["split"]) == {"train", "test"}
    for sample, frames in pictures(dataset):
        truth = shoot[source[sample.clip_id]][sample.first_frame :: step][:length]
        assert np.array_equal(frames, [frame[inside(sample)] for frame in truth])
        assert sample.hf_ratio == hf_ratio(frames[length // 2])
        assert frames[0].shape == ((64, 64, 3) if sample.split == "train" else (144, 256, 3))


def test_frames_deep_in_a_video_are_the_right_ones(tmp_path):
    options = {"crf": "10", "g": "25", "bf": "3"}
    clip = write_clip(tmp_path / "long.mp4", moving(1, frames=520), options=options)
    with av.open(clip) as video:
        truth = [(frame.to_ndarray()[:144] - 16.0) * 255 / 219 for frame in video.decode()]
    dataset = build(clip, tmp_path / "out", {"groups.per_shot": 20, "crops.total": 20})
    assert dataset.clips["frame_count"].item() == 520
    assert dataset.groups.query("kept")["first_frame"].max() > 380
    for sample, frames in pictures(dataset):
        for offset, frame in enumerate(frames):
            luma = frame @ [0.2126, 0.7152, 0.0722]
            assert abs(luma - truth[sample.first_frame + offset][inside(sample)]).mean() < 1


def test_each_kind_of_bad_clip_gets_its_reason_and_the_rest_build(card, tmp_path):
    write_clip(card / "cut.mp4", moving(4, frames=13) + moving(5, frames=14))
    write_clip(card / "blurred.mp4", [cv2.GaussianBlur(f, (0, 0), 4) for f in moving(6)])
    write_clip(card / "still.mp4", moving(7, px=0))
    write_clip(card / "short.mp4", moving(8, frames=8))
    write_clip(card / "retake.mp4", [frame // 4 * 3 for frame in moving(1, px=12)])
    shutil.copy(card / "C0002.MP4", card / "C0002 copy.MP4")
    (card / "broken.mp4").write_bytes(b"not a video")
    (card / "empty.mov").touch()
    dataset = build(card, tmp_path / "out")
    dropped = dataset.clips.query("not kept")
    assert dict(zip(dropped["source"], dropped["reason"], strict=True)) == {
        "card/C0002 copy.MP4": "duplicate",
        "card/broken.mp4": "unreadable",
        "card/empty.mov": "unreadable",
        "card/short.mp4": "too_short",
    }
    assert dataset.clips["clip_id"].is_unique
    assert str(tmp_path) not in dataset.clips.to_csv()
    assert reasons(dataset, "shots")["card/blurred.mp4"] == {"blurry"}
    takes = (
        reasons(dataset, "shots")["card/retake.mp4"] | reasons(dataset, "shots")["card/C0001.MP4"]
    )
    assert takes == {"kept", "similar_background"}
    assert reasons(dataset, "groups")["card/still.mp4"] == {"low_motion"}
    cut = dataset.clips.query("source == 'card/cut.mp4'")["clip_id"].item()
    for table, spans in (("shots", [[0, 12], [13, 26]]), ("groups", [[0, 8], [13, 21]])):
        rows = getattr(dataset, table).query("clip_id == @cut")
        assert rows[["first_frame", "last_frame"]].to_numpy().tolist() == spans, cut


def test_no_group_spans_a_missing_number(tmp_path):
    dataset = build(write_frames(tmp_path / "s", moving(1, frames=30), skip=[13]), tmp_path / "out")
    assert list(dataset.groups["reason"].fillna("")) == ["", "irregular_timing", ""]


def test_black_bars_are_in_no_sample_and_no_measurement(tmp_path):
    for seed in (1, 2):
        boxed = [np.pad(frame, [(40, 40), (0, 0), (0, 0)]) for frame in moving(seed)]
        write_clip(tmp_path / f"shoot/{seed}.mp4", boxed)
    dataset = build(tmp_path / "shoot", tmp_path / "out")
    assert list(dataset.groups["flow_px"]) == pytest.approx([16] * 4, rel=0.03)
    for sample, _ in pictures(dataset):
        assert 40 <= sample.y <= sample.y + sample.height <= 184
        assert sample.height >= (136 if sample.split == "test" else 64)


def test_sixteen_bits_keep_what_eight_lose(tmp_path):
    clip = write_clip(tmp_path / "hlg.mov", moving(1), hlg=True)
    shallow = [frames for _, frames in pictures(build(clip, tmp_path / "out"))]
    dataset = build([], tmp_path / "out", {"colour.bit_depth": 16})
    deep = np.array([frames for _, frames in pictures(dataset)])
    assert deep.dtype == np.uint16
    assert len(np.unique(deep)) > 1000
    assert abs(deep / 257 - shallow).max() <= 1
    assert uhdn.verify(dataset) == []


def test_cards_with_the_same_file_names_work_together_in_any_order(card, tmp_path):
    other = write_card(tmp_path / "другая carté", seeds=[4, 5])
    assert build([card, other], tmp_path / "a").clips["kept"].sum() == 5
    build([other, card / "C0002.MP4", card, card], tmp_path / "b")
    assert_same(tmp_path / "a", tmp_path / "b")


def test_a_dataset_inside_its_source_is_not_footage(card):
    before = {path: path.read_bytes() for path in card.iterdir()}
    for _ in range(2):
        assert len(build(card, card / "dataset").clips) == 3
    assert {path: path.read_bytes() for path in card.iterdir() if path.is_file()} == before


def test_what_is_published_holds_no_absolute_path(card, tmp_path):
    cube = "LUT_3D_SIZE 2\n" + "".join(f"{i & 1} {i >> 1 & 1} {i >> 2}\n" for i in range(8))
    (tmp_path / "look.cube").write_text(cube)
    settings = {"colour.lut": str(tmp_path / "look.cube"), "review.drop": str(card / "C0001.MP4")}
    dataset = build(card, tmp_path / "out", settings)
    assert reasons(dataset)["card/C0001.MP4"] == {"excluded"}
    for path in (dataset.root / "manifests/dataset.json", dataset.root / "report.html"):
        assert str(tmp_path) not in path.read_text()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"flow.min_px": 99}, r"no group moves 99 px.*most is 20\.\d px, in card/C0003.MP4"),
        ({"blur.min_sharpness": 50}, "Lower blur.min_sharpness"),
        ({"groups.step": 3}, "too_short.*18 frames of the 25.*\n.*groups.step"),
        ({"crops.size": 200}, "Lower crops.size"),
        ({"crops.min_px": 99}, "Lower crops.min_px"),
        ({"review.drop": "card"}, "review.drop leaves no clip"),
    ],
)
def test_a_build_that_keeps_nothing_says_why_and_commits_nothing(card, tmp_path, settings, message):
    with pytest.raises(UhdnError, match=message):
        build(card, tmp_path / "out", settings)
    assert {path.name for path in (tmp_path / "out").iterdir()} == {".uhdn", "cache"}


def test_raft_measures_a_rendered_pan_in_source_pixels(tmp_path, raft_weights):
    clip = write_clip(tmp_path / "pan.mp4", moving(1, px=40, frames=9, size=(1024, 576)))
    settings = {"flow.estimator": "raft-large", "flow.height": 216}
    dataset = build(clip, tmp_path / "out", settings, flow_weights=raft_weights)
    assert dataset.groups["flow_px"].item() == pytest.approx(40, rel=0.03)
    assert len(dataset.info.weights_sha256) == 64


def test_the_awkward_real_files_get_their_stated_results(data, tmp_path):
    settings = {"flow.height": 120, "flow.min_px": 0, "crops.min_px": 0, "groups.per_shot": 1}
    clips = build(data / "awkward", tmp_path, settings).clips
    clips = clips.set_index(clips["source"].str.removeprefix("awkward/"))
    assert clips.loc["box.mp4", "frame_count"] == 455
    assert list(clips.loc["sample_sef_slow_motion.mp4", ["frame_count", "capture_fps"]]) == [
        63,
        240,
    ]
    assert clips["reason"].dropna().to_dict() == {
        "sample_android_slow_motion.mp4": "too_short",
        "sony-a7-xavc.MP4": "unreadable",
        "video_dovi_3840x2160_30fps_dav1_10.mp4": "unreadable",
    }
