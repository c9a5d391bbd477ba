"""The report as a person uses it, in headless Chromium."""

import shutil
import tomllib

import pytest
from click.testing import CliRunner

from tests.made_up import made_up, write_manifest
from uhdn.api import build
from uhdn.cli import main
from uhdn.curate.review import resolve_review
from uhdn.demo.render import pan, write_clip
from uhdn.export import export
from uhdn.integrity import verify
from uhdn.recipe import Review
from uhdn.report.page import write_report
from uhdn.store.dataset import open_dataset

ODD_NAME = "<img src=x onerror=alert(1)>'\"</script></textarea>{{7*7}} é雪 #.MP4"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a dataset's report. Any error, dialog or request for another file fails the test."""
    page, faults = browser.new_page(offline=True), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))

    def visit(root):
        page.goto(write_report(root).as_uri())
        return page

    yield visit
    page.close()
    assert faults == []


def shown(page):
    return page.locator("article:visible").evaluate_all("cards => cards.map(c => c.dataset.id)")


def choose(page, *chips):
    for chip in chips:
        page.locator(".chips label:visible", has_text=chip).click()


def tick(page, card, label):
    page.locator(f"[data-id='{card}']").get_by_label(label, exact=True).click()


def review(page):
    return tomllib.loads(page.input_value("#toml"))["review"]


def test_the_funnel_filters_and_sorts_without_a_cache(visit, tmp_path):
    dataset = made_up(tmp_path, groups=400, pictures=False)
    shots, groups, page = dataset.shots, dataset.groups, visit(tmp_path)
    assert "10 kept of 11" in page.inner_text("#funnel")
    assert "UHD-N\ttrain\tpublished\t23.7" in page.inner_text("#table1")
    assert "C0010.MP4\tunreadable\tNo frame decodes." in page.inner_text("#clips")
    assert page.is_visible("#no-pictures")
    assert shown(page) == list(shots["shot_id"])
    assert page.inner_text("#showing").strip() == "Showing 20 of 20."

    choose(page, "blurry")
    page.select_option("[name=sort]", label="Sharpest first")
    blurry = shots.query("reason == 'blurry'").sort_values("sharpness", ascending=False)
    assert shown(page) == list(blurry["shot_id"])

    page.click("#funnel >> text=low_motion")
    page.select_option("[name=sort]", label="Least flow first")
    still = groups.query("reason == 'low_motion'").sort_values("flow_px")
    assert shown(page) == list(still["group_id"])

    choose(page, "not_sampled")
    total = (groups["reason"] == "not_sampled").sum()
    assert f"Showing 100 of {total}." in page.inner_text("#showing")
    assert "capped" in page.inner_text("#showing")

    choose(page, "Shots")
    page.fill("[name=search]", "c0001.mp4")
    assert shown(page) == list(shots["shot_id"][2:4])
    rival = f"Kept instead: card/CLIP/C0001.MP4, frames 0–{shots['last_frame'][2]}"
    assert rival in page.inner_text("#cards")


def test_ticks_join_the_recipes_entries_and_never_contradict_them(visit, tmp_path):
    plain = made_up(tmp_path / "plain", pictures=False)
    clips, shots = plain.clips["clip_id"], plain.shots["shot_id"]
    group = plain.groups.query("shot_id == @shots[2]")["group_id"].iloc[0]
    settings = {"review.keep": [shots[1], "C0003.MP4"], "review.drop": ["card/CLIP/C0002.MP4"]}
    page = visit(made_up(tmp_path / "reviewed", pictures=False, settings=settings).root)

    def expect(keep, drop):
        assert review(page) == {"keep": keep, "drop": drop}
        resolve_review(Review(**review(page)), plain.clips.assign(path="", online=True))

    expect([shots[1], "C0003.MP4"], ["card/CLIP/C0002.MP4"])
    assert (
        page.locator("[data-list]:checked").evaluate_all("t => new Set(t.map(t => t.value)).size")
        == 2
    )
    tick(page, shots[1], "Drop")
    expect(["C0003.MP4"], ["card/CLIP/C0002.MP4", shots[1]])
    tick(page, shots[1], "Drop")
    tick(page, shots[4], "Keep")
    expect(["C0003.MP4", shots[4]], [])
    tick(page, shots[6], "Drop its clip")
    tick(page, shots[5], "Drop its clip")
    expect([], ["card/CLIP/C0002.MP4", clips[3]])
    tick(page, shots[2], "Drop")
    choose(page, "Groups")
    tick(page, group, "Keep")
    expect([group], ["card/CLIP/C0002.MP4", clips[3]])
    page.click("#review summary")
    page.click("#copy")
    assert page.inner_text("#copy") == "Copied"


