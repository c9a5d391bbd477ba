"""What a later command costs, remembers and leaves alone."""

import json
import os
import shutil
from concurrent.futures import BrokenExecutor
from unittest import mock

import pytest

import uhdn
from tests.building import (
    InProcess,
    assert_same,
    build,
    command,
    files,
    moving,
    reasons,
    write_card,
)
from uhdn.demo.render import write_clip
from uhdn.errors import UhdnError
from uhdn.footage import probe
from uhdn.store.folder import claim


@pytest.fixture
def out(card, tmp_path):
    return build(card, tmp_path / "out").root


def work(sources, out, settings=None, **options):
    """How many spans were scanned, groups measured and groups written."""
    executor = InProcess()
    build(sources, out, settings, on=executor, **options)
    return executor.pixel_work()


def sides(out):
    return uhdn.open_dataset(out).samples.groupby("clip_id")["split"].first().to_dict()


def test_the_same_command_does_nothing(card, out, unbroken):
    assert work(card, out) == [0, 0, 0]
    assert_same(out, unbroken)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"crops.total": 4}, [0, 0, 0]),
        ({"crops.size": 32}, [0, 0, 4]),
        ({"blur.min_sharpness": 0.01, "similar.keep": 2, "shots.threshold": 1.1}, [0, 0, 0]),
        ({"flow.height": 500}, [0, 0, 0]),
    ],
)
def test_a_new_setting_costs_only_what_it_changes(card, out, tmp_path, settings, expected):
    assert work([], out, settings) == expected
    assert_same(out, build(card, tmp_path / "fresh", settings).root)


def test_a_header_is_read_again_only_if_its_file_or_its_sidecar_has_changed(card, out):
    def probed():
        with mock.patch("uhdn.passes.tasks.probe", wraps=probe) as spy:
            rates = set(build(card, out).clips["capture_fps"])
        return [call.args[0].path.name for call in spy.call_args_list], rates

    assert probed() == ([], {120})
    os.utime(card / "C0001.MP4", ns=(0, 0))
    (card / "C0002M01.XML").write_text('<Meta><VideoFrame captureFps="240.00p"/></Meta>')
    assert probed() == (["C0001.MP4", "C0002.MP4"], {120, 240})


def test_a_larger_quota_measures_only_the_new_groups(card, tmp_path):
    assert work(card, tmp_path / "out", {"groups.per_shot": 1})[:2] == [3, 3]
    assert work([], tmp_path / "out", {"groups.per_shot": 2})[:2] == [0, 3]


def test_the_recipe_is_remembered_may_be_edited_and_gives_way_to_a_named_one(out):
    recipe = out / "recipe.toml"
    recipe.write_text("# mine\n" + recipe.read_text().replace("total = 12", "total = 5"))
    assert len(build([], out).samples) == 6
    assert recipe.read_text().startswith("# mine")
    assert build([], out, {"flow.estimator": "dis"}, recipe="paper").recipe.crops.size == 128


def test_a_stage_command_is_only_a_trial(out, unbroken):
    result = command("flow", "-o", out, "--set", "flow.min_px=14", "--format", "json")
    assert [row["reason"] for row in json.loads(result.stdout)].count("low_motion") == 2
    build([], out)
    assert_same(out, unbroken)


def test_renaming_is_free(card, out):
    moved = card.rename(card.with_name("archive"))
    assert work(moved, out) == [0, 0, 0]
    assert set(reasons(uhdn.open_dataset(out))) == {f"archive/C000{n}.MP4" for n in (1, 2, 3)}


def test_a_new_card_at_the_same_mount_point_costs_only_itself(card, out):
    before = sides(out)
    shutil.rmtree(card)
    assert work(write_card(card, seeds=[4, 5]), out) == [2, 4, 4]
    assert len(sides(out)) == 5
    assert sides(out).items() >= before.items()
    assert uhdn.verify(out) == []
    with pytest.raises(UhdnError, match="more than one thing"):
        build([], out, {"review.drop": "card/C0001.MP4"})


def test_an_offline_card_stops_only_a_build_that_needs_its_pixels(card, out, unbroken):
    shutil.rmtree(card)
    build(card, out)
    assert_same(out, unbroken)
    for settings in ({"crops.size": 32}, {"groups.length": 5}, {"colour.transfer": "hlg"}):
        with pytest.raises(UhdnError, match=r"offline: .*card/C000\d\.MP4"):
            build([], out, settings)
        assert_same(out, unbroken)


