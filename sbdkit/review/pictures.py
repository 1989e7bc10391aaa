"""The numbered frames that the page shows: from the decoder or, without the video, from mined sheets."""

import threading
from collections import OrderedDict
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from sbdkit.core.errors import InputError
from sbdkit.mining.candidates import CONTEXT_FRAMES, SHEETS_FOLDER, Candidate, Candidates
from sbdkit.mining.sheets import sheet_name, shown_frames
from sbdkit.video import VideoReader
from sbdkit.video.frames import Pixels, Size
from sbdkit.video.strips import COLUMNS
from sbdkit.writers.thumbnails import fitted

VIEW_SIDE, THUMBNAIL_SIDE = 960, 160
MAX_CUT_SEARCH = 500  # frames
_KEPT_BYTES = 160_000_000
_BEHIND = CONTEXT_FRAMES + 2  # frames that a seek keeps before its target, for the film strip
_AHEAD = 60  # up to this many frames on, decoding through is quicker than a seek
_RUN_FRAMES, _INDEX_STEP = 3000, 250


class DecodedPictures:
    """One decoder stays open where the last frame was, so that stepping and playing never seek."""

    def __init__(self, path: Path, frames: int) -> None:
        self._reader, self._frames = VideoReader(path, threads=1), frames
        self._size = fitted(self._reader.display_size, VIEW_SIDE)
        self._kept: OrderedDict[int, Pixels] = OrderedDict()
        self._coming: Generator[tuple[int, Pixels]] | None = None
        self._next = self._stop = self._indexed = 0
        self._queue, self._lock, self._is_closed = threading.Lock(), threading.Lock(), False
        threading.Thread(target=self._index_all, name="sbdkit-index", daemon=True).start()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """With one lock alone, the thread that indexes would take it again before any other woke."""
        with self._queue:
            self._lock.acquire()
        try:
            if self._is_closed:
                raise InputError(self._reader.name, "it has been closed")
            yield
        finally:
            self._lock.release()

    def _index_all(self) -> None:
        with suppress(InputError):  # whoever asks for a frame there is told
            self._index_to(self._frames - 1)

    def _index_to(self, frame: int) -> None:
        while self._indexed < frame:
            with self._turn():
                self._indexed = self._reader.gop_of(self._indexed + _INDEX_STEP).stop

    def frame(self, number: int) -> Pixels:
        if (pixels := self._kept.get(number)) is not None:
            return pixels
        with self._turn():
            if number not in self._kept and not self._next <= number < min(self._next + _AHEAD, self._stop):
                self._seek(number)
            while number not in self._kept:
                if not (found := self._coming and next(self._coming, None)):
                    self._stop = 0
                    raise InputError(self._reader.name, f"it has no frame {number}")
                self._keep(*found)
            return self._kept[number]

    def _seek(self, number: int) -> None:
        if self._coming:
            self._coming.close()
        is_stepping_back = number + 1 in self._kept
        first = max(number - _BEHIND * (3 if is_stepping_back else 1), self._reader.gop_of(number).start)
        self._next, self._stop = first, min(self._frames, number + _RUN_FRAMES)
        self._coming = (pair for pair in self._reader.pick(range(first, self._stop), self._size))

    def _keep(self, number: int, pixels: Pixels) -> None:
        self._next, self._kept[number] = number + 1, pixels
        self._kept.move_to_end(number)
        if len(self._kept) * pixels.nbytes > _KEPT_BYTES:
            self._kept.popitem(last=False)

    def thumbnail(self, number: int, slack: int) -> Pixels:
        """Of a keyframe, if one lies within `slack` frames: that takes one frame's decoding."""
        self._index_to(number)
        with self._turn():
            gop = self._reader.gop_of(number)
            near = (each for each in (gop.start, gop.stop) if abs(each - number) <= slack)
            number = next((each for each in near if each < self._frames), number)
            if (pixels := self._kept.get(number)) is not None:
                return pixels
            return self._reader.frames_at([number], fitted(self._size, THUMBNAIL_SIDE))[0]

    def close(self) -> None:
        with self._turn():
            self._is_closed = True
            self._reader.__exit__()


class SheetPictures:
    """A candidates folder can be reviewed without its videos, as far as its sheets reach."""

    def __init__(self, candidates: Candidates, items: Sequence[Candidate]) -> None:
        self._folder = candidates.folder / SHEETS_FOLDER
        self._places: dict[int, tuple[str, int, int]] = {}
        for item in items:
            frames, name = shown_frames(item, candidates.context(item)), sheet_name(item)
            self._places |= {frame: (name, at, len(frames)) for at, frame in enumerate(frames)}
        self._sheet = lru_cache(4)(self._read)

    def _read(self, name: str) -> Pixels:
        path = self._folder / name
        if path.is_symlink() or self._folder.is_symlink():  # the folder may come from someone else
            raise InputError(path, "a link is not followed")
        with VideoReader(path, threads=1) as reader:
            return reader.read_frame(0, reader.size)

    def frame(self, number: int) -> Pixels:
        if number not in self._places:
            raise InputError(self._folder, f"frame {number} needs the video: give its folder as --videos")
        name, at, count = self._places[number]
        sheet = self._sheet(name)
        tile = Size(sheet.shape[1] // COLUMNS, sheet.shape[0] // -(-count // COLUMNS))
        top, left = at // COLUMNS * tile.height, at % COLUMNS * tile.width
        return sheet[top : top + tile.height, left : left + tile.width]

    def thumbnail(self, number: int, slack: int) -> Pixels:
        nearest = min(self._places, key=lambda frame: abs(frame - number), default=number)
        return self.frame(nearest if abs(nearest - number) <= slack else number)

    def close(self) -> None:
        self._sheet.cache_clear()


Pictures = DecodedPictures | SheetPictures


def largest_change(pictures: Pictures, pre_frame: int, post_frame: int) -> int:
    """The frame, after `pre_frame` and up to `post_frame`, that differs most from the one before it."""
    small = {}
    for number in range(pre_frame, min(post_frame, pre_frame + MAX_CUT_SEARCH) + 1):
        with suppress(InputError):  # a sheet has only a sample of a long transition
            small[number] = pictures.frame(number)[::8, ::8].astype(np.int16)
    changes = {at: np.abs(small[at] - small[at - 1]).mean() for at in small if at - 1 in small}
    return max(changes, key=changes.__getitem__, default=post_frame)
