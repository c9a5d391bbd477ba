import subprocess
import sys

from tests.footage.media import encode, numbered_frames, x264

SCRIPT = """
import ctypes, multiprocessing, sys, time
from pathlib import Path
from uhdn.footage import Clip, container, find_sources, probe, resolve_colour, watchdog
from uhdn.recipe import load_recipe

(source,) = find_sources(Path(sys.argv[1]))
header = probe(source)
clip = Clip(source, header, resolve_colour(source, header, load_recipe().colour))
frames = clip.frames(threads=4)
next(frames)
child = multiprocessing.get_context("fork").Process(target=lambda: print(len(list(clip.frames()))))
child.start()
child.join()

watchdog.arm(1)
next(frames)
time.sleep(1.2)
print("idle", "torch" in sys.modules, flush=True)
container._File.read = lambda *_: ctypes.PyDLL(None).sleep(100)  # Hangs, holding the GIL.
list(clip.frames())
print("survived")
"""


def test_a_worker_reads_after_a_fork_and_ends_only_when_a_call_hangs(tmp_path):
    path = encode(tmp_path / "a.mp4", numbered_frames(20), **x264())
    command = [sys.executable, "-c", SCRIPT, path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert (result.returncode, result.stdout) == (1, "20\nidle False\n")
    assert "Traceback" not in result.stderr
