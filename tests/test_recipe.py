import tomllib
from pathlib import Path

import pytest

from uhdn.errors import UhdnError
from uhdn.recipe import load_recipe, parse_setting
from uhdn.store.recipes import write_recipe

PIPELINES = Path(__file__).parents[1] / "pipelines"


def with_settings(*texts):
    return load_recipe(settings=dict(map(parse_setting, texts)))


def test_the_defaults_are_the_papers():
    recipe = load_recipe()
    assert recipe.model_dump(mode="json") == tomllib.loads((PIPELINES / "paper.toml").read_text())
    assert (recipe.groups.length, recipe.flow.height, recipe.flow.min_px) == (9, 1080, 3)
    assert (recipe.split.test_groups, recipe.crops.size, recipe.crops.total) == (15, 128, 50_400)


def test_preview_differs_only_in_the_flows_height():
    assert load_recipe("preview") == with_settings("flow.height=270")


def test_a_file_saved_on_windows_is_laid_over_the_defaults(tmp_path):
    file = tmp_path / "mine.toml"
    file.write_bytes('\ufeff[crops]\r\nsize = 256\r\n[review]\r\ndrop = ["é.mp4"]\r\n'.encode())
    assert load_recipe(file) == with_settings("crops.size=256", "review.drop=é.mp4")
    assert load_recipe(file, {"crops.size": 64}).crops.size == 64


def test_a_recipe_survives_being_written(tmp_path):
    recipe = with_settings('colour.overrides=[{match="A/*", lut="a.cube"}]', "review.keep=a\\b")
    write_recipe(tmp_path / "out.toml", recipe)
    assert load_recipe(tmp_path / "out.toml") == recipe


def test_a_lut_is_found_from_the_recipe_that_names_it(tmp_path):
    (tmp_path / "r.toml").write_text('[[colour.overrides]]\nmatch = "*"\nlut = "luts/a.cube"')
    assert load_recipe(tmp_path / "r.toml").colour.overrides[0].lut == str(tmp_path / "luts/a.cube")


@pytest.mark.parametrize("text", ["[a.mp4, b c.mp4]", "a.mp4,b c.mp4", '["a.mp4", "b c.mp4"]'])
def test_lists_need_no_quotes(text):
    assert with_settings(f"review.drop={text}").review.drop == ("a.mp4", "b c.mp4")


@pytest.mark.parametrize("name", ["2024", "2024-05-01", "007", "1.10", "true"])
def test_a_folder_whose_name_looks_like_a_value_stays_text(name):
    assert with_settings(f"review.drop={name}").review.drop == (name,)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("flow.minpx=3", r"Did you mean flow\.min_px\?"),
        ("crop.size=64", r"Did you mean crops\.size\?"),
        ("min_px=3", r"flow\.min_px or crops\.min_px"),
        ("flow.min_px=-1", r"flow\.min_px cannot be -1.*greater than or equal to 0"),
        ("flow.min_px=nan", "finite"),
        ("flow.min_px=3,5", "valid number"),
        ("crops.total=true", "crops.total cannot be True"),
        ("crops.total=50.400", "crops.total cannot be 50.4"),
        ("groups.length=8", "odd"),
        ("colour.bit_depth=10", "8 or 16"),
        ("flow.estimator=raft", "'raft-large' or 'dis'"),
        ('colour.overrides=[{transfer="pq"}]', "colour.overrides.*needs `match`"),
        ('colour.overrides=[{match="a", tranfser="pq"}]', "has no key `tranfser`"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_mistakes_name_the_key_and_the_way_out(setting, message):
    with pytest.raises(UhdnError, match=message):
        with_settings(setting)


def test_an_unknown_recipe_lists_the_bundled_ones():
    with pytest.raises(UhdnError, match="paper, preview"):
        load_recipe("prevew")
