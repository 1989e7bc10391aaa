"""Where the results of a job go when it is stopped."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from sbdkit.core.urls import Url, is_url
from sbdkit.jobs.outputs import PRINTED, Output

_PREFIX = "partial-"  # in front, since the end of a name tells its format
_SAYS_SO_ITSELF = {"json", "jsonl", "parquet"}


def partial_outputs(outputs: Iterable[Output], video_id: str | None) -> list[Output]:
    """For one video, or else for those of several that were finished, which have their own files already.

    A partial result must neither pass for a whole one nor replace one.
    """
    if video_id is None:
        return [_renamed(output) for output in outputs if not output.per_video]
    return [output if _may_keep_name(output, video_id) else _renamed(output) for output in outputs]


def _may_keep_name(output: Output, video_id: str) -> bool:
    is_new = not is_url(output.target) and not output.path(video_id).exists()
    return is_new and output.format.name in _SAYS_SO_ITSELF


def _renamed(output: Output) -> Output:
    if output.target == PRINTED:
        return output
    if is_url(output.target):
        url = Url(output.target)
        folder, _, name = url.place.rstrip("/").rpartition("/")
        return replace(output, target=f"{url.scheme}{url.login}{folder}/{_PREFIX}{name}{url.query}")
    path = Path(output.target)
    return replace(output, target=str(path.parent / f"{_PREFIX}{path.name}"))
