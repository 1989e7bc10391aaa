"""Small datasets and runs, written as tuples."""

from sbdkit.core.dataset import Dataset, Video
from sbdkit.core.results import Run
from sbdkit.core.transitions import Kind, Transition


def row(pre, post, *rest):
    """After the frames may come a kind, a score or both. The span gives the kind by default."""
    kind = next((Kind(item) for item in rest if isinstance(item, str)), None)
    score = next((item for item in rest if isinstance(item, float)), None)
    return Transition(kind or (Kind.SHARP if post == pre + 1 else Kind.GRADUAL), pre, post, score)


def videos_of(videos):
    return tuple(Video(name, tuple(row(*spec) for spec in rows)) for name, rows in videos.items())


def labels(name="labels", **videos):
    return Dataset(name, videos_of(videos))


def run_of(name="run", threshold=None, **videos):
    return Run(name, videos_of(videos), threshold=threshold)


def write_csv(path, **videos):
    """Our plain CSV form."""
    rows = [(video.id, *item[:4]) for video in videos_of(videos) for item in video.rows]
    lines = [",".join("" if cell is None else str(cell) for cell in cells) for cells in rows]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(["video,kind,pre_frame,post_frame,score", *lines, ""]))
    return path
