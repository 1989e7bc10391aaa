"""`sbdkit review` on a feature film, timed in a browser from each action to the picture."""

import shutil
import statistics
import subprocess
import tempfile
import time
from fractions import Fraction
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from sbdkit.bench.suite import Bench, Row, Section
from sbdkit.bench.timing import Timing, sbdkit_command
from sbdkit.bench.videos import Clip, describe, encoded, looped
from sbdkit.core.media import Timeline
from sbdkit.core.results import Detection
from sbdkit.core.transitions import Kind, Transition
from sbdkit.datasets import write_run
from sbdkit.video import VideoReader

ORDER = 47
TITLE = "Review"
_STEPS, _JUMPS = 60, 20
_STEP_PAUSE_MS, _JUMP_PAUSE_MS = 150, 1000

# From a key or a press until both large pictures hold the frames that their captions name.
_STOPWATCH = """
const isShown = (side) =>
  document.getElementById(side).dataset.frame === document.getElementById(`${side}-frame`).textContent;
window.isReady = () => ["left", "right"].every(isShown);
for (const type of ["keydown", "pointerdown"]) {
  addEventListener(type, ({ timeStamp }) => {
    window.taken = new Promise((resolve) => {
      const look = () => (isReady() ? resolve((performance.now() - timeStamp) / 1000) : setTimeout(look));
      setTimeout(look);
    });
  }, true);
}
"""


def run(bench: Bench) -> Section:
    if not (browser := shutil.which("chromium")) or not find_spec("playwright"):
        return Section(TITLE, "This needs Chromium and playwright, so it was left out.", [])
    piece = bench.largest_video()
    if not bench.quick and describe(piece)[1:3] != ("H.264", 1080):
        piece = encoded(piece, "H.264", 1080, 15, bench.inputs)
    clip, shots = looped(piece, 20 if bench.quick else 7200, bench.inputs), 10 if bench.quick else 3000
    saved = clip.path.with_name(f"{clip.path.stem}-run.parquet")
    write_run(_made_up(clip, shots), saved)
    method = (
        f"`sbdkit review RUN` on one piece of video looped by stream copy, with a made-up run of {shots:,} "
        "shots and as many weaker candidates, in headless Chromium at 1280×720. Each time ends when both "
        "large pictures are drawn. Opening counts from the command's start, with no review folder yet. Steps "
        f"come {_STEP_PAUSE_MS} ms apart, on and then back; jumps are random clicks on the timeline. "
        "The first jump comes at once, and so waits for the index of keyframes."
    )
    if bench.prepare_only:
        return Section(TITLE, method, [])
    times = _times(browser, saved, 2 if bench.quick else _STEPS, 1 if bench.quick else _JUMPS)
    rows = [
        Row(f"{clip.label}, {name}{label}", "sbdkit", Timing(summary(each)), len(each))
        for name, each in times.items()
        for label, summary in (("", statistics.median), (", slowest", max))[: min(2, len(each))]
    ]
    return Section(TITLE, method, rows)


def _made_up(clip: Clip, shots: int) -> Detection:
    rng = np.random.default_rng(0)
    places = np.linspace(0, clip.frames, 2 * shots + 1).astype(int)[1:-1].tolist()
    rows = tuple(
        Transition(Kind.SHARP, frame - 1, frame, float(rng.uniform(0.02, 0.49) + at % 2 / 2))
        for at, frame in enumerate(places)
    )
    with VideoReader(clip.path) as reader:
        rate, size = Fraction(reader.rate), reader.display_size
    scores = rng.uniform(0, 0.02, clip.frames).astype(np.float32)
    scores[[row.pre_frame for row in rows]] = [row.score for row in rows]
    timeline = Timeline(np.arange(clip.frames + 1), 1 / rate)
    facts: dict[str, Any] = {"rate": rate, "display_size": size, "frame_scores": scores, "threshold": 0.5}
    return Detection("film", rows, path=clip.path, timeline=timeline, **facts)


def _times(browser: str, saved: Path, steps: int, jumps: int) -> dict[str, list[float]]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, tempfile.TemporaryDirectory(prefix="sbdkit-bench-") as folder:
        chromium = playwright.chromium.launch(executable_path=browser, args=["--disable-quic"])
        page = chromium.new_page(viewport={"width": 1280, "height": 720})
        page.add_init_script(_STOPWATCH)
        command = sbdkit_command("review", saved, "--workspace", folder, "--by", "bench").arguments

        def taken(pause_ms: int) -> float:
            seconds = page.evaluate("taken")
            page.wait_for_timeout(pause_ms)
            return float(seconds)

        def press(key: str, pause_ms: int) -> float:
            page.keyboard.press(key)
            return taken(pause_ms)

        def jump(share: float) -> float:
            page.mouse.click(20 + 1240 * share, top + 8)
            return taken(_JUMP_PAUSE_MS)

        start = time.perf_counter()
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
        ) as server:
            try:
                assert server.stdout
                page.goto(server.stdout.readline())
                page.locator("#right[data-frame]").wait_for(state="attached")
                times = {"open": [time.perf_counter() - start], "first jump, to the end": [press("End", 0)]}
                press("0", 0)
                top = page.evaluate("document.getElementById('timeline').getBoundingClientRect().top")
                times["jump"] = [jump(share) for share in np.random.default_rng(0).random(jumps).tolist()]
                keys = ["ArrowRight"] * steps + ["ArrowLeft"] * 3 * steps
                times["step"] = [press(key, _STEP_PAUSE_MS) for key in keys]
            finally:
                server.terminate()
                chromium.close()
    return times