def test_names_stay_text(visit, tmp_path):
    root = tmp_path / "<b>bold & {{x}}"
    dataset = made_up(root, pictures=False, settings={"review.keep": [ODD_NAME + "\\\n\x7f"]})
    clips = dataset.clips.assign(source=ODD_NAME + "\n[x]", detail=ODD_NAME)
    write_manifest(root, "clips", clips)
    page = visit(root)
    assert page.inner_text("h1") == root.name
    assert page.locator("h3").first.inner_text() == ODD_NAME + "\\n[x]"
    assert page.inner_text("#clips").count(ODD_NAME) == 2
    assert page.locator("img").count() == 0
    tick(page, dataset.shots["shot_id"][0], "Drop its clip")
    assert review(page) == {"keep": [ODD_NAME + "\\\n\x7f"], "drop": [clips["clip_id"][0]]}
    assert str(tmp_path) not in page.content()


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A real build of two moving clips, a second take of one of them, and a still one."""
    folder = tmp_path_factory.mktemp("built")
    (folder / "card").mkdir()
    a, b, still = (
        list(pan(seed, size=(480, 270), frames=36, px_per_frame=px))
        for seed, px in enumerate([1.0, 1.0, 0.0])
    )
    for name, frames in {"a": a[::2], "a again": a, "b": b, "still": still}.items():
        write_clip(folder / "card" / f"{name}.mp4", frames[:18])
    settings = {"flow.estimator": "dis", "crops.total": 4}
    build([folder / "card"], folder / "dataset", settings=settings, workers=1)
    return folder / "dataset"


def test_a_builds_report_has_pictures_and_its_ticks_change_the_next_build(visit, built, tmp_path):
    root = shutil.copytree(built, tmp_path / "dataset")
    page = visit(root)
    assert str(built.parent) not in page.content()
    card = page.locator("article:visible", has_text="a again.mp4").first
    card.scroll_into_view_if_needed()
    assert "Kept instead: card/a.mp4" in card.inner_text()
    sizes = "images => Promise.all(images.map(i => i.decode().then(() => i.naturalWidth)))"
    page.uncheck("[name=play]")
    card.locator(".aside img[src]").wait_for()
    assert card.locator("img").evaluate_all(sizes) == [320, 160, 320]

    choose(page, "Groups", "low_motion")
    still = shown(page)[0]
    choose(page, "test 1")
    page.check("[name=play]")
    film = page.locator("article:visible .film img[src]").element_handle()
    page.wait_for_function(
        "([image, src]) => image.src != src", arg=[film, film.get_attribute("src")]
    )
    assert page.locator("article:visible .flow img[src]").count() == 1

    choose(page, "low_motion")
    tick(page, still, "Keep")
    recipe = (root / "recipe.toml").read_text(encoding="utf-8").partition("[review]")[0]
    (root / "recipe.toml").write_text(recipe + page.input_value("#toml"), encoding="utf-8")
    build([], root, workers=1)
    assert still in set(open_dataset(root).samples["group_id"])


def test_an_export_of_a_build_verifies_and_has_a_report_without_pictures(built, tmp_path):
    public = export(built, tmp_path / "public")
    assert verify(public) == []
    result = CliRunner().invoke(main, ["report", str(public)])
    assert result.stdout == f"{public / 'report.html'}\n"
    assert "data-frames=" not in (public / "report.html").read_text(encoding="utf-8")
    assert "data-frames=" in (built / "report.html").read_text(encoding="utf-8")