def test_cards_can_take_turns_in_one_reader(card, out, tmp_path):
    first = card.rename(tmp_path / "first")
    build(write_card(card, seeds=[4, 5]), out)
    before = files(out)
    with pytest.raises(UhdnError, match="offline"):
        build([], out, {"crops.size": 32})
    assert files(out) == before
    shutil.rmtree(card)
    first.rename(card)
    assert build([], out, {"crops.size": 32}).samples["clip_id"].nunique() == 5
    assert uhdn.verify(out) == []


def test_a_backup_stands_in_for_its_card_and_changes_nothing_else(card, tmp_path):
    backup = shutil.copytree(card, tmp_path / "bak")
    settings = {"review.drop": "bak", "colour.overrides": [{"match": "card/*", "transfer": "hlg"}]}
    before = build([card, backup], tmp_path / "out", settings)
    assert list(before.clips["reason"].fillna("")) == ["excluded"] * 3 + [""] * 3
    shutil.rmtree(card)
    after = build([], tmp_path / "out", {"crops.size": 32})
    assert after.clips.equals(before.clips)


def test_the_copy_that_an_override_names_is_the_one_that_is_read(card, tmp_path):
    overrides = {"colour.overrides": [{"match": "card/*", "transfer": "hlg"}]}
    dataset = build([card, shutil.copytree(card, tmp_path / "b")], tmp_path / "out", overrides)
    assert set(dataset.clips.query("kept")["transfer"]) == {"hlg"}


def test_a_rename_changes_no_clips_colour(card, tmp_path):
    overrides = [{"match": "C000*", "transfer": "hlg"}]
    before = files(build(card, tmp_path / "out", {"colour.overrides": overrides}).root)
    (card / "C0001.MP4").rename(card / "beach.MP4")
    assert files(build(card, tmp_path / "out").root) == before


def test_a_stored_verdict_stays_with_its_clip(card, out):
    [dropped] = build([], out, {"review.drop": "C0002.MP4"}).clips.query("not kept")["clip_id"]
    (card / "C0002.MP4").rename(card / "renamed.MP4")
    assert list(build(card, out).clips.query("not kept")["clip_id"]) == [dropped]
    shutil.rmtree(card)
    clips = build(write_card(card, seeds=[4, 5]), out).clips
    assert list(clips.query("not kept")["clip_id"]) == [dropped]


