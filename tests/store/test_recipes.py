import pytest
from hypothesis import given
from hypothesis import strategies as st

from uhdn.recipe import load_recipe
from uhdn.store.recipes import write_recipe

LAYOUTS = {
    "tables": """# Note 1
[flow]
min_px = 5  # Note 2

[[colour.overrides]]
match = "drone/*"
transfer = "dlog"

[review]
drop = [
    "a.mp4",
    "b.mp4",  # Note 3
]
""",
    "dotted": """# Note 1
colour.bit_depth = 16
flow.min_px = 5  # Note 2
review.drop = ["a.mp4", "b.mp4"]  # Note 3
flow.height = 720
""",
    "inline": """# Note 1
flow = { min_px = 5 }  # Note 2
colour = { bit_depth = 16 }
review = { drop = "b.mp4" }  # Note 3""",
}
LAYOUTS["windows"] = "\ufeff" + LAYOUTS["tables"].replace("\n", "\r\n")
names = st.lists(st.sampled_from(["a.mp4", "c.mp4", 'é "\\.mp4']), unique=True)
overrides = st.lists(st.fixed_dictionaries({"match": st.just("A/*"), "transfer": st.just("hlg")}))


@pytest.mark.parametrize("layout", LAYOUTS)
@given(names, overrides, st.integers(0, 9))
def test_a_changed_recipe_keeps_its_comments(tmp_path_factory, layout, more, overrides, min_px):
    path = tmp_path_factory.mktemp("dataset") / "recipe.toml"
    path.write_bytes(LAYOUTS[layout].encode())
    changes = {"review.drop": ["b.mp4", *more], "colour.overrides": overrides}
    recipe = load_recipe(path, changes | {"flow.min_px": min_px, "crops.size": 64})
    write_recipe(path, recipe)
    assert load_recipe(path) == recipe
    assert [n for n in (1, 2, 3) if f"# Note {n}" in path.read_text()] == [1, 2, 3]


@pytest.mark.parametrize("old", [b"[flow", b"flow = 3", b"flow = 'a'", b"[flwo]\na = 1", b"\xff"])
def test_a_broken_file_is_replaced(tmp_path, old):
    (path := tmp_path / "recipe.toml").write_bytes(old)
    write_recipe(path, load_recipe("preview"))
    assert load_recipe(path) == load_recipe("preview")
