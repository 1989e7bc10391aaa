"""What the shipped weights must get right: one case for each family of errors, and the two dev sets."""

import cv2
import numpy as np
import pytest

import sbdkit
from sbdkit.video import Size, read_frames
from tests.support.filmed import joined, shot

SIZE = Size(96, 64)
FRAMES = np.arange(100)


def lit(frames, gains):
    return np.clip(frames * np.reshape(gains, (len(frames), 1, 1, -1)), 0, 255).astype(np.uint8)


def flickering(frames):
    return lit(frames, np.exp(np.random.default_rng(0).normal(0, 0.2, len(frames))))


def slides(*pages):
    """Each is a title and its lines, and is shown for 30 frames."""
    pictures = np.full((len(pages), 360, 640, 3), 255, np.uint8)
    pictures[:, 76:80] = 48, 96, 192
    for picture, (title, *lines) in zip(pictures, pages, strict=True):
        cv2.putText(picture, title, (40, 55), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (0, 0, 0), 2)
        for place, line in enumerate(lines):
            cv2.putText(picture, line, (56, 125 + 44 * place), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (0, 0, 0), 1)
    return np.array([cv2.resize(each, SIZE, interpolation=cv2.INTER_AREA) for each in pictures]).repeat(30, 0)


RIVERS = "Rivers", "They rise in the hills", "And run to the sea", "Some never get there", "Most bend"
LAKES = "Mountain lakes", "Ice dug them out", "They are deep, cold and clear", "Few fish live in them"


def pictures(*lengths):
    return np.concatenate([shot(number, frames, SIZE) for number, frames in enumerate(lengths)])


# The frames, their rate, and the last frame before each cut
CASES = {
    "new slides": (lambda: slides(RIVERS, LAKES, RIVERS), 25, [29, 59]),
    "a new line on a slide": (lambda: slides(RIVERS[:3], RIVERS[:4], RIVERS), 25, []),
    "jump cuts": (lambda: shot(2, 80, SIZE)[np.r_[:25, 55:80, 20:45]], 25, [24, 49]),
    "stage lights": (
        lambda: lit(pictures(100), np.where(FRAMES[:, None] % 50 < 25, (1, 0.5, 0.5), (0.5, 0.5, 1))),
        25,
        [],
    ),
    "a strobe": (lambda: lit(pictures(100), np.where(FRAMES % 6 < 2, 1.6, 0.35)), 25, []),
    "flickering film": (lambda: flickering(pictures(100)), 25, []),
    "a cut under flicker": (lambda: flickering(pictures(50, 50)), 25, [49]),
    "a blank in a still": (lambda: lit(pictures(1)[FRAMES * 0], abs(FRAMES - 51.5) > 2), 25, [49, 53]),
    "very short shots": (lambda: pictures(30, 4, 4, 4, 30), 25, [29, 33, 37, 41]),
    "held photographs": (lambda: pictures(1, 1, 1, 1, 1), 0.5, [0, 1, 2, 3]),
    "1.25 frames a second": (lambda: joined("sharp", 119, 120, 240, SIZE)[::20], 1.25, [5]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_family_of_errors_stays_mended(name):
    make, rate, cuts = CASES[name]
    result = sbdkit.detect(make(), rate=rate)
    assert [row[:3] for row in result.transitions] == [("sharp", pre, pre + 1) for pre in cuts]


@pytest.mark.parametrize(("name", "errors"), [("wide_dev", 54), ("dev", 31)])
def test_the_scores_on_the_dev_sets_are_those_of_the_model_card(shared, name, errors):
    """Kernels differ a little between CPUs, which can move a candidate across the threshold."""
    dataset = sbdkit.load_dataset(shared / "edited" / name)
    counts = sbdkit.score(dataset, sbdkit.detect_videos(dataset).run, "transnet").total["all"]
    assert counts.fp + counts.fn == pytest.approx(errors, abs=3)


def test_a_wipe_between_two_handheld_shots_is_found(shared):
    old = read_frames(shared / "footage/msvd/msvd_042.mp4", SIZE, 0, 100)
    new = read_frames(shared / "footage/autoeval_video/autoeval_video_067.mp4", SIZE, 0, 50)
    is_new = (FRAMES[:, None] - 50) / 25 >= np.linspace(1, 0.01, SIZE.width)
    frames = np.where(is_new[:, None, :, None], new[np.maximum(FRAMES - 50, 0)], old)
    assert [row.kind for row in sbdkit.detect(frames).transitions] == ["wipe"]
