"""A sheet of film strips, read back from the files that were written."""

from pathlib import Path

import numpy as np

from sbdkit.synth.job import PREVIEW
from sbdkit.synth.segments.rows import LABEL_NAMES, NOTHING, Label, Segments, segment_file
from sbdkit.synth.sheets import contact_sheet, strip_size, write_image
from sbdkit.video import read_frames

_SAMPLES_OF_A_LABEL = 6
_MAX_FAMILIES = 50


def write_preview(segments: Segments, folder: Path) -> None:
    """A few segments of each label, and a wipe of each family of mattes."""
    rows, mattes = segments.rows, segments.mattes()
    plain = [
        np.flatnonzero(rows["label"] == label)[:_SAMPLES_OF_A_LABEL] for label in Label if label != Label.WIPE
    ]
    used, first_uses = np.unique(rows["matte"], return_index=True)
    by_family = {
        mattes[matte].family: at for matte, at in zip(used, first_uses, strict=True) if matte != NOTHING
    }
    strips, captions = [], []
    for number in [*np.concatenate(plain), *list(by_family.values())[:_MAX_FAMILIES]]:
        row = rows[number]
        file = segment_file(number, row["test"], row["label"])
        strips.append(np.hstack(list(read_frames(folder / file, strip_size(segments.size)))))
        name = LABEL_NAMES[row["label"]] if row["matte"] == NOTHING else mattes[row["matte"]].name
        span = (
            ""
            if row["label"] == Label.NONE
            else f", between frames {row['pre_frame']} and {row['post_frame']}"
        )
        captions.append(f"{file}: {name}{span}")
    write_image(folder / PREVIEW, contact_sheet(strips, captions, columns=2))