def test_a_half_copied_file_gives_way_to_the_whole_one_on_the_same_side(card, tmp_path):
    clip = write_clip(card / "long.mkv", moving(9, frames=90), options={"crf": "14", "g": "10"})
    whole = clip.read_bytes()
    clip.write_bytes(whole[: len(whole) // 2])
    half = build(card, tmp_path / "out").clips.query("source == 'card/long.mkv'").iloc[0]
    side = sides(tmp_path / "out")[half["clip_id"]]
    clip.write_bytes(whole)
    build(card, tmp_path / "out")
    clips = build([], tmp_path / "out", {"crops.size": 32, "split.test_groups": 5}).clips
    now = clips.query("source == 'card/long.mkv' and kept").iloc[0]
    assert half["frame_count"] < now["frame_count"] == 90
    assert sides(tmp_path / "out")[now["clip_id"]] == side
    assert half["clip_id"] not in sides(tmp_path / "out")


def test_junk_that_was_deleted_is_forgotten(card, out, unbroken):
    (card / "junk.mp4").write_text("junk")
    assert len(build(card, out).clips) == 4
    (card / "junk.mp4").unlink()
    build([], out)
    assert_same(out, unbroken)


def test_lost_sides_are_never_drawn_again_in_silence(out):
    (out / "manifests/dataset.json").unlink()
    with pytest.raises(UhdnError, match=r"dataset\.json is missing"):
        build([], out)


def test_a_card_that_was_only_listed_holds_nothing_up(out, tmp_path, unbroken):
    command("ingest", write_card(tmp_path / "borrowed", seeds=[4]), "-o", out)
    shutil.rmtree(tmp_path / "borrowed")
    build([], out)
    assert_same(out, unbroken)


def test_a_dataset_can_be_moved_and_its_cache_deleted(out, tmp_path, unbroken):
    moved = out.rename(tmp_path / "moved")
    shutil.rmtree(moved / "cache")
    assert work([], moved) == [3, 6, 0]
    assert_same(moved, unbroken)


def test_a_dataset_that_forgot_its_sources_loses_none(out, tmp_path, unbroken):
    shutil.rmtree(out / ".uhdn")
    with pytest.raises(UhdnError, match="no record of where"):
        build(write_card(tmp_path / "new", seeds=[4]), out)
    assert_same(out, unbroken)


def test_only_resplit_changes_sides(out):
    before = sides(out)
    build([], out, {"seed": 5})
    assert sides(out) == before
    redrawn = (build([], out, {"seed": seed}, resplit=True) for seed in range(9))
    assert any(sides(dataset.root) != before for dataset in redrawn)
    assert uhdn.verify(out) == []


def test_dropped_samples_go_and_the_users_files_stay(out, unbroken):
    dataset = uhdn.open_dataset(out)
    sample = dataset.samples.query("split == 'train'").iloc[0]
    theirs = ["notes.txt", "manifests/mine.csv", "train/mine/frame1.png", f"{sample.path}/flow.npy"]
    (out / "train/mine").mkdir()
    for path in theirs:
        (out / path).write_text("mine")
    build([], out, {"review.drop": sample["clip_id"]})
    assert [path.name for path in out.glob(f"train/{sample['clip_id']}*/*")] == ["flow.npy"]
    for path in theirs:
        assert (out / path).read_text() == "mine"
    build([], out, {"review.drop": []})
    assert files(out).items() >= files(unbroken).items()


def test_verify_finds_damage_and_a_build_mends_it(out, unbroken):
    changed, missing = uhdn.open_dataset(out).samples["path"][:2]
    (out / changed / "frame2.png").write_bytes((out / changed / "frame3.png").read_bytes())
    (out / missing / "frame9.png").unlink()
    result = command("verify", out)
    assert result.exit_code == 1
    assert f"{changed} has changed" in result.stdout
    assert f"{missing}/frame9.png cannot be read" in result.stdout
    shutil.rmtree(out / changed)
    build([], out)
    assert_same(out, unbroken)
    assert command("verify", out).exit_code == 0


def test_verify_finds_a_leak(out):
    samples = uhdn.open_dataset(out).samples
    samples.loc[samples.index[-1], "split"] = "test"
    samples.to_parquet(out / "manifests/samples.parquet")
    assert any(fault.startswith("card/C000") and "leaks" in fault for fault in uhdn.verify(out))


def crashing(kind, name):
    def sabotage(doing, task):
        if doing == kind and task.clip.source.name.endswith(name):
            raise BrokenExecutor

    return InProcess(sabotage)


@pytest.mark.parametrize("kind", ["ClipTask.spans", "ScanSpan.run", "read_ends", "write_groups"])
def test_a_crash_in_any_pass_costs_only_its_clip_and_is_not_cached(card, tmp_path, kind):
    dataset = build(card, tmp_path / "out", on=crashing(kind, "C0002.MP4"))
    assert list(dataset.clips["reason"].fillna("")) == ["", "unreadable", ""]
    assert len(files(dataset.root)) == 9 * len(dataset.samples) == 9 * 13
    assert build([], tmp_path / "out").clips["kept"].all()


def test_a_build_in_which_a_good_clip_fails_commits_nothing(out, unbroken):
    with pytest.raises(UhdnError, match="was good, and is now unreadable"):
        build([], out, {"groups.length": 5}, on=crashing("read_ends", "C0002.MP4"))
    assert_same(out, unbroken)


def test_a_card_pulled_in_mid_build_stops_it(card, tmp_path):
    def pull(doing, task):
        if doing == "read_ends":
            shutil.rmtree(card, ignore_errors=True)

    with pytest.raises(UhdnError, match="offline"):
        build(card, tmp_path / "out", on=InProcess(pull))


def test_a_second_build_in_the_same_folder_is_refused(out):
    with claim(out), pytest.raises(UhdnError, match="already running"):
        build([], out)


def test_someone_elses_folder_is_refused_untouched(card):
    with pytest.raises(UhdnError, match="not a uhdn dataset"):
        build(card, card)
    assert len(list(card.iterdir())) == 3


def test_a_newer_format_is_refused_by_name(out):
    (out / "manifests/dataset.json").write_text('{"format_version": 99}')
    (out / "recipe.toml").write_text("key_of_the_future = 1")
    for use in (uhdn.open_dataset, uhdn.verify, uhdn.stats, lambda root: build([], root)):
        with pytest.raises(UhdnError, match="format version 99"):
            use(out)
