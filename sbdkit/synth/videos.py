"""Long edited videos with exact ground truth, written as a dataset in the two-CSV form."""

import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.errors import InputError, UsageError
from sbdkit.core.files import write_text
from sbdkit.core.overwriting import Written
from sbdkit.core.progress import Progress, no_progress
from sbdkit.core.transitions import Kind, Transition
from sbdkit.datasets import write_two_csv
from sbdkit.datasets.readers import two_csv
from sbdkit.parallel import map_items
from sbdkit.synth import job
from sbdkit.synth.builtin import copy_credits
from sbdkit.synth.edits import EFFECTS, Edit, Editor, Style
from sbdkit.synth.footage import FootageCache
from sbdkit.synth.mattes import Matte
from sbdkit.synth.mattes.folder import load_mattes
from sbdkit.synth.plan import NO_CLIP, Rows
from sbdkit.synth.previews import MAX_EXAMPLES, Example, write_previews
from sbdkit.synth.sources import without_unreadable
from sbdkit.synth.splits import DEFAULT_MARGIN, check_seed, split_mattes, split_takes
from sbdkit.synth.takes import Take
from sbdkit.video import Size, write_video

VIDEO_SIZE = Size(256, 144)
MAX_VIDEOS = 100_000
MAX_FRAMES = 200_000
MIN_TAKE_FRAMES = 16
_FRAMES_A_TAKE = 40  # a video is cut from few enough takes that decoding them costs less than rendering it
_MIN_TAKES = 12
_TABLES = (two_csv.VIDEOS, two_csv.TRANSITIONS)
_PREVIEWED_VIDEOS = 10


@dataclass(frozen=True, slots=True)
class Editing:
    """What the videos are like."""

    frames: int = 1500
    size: Size = VIDEO_SIZE
    effects: Sequence[str] = tuple(EFFECTS)
    distractions: float = 1.0  # times the usual rate of flashes, captions, shake and the like
    mattes: Path | None = None  # a folder of luma wipes, in place of the built-in 196
    hold_out: Sequence[str] = ()  # matte families for the test videos alone

    def __post_init__(self) -> None:
        job.check_frame_size(self.size)
        if not 2 <= self.frames <= MAX_FRAMES:
            raise UsageError(f"a video must have from 2 to {MAX_FRAMES:,} frames, not {self.frames:,}")
        if not 0 <= self.distractions <= 10:
            raise UsageError(f"the rate of distractions must be from 0 to 10, not {self.distractions}")
        if unknown := sorted(set(self.effects) - set(EFFECTS)):
            raise UsageError(f"no effect '{unknown[0]}': choose from {', '.join(EFFECTS)}")

    def styles(self, mattes: Sequence[Matte]) -> list[Style]:
        """For training, and for testing."""
        style = Style(effects=tuple(self.effects), distractions=self.distractions)
        style = style if self.effects else replace(style, cut_share=1)
        return [replace(style, mattes=allowed.tolist()) for allowed in split_mattes(mattes, self.hold_out)]


