"""How well the scan finds cuts, transitions and faulty frames, beside stock PySceneDetect.

python -m benchmarks.shots               on films spliced from the held-out half of the real scenes
python -m benchmarks.shots --half tune   on the half that the thresholds were tuned on
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
import scenedetect

from benchmarks.scan import open_clip, scan_clip
from benchmarks.splices import CUTS, FAULTS, HALVES, TRANSITIONS, Editor, Film
from uhdn.curate.cadence import group_faults
from uhdn.curate.shots import split_shots
from uhdn.demo.render import write_clip

SPAN = 8
STOCK = {
    "content": scenedetect.ContentDetector,
    "adaptive": scenedetect.AdaptiveDetector,
    # By default no shot is shorter than 15 frames, and many of these are.
    "adaptive, any length": lambda: scenedetect.AdaptiveDetector(min_scene_len=0),
}


def stretches(path: Path, frames: pd.DataFrame) -> dict[str, list[tuple[int, int, bool]]]:
    """What each detector makes of a film, in the form of `split_shots`."""
    found = {"uhdn": split_shots(frames, threshold=1)}
    for name, detector in STOCK.items():
        scenes = scenedetect.detect(str(path), detector(), start_in_scene=True)
        found[name] = [(first.frame_num, end.frame_num - 1, False) for first, end in scenes]
    return found


def score_cuts(film: Film, shots: list[tuple[int, int, bool]]) -> Counter:
    """Only the exact frame is right, and the edge of a false transition is a false cut."""
    true, found = set(film.cuts), {first for first, _, _ in shots[1:]}
    return Counter(hit=len(true & found), missed=len(true - found), false=len(found - true))


def score_groups(film: Film, kept: np.ndarray, bad: np.ndarray) -> Counter:
    """Of every nine frames in a row that lie between true cuts: which are kept, and which bad."""
    whole = np.array([not set(film.cuts) & {*range(a + 1, a + SPAN + 1)} for a in range(len(kept))])
    good, bad = whole & ~bad, whole & bad
    return Counter(
        bad=bad.sum(), bad_kept=(bad & kept).sum(), good=good.sum(), good_kept=(good & kept).sum()
    )


def score(kind: str, film: Film, path: Path) -> Iterator[tuple[str, Counter]]:
    frames = scan_clip(open_clip(path))
    firsts = np.arange(len(frames) - SPAN)
    groups = firsts[:, None] + np.arange(SPAN + 1)
    if kind in FAULTS:
        kept = pd.isna(group_faults(frames, firsts, SPAN))
        yield "uhdn", score_groups(film, kept, np.isin(groups[:, 1:], film.faults).any(axis=1))
        return
    for name, shots in stretches(path, frames).items():
        if kind in CUTS:
            yield name, score_cuts(film, shots)
        else:
            usable = [
                a for first, last, fades in shots if not fades for a in range(first, last - 7)
            ]
            bad = np.isin(groups, film.blended).any(axis=1)
            yield name, score_groups(film, np.isin(firsts, usable), bad)


def as_filmed(path: Path) -> dict:
    """What is found in a real clip, and what becomes of the groups that a build would list."""
    frames = scan_clip(open_clip(path))
    shots = split_shots(frames, threshold=1)
    firsts = [a for first, last, fades in shots if not fades for a in range(first, last - 7, 9)]
    lost = Counter(map(str, filter(None, group_faults(frames, np.array(firsts), SPAN))))
    starts = [first for first, _, _ in shots[1:]]
    return {"clip": path.name, "starts": starts, "groups": len(firsts), "lost": dict(lost)}


def f1(counts: pd.DataFrame) -> pd.Series:
    return 2 * counts["hit"] / (2 * counts["hit"] + counts["missed"] + counts["false"])


@click.command(help=__doc__)
@click.option("--data", envvar="UHDN_TEST_DATA", required=True, type=click.Path(path_type=Path))
@click.option("--half", type=click.Choice(list(HALVES)), default="report")
@click.option("--rounds", default=2, help="Films of each kind at each rate.")
def main(data: Path, half: str, rounds: int) -> None:
    rows = []
    with TemporaryDirectory() as folder:
        for number, (kind, make) in enumerate((CUTS | TRANSITIONS | FAULTS).items()):
            for fps, turn in ((fps, turn) for fps in (24, 120) for turn in range(rounds)):
                film = make(Editor(data, half, fps, seed=1000 + number + 100 * turn))
                path = Path(folder) / "film.mp4"
                write_clip(path, film.frames, fps=fps, options={"crf": "20"})
                for detector, counts in score(kind, film, path):
                    rows.append({"kind": kind, "fps": fps, "detector": detector, **counts})
    table = pd.DataFrame(rows).set_index(["kind", "fps", "detector"])
    table = table.groupby(level=[0, 1, 2], sort=False).sum().astype(int)
    cuts = table.loc[list(CUTS), ["hit", "missed", "false"]]
    totals = cuts.groupby(["fps", "detector"], sort=False).sum()
    print(
        "F1 of hard cuts", f1(cuts).unstack([1, 2]).loc[list(CUTS)].round(3).to_string(), sep="\n"
    )
    print("\nAll cuts", totals.assign(f1=f1(totals).round(3)).to_string(), sep="\n")
    groups = table.loc[[*TRANSITIONS, *FAULTS], ["bad", "bad_kept", "good", "good_kept"]]
    print("\nGroups", groups.to_string(), sep="\n")
    real = pd.DataFrame(map(as_filmed, [*sorted(data.glob("footage/*")), data / "awkward/box.mp4"]))
    print("\nThe real clips as filmed", real.to_string(index=False), sep="\n")


if __name__ == "__main__":
    main()
