"""What a detector found in one video."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from sbdkit.core.dataset import Run, Video
from sbdkit.core.optional import require
from sbdkit.core.shots import Shot, ShotRules, find_shots, keep_boundaries
from sbdkit.core.transitions import Transition
from sbdkit.detection.stored import DECODED, pack_decoded
from sbdkit.video.frames import Size
from sbdkit.video.timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, slots=True, eq=False)
class Detection:
    """Frames and times count from the video's first frame, also when only a range of it was examined.

    `transitions` and `shots` follow from the candidates, so `dataclasses.replace` can try another
    threshold or other rules without decoding again.
    """

    video: str
    path: Path | str | None  # text for a URL, None for an array
    rate: Fraction  # nominal: times never come from it
    size: Size  # upright, in stored pixels
    display_size: Size = field(repr=False)  # upright, in square pixels
    timeline: Timeline = field(repr=False)  # up to the end of `frame_range`
    frame_range: range  # the frames examined
    candidates: tuple[Transition, ...] = field(repr=False)  # those below the threshold too
    frame_scores: NDArray[np.float32] = field(repr=False)  # one a frame; 0 before `frame_range`
    detector: str
    weights_hash: str = field(repr=False)
    threshold: float | None
    rules: ShotRules = field(default=ShotRules(), repr=False)
    timecode: str | None = field(default=None, repr=False)  # of the first frame, if the file has one
    stream_index: int | None = field(default=None, repr=False)  # among all the container's streams
    warnings: tuple[str, ...] = ()
    transitions: list[Transition] = field(init=False, repr=False)
    shots: list[Shot] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        passing = [candidate for candidate in self.candidates if candidate.passes(self.threshold)]
        context = self.frame_range, self.timeline.time, self.rules
        object.__setattr__(self, "transitions", keep_boundaries(passing, *context))
        object.__setattr__(self, "shots", find_shots(passing, *context))

    @property
    def frames(self) -> int:
        return len(self.timeline)

    def to_video(self) -> Video:
        """As a row of a run, with every candidate."""
        return Video(
            self.video,
            self.candidates,
            path=self.path if isinstance(self.path, Path) else None,
            frames=self.frames,
            rate=self.rate,
            width=self.size.width,
            height=self.size.height,
            extra={DECODED: pack_decoded(self)},
        )

    def to_run(self) -> Run:
        return Run(
            self.detector,
            (self.to_video(),),
            detector=self.detector,
            weights_hash=self.weights_hash,
            threshold=self.threshold,
            frame_scores={self.video: self.frame_scores},
        )

    def to_pandas(self) -> "pd.DataFrame":
        """One row per transition."""
        require("pandas")
        import pandas as pd

        seconds = self.timeline.seconds
        table = Run(self.detector, (Video(self.video, tuple(self.transitions)),)).to_pandas()
        for side in ("pre", "post"):
            table[f"{side}_time"] = pd.Series(seconds[table[f"{side}_frame"].to_numpy(int)])
        return table.drop(columns="problem")
