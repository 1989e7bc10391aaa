"""Small annotation files, and what was read from them."""

from pathlib import Path


def put(name, content=""):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def spans(dataset):
    """Each video's sound rows as (kind, pre_frame, post_frame)."""
    return {video.id: [row[:3] for row in video.rows if not row.problem] for video in dataset.videos}


def reference_xml(src, *rows, frames=1000):
    """A TRECVID reference with rows of (type, pre, post), the first of them on line 3."""
    lines = [f'<trans type="{label}" preFNum="{pre}" postFNum="{post}"/>' for label, pre, post in rows]
    head = ['<!DOCTYPE refSeg SYSTEM "absent.dtd">', f'<refSeg src="{src}" totalFNum="{frames}">']
    return "\n".join([*head, *lines, "</refSeg>"])