def write_videos(
    source: Dataset,
    folder: str | os.PathLike[str],
    count: int = 10,
    editing: Editing | None = None,
    *,
    seed: int = 0,
    test_share: float | None = None,
    margin: int = DEFAULT_MARGIN,
    plan_only: bool = False,
    overwrite: bool = False,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> Dataset:
    """Edit `count` videos from what `load_source` gives, keeping those that an earlier call wrote."""
    folder, editing = Path(folder), editing or Editing()
    check_seed(seed)
    if not 1 <= count <= MAX_VIDEOS:
        raise UsageError(f"the number of videos must be from 1 to {MAX_VIDEOS:,}, not {count:,}")
    mattes = load_mattes(editing.mattes)
    styles = editing.styles(mattes)
    source = replace(source, videos=tuple(video for video in source.videos if video.path))
    train, test, test_share = split_takes(source, margin, MIN_TAKE_FRAMES, test_share)
    orders = [_Order(number, number >= count - round(count * test_share)) for number in range(count)]
    settings = [seed, count, test_share, editing.frames, editing.size, styles, train, test]
    fingerprint = job.fingerprint(settings, source.videos, mattes)
    resumed, tables = job.is_resumed(folder, fingerprint, overwrite), Written(folder, "synth")
    tables.adopt(_TABLES)  # the folder's marker vouches for them
    for name in _TABLES:
        tables.check(name, overwrite)

    footage = FootageCache([video.path for video in source.videos if video.path], Size(*editing.size))
    unwritten = (
        0 if plan_only else sum(not (resumed and job.is_written(order.path(folder))) for order in orders)
    )
    frames = min(2 * unwritten * editing.frames, sum(take.frames for take in train + test))
    output_bytes = unwritten * job.video_bytes(editing.size, editing.frames)
    job.require_space(folder, output_bytes, footage, frames * footage.frame_bytes)
    job.claim(folder, fingerprint, resumed)
    copy_credits(source.videos, folder)

    worker = _Worker(footage, (train, test), styles, editing, seed, folder, plan_only)
    videos = {}
    progress("Editing videos", 0, count)
    for outcome in map_items(worker, orders, workers=job.worker_count(workers)):
        videos[outcome.index] = outcome.result()
        progress("Editing videos", len(videos), count)
    dataset = Dataset(folder.resolve().name, tuple(videos[number] for number in range(count)))
    write_two_csv(dataset, folder)
    tables.record(_TABLES)
    if not plan_only and (examples := _examples(dataset)):
        write_previews(folder, examples, Size(*editing.size))
    return dataset


class _Order(NamedTuple):
    number: int
    test: bool

    @property
    def split(self) -> str:
        return "test" if self.test else "train"

    def path(self, folder: Path) -> Path:
        return folder / f"edit-{self.number:05d}.mp4"


@dataclass(frozen=True, slots=True)
class _Worker:
    """Makes one video from its number alone, so that it does not matter which worker does."""

    footage: FootageCache
    takes: Sequence[Sequence[Take]]  # for training, and for testing
    styles: Sequence[Style]
    editing: Editing
    seed: int
    folder: Path
    plan_only: bool

    def __call__(self, order: _Order) -> Video:
        path = order.path(self.folder)
        labels = self.folder / ".labels" / f"{path.stem}.json"
        if not (job.is_written(path) and job.is_written(labels)):
            edit = self._plan(order)
            write_text(labels, json.dumps([(row.kind, int(row[1]), int(row[2])) for row in edit.transitions]))
            if not self.plan_only:
                write_video(path, self._render(edit.rows), job.RATE)
        rows = tuple(Transition(Kind(kind), *span) for kind, *span in json.loads(labels.read_bytes()))
        video = Video(path.stem, rows, path if path.exists() else None, self.editing.frames)
        width, height = self.editing.size
        return replace(
            video,
            rate=Fraction(job.RATE),
            width=width,
            height=height,
            split=order.split,
            labelled_by="sbdkit synth",
        )

    def _plan(self, order: _Order) -> Edit:
        takes = self.takes[order.test]
        while True:
            rng = np.random.default_rng([self.seed, order.number])
            chosen = rng.permutation(len(takes))[: max(_MIN_TAKES, self.editing.frames // _FRAMES_A_TAKE)]
            try:
                editor = Editor([takes[index] for index in chosen], self.footage, self.styles[order.test])
                edit = editor.plan(self.editing.frames, rng)
                self._prefetch(edit.rows)
                return edit
            except InputError as error:
                takes = without_unreadable(takes, self.footage, error)

    def _prefetch(self, rows: Rows) -> None:
        sides = [rows["old"], rows["new"]]
        pictures = [side["picture"] for side in sides] + [
            layer["overlay"]["fill"] for layer in (*sides, rows)
        ]
        clips, frames = (np.concatenate([each[name] for each in pictures]) for name in ("clip", "frame"))
        for clip in np.setdiff1d(clips, [NO_CLIP]).tolist():
            self.footage.prefetch(clip, frames[clips == clip])

    def _render(self, rows: Rows) -> Iterator[NDArray[np.uint8]]:
        from sbdkit.synth.renderer import Renderer  # only workers pay for importing torch

        return Renderer(self.footage, self.footage.size, load_mattes(self.editing.mattes)).frames(rows)


def _examples(dataset: Dataset) -> list[Example]:
    """Transitions of the first videos, with a little of each shot. The kinds take turns, as do the videos."""
    found = []
    for video in dataset.videos[:_PREVIEWED_VIDEOS]:
        starts = [0, *(row.post_frame for row in video.rows)]
        ends = [*(row.pre_frame for row in video.rows[1:]), (video.frames or 0) - 1]
        for row, start, end in zip(video.rows, starts, ends, strict=False):
            if row.kind is not Kind.IGNORE:
                pre, post = row.pre_frame, row.post_frame
                frames = range(pre - min(2, max(0, pre - start)), post + min(2, max(0, end - post)) + 1)
                found.append(Example(row.kind.value, f"{video.id}.mp4", frames, (pre, post)))
    examples: list[Example] = []
    uses = Counter[str]()
    while found and len(examples) < MAX_EXAMPLES:
        examples.append(example := min(found, key=lambda each: (uses[each.title], uses[each.file])))
        found.remove(example)
        uses.update([example.title, example.file])
    return examples
