"""Check the three filters against the labels: python check.py FOLDER_OF_SETS [SET...]."""

import csv
import sys
from collections import Counter
from itertools import groupby
from pathlib import Path

from sbdkit.core.measures import FILTERS
from sbdkit.core.shots import Shot
from sbdkit.detectors.scanning import TIMES_ONLY, Options, scan_video


def judged(root, sets):
    """Each labelled shot, with its measures."""
    with Path(__file__).with_name("labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["set"] in sets]
    for (name, video), group in groupby(rows, lambda row: (row["set"], row["video"])):
        found, labels = scan_video(root / name / f"{video}.mp4", TIMES_ONLY, Options()), list(group)
        spans = [(int(row["first_frame"]), int(row["last_frame"])) for row in labels]
        shots = [Shot(a, b, found.timeline.time(a), found.timeline.time(b + 1)) for a, b in spans]
        yield from zip(labels, found.measure(shots), strict=True)


if __name__ == "__main__":
    counts = Counter()
    for labels, measures in judged(Path(sys.argv[1]), sys.argv[2:] or ["dev", "wide_dev"]):
        counts.update((kind, labels[kind], getattr(measures, kind)) for kind in FILTERS)
        label = max((labels[kind] for kind in FILTERS), key=["0", "", "1"].index)
        counts["all three", label, any(getattr(measures, kind) for kind in FILTERS)] += 1
    for kind in *FILTERS, "all three":
        for label, which in ("1", "of its kind"), ("0", "others"), ("", "undecided"):
            dropped, kept = counts[kind, label, True], counts[kind, label, False]
            share = dropped / max(1, dropped + kept)
            sys.stdout.write(f"{kind}: drops {dropped} of {dropped + kept} {which} ({share:.1%})\n")
