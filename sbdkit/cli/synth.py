import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import (
    Decorator,
    LocalPath,
    echo_json,
    json_option,
    overwrite_option,
    progress_bars,
    ray_option,
    together,
    workspace_option,
)
from sbdkit.core.urls import shown
from sbdkit.core.wording import counted, one_line
from sbdkit.core.workspace import Workspace

if TYPE_CHECKING:
    from sbdkit.core.dataset import Dataset

_FOLDER = LocalPath(file_okay=False, path_type=Path)
_SHARE = click.FloatRange(0, 1)


def _parse_size(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    from sbdkit.synth.job import check_frame_size
    from sbdkit.video import Size

    if not (match := re.fullmatch(r"(\d{1,6})(?:[x×](\d{1,6}))?", text.strip().lower())):
        raise click.BadParameter(f"'{text}' is not a size such as 112 or 320x180")
    size = Size(int(match[1]), int(match[2] or match[1]))
    check_frame_size(size)
    return size


def _job_options(usual_count: str, size: str) -> Decorator:
    return together(
        click.option("--source", metavar="DATASET|DIR", help="The footage.  [default: built-in photographs]"),
        click.option("-n", "--count", type=click.IntRange(1), help=f"How many.  [default: {usual_count}]"),
        click.option("--seed", default=0, type=click.IntRange(0), help="One seed gives one result."),
        click.option("-o", "--output", metavar="DIR", help="[default: synth/NAME in the workspace]"),
        click.option("--size", default=size, callback=_parse_size, metavar="WxH", help="The frame size."),
        click.option("--test-share", type=_SHARE, help="The share made from test footage.  [default: 0.2]"),
        click.option(
            "--margin", default=10, type=click.IntRange(0), help="Frames kept clear of transitions."
        ),
        click.option("--plan-only", is_flag=True, help="Write the tables and no video."),
        overwrite_option,
        click.option(
            "-j", "--workers", type=click.IntRange(1), help="Processes.  [default: one a core, up to 6]"
        ),
        ray_option,
        json_option,
        workspace_option,
    )


_matte_options = together(
    click.option("--mattes", type=_FOLDER, help="A folder of luma wipes.  [default: the built-in 196]"),
    click.option(
        "--hold-out", multiple=True, metavar="FAMILY", help="Keep a matte family for testing; repeatable."
    ),
)
_wipe_options = together(
    _matte_options,
    click.option("--softness", type=_SHARE, help="The edge's width.  [default: half hard, half up to 0.2]"),
    click.option("--border", default=0.0, type=_SHARE, help="The width of a white line on the edge."),
    click.option("--direction", default="both", type=click.Choice(["forward", "reverse", "both"])),
)


@click.group()
def command() -> None:
    """Composite labelled transitions from footage. Run a stopped job again to resume it."""


@command.command()
@_job_options("200", "112x112")
def sharp(**options: Any) -> None:
    """16-frame segments with a cut."""
    _make_segments("sharp", **options)


@command.command()
@_job_options("200", "112x112")
def dissolves(**options: Any) -> None:
    """16-frame segments with a dissolve."""
    _make_segments("dissolves", **options)


@command.command()
@_job_options("200", "112x112")
@_wipe_options
def wipes(**options: Any) -> None:
    """16-frame segments with a wipe. The paper's set has 68750."""
    _make_segments("wipes", **options)


@command.command()
@click.option("--preset", default="sbd-syn", type=click.Choice(["sbd-syn", "ucf101-sbd"]))
@_job_options("the paper's 330509, or 53324", "112x112")
@_wipe_options
def segments(preset: str, **options: Any) -> None:
    """A balanced set: none, gradual and sharp, and for ucf101-sbd also wipe."""
    _make_segments(preset, **options)


@contextmanager
def _places(
    source: str | None, output: str | Path, overwrite: bool, ray: bool | str, workspace: Workspace
) -> Iterator[tuple[str | None, Path]]:
    """Where the job runs, and local stand-ins for a source and an output that are storage URIs."""
    from sbdkit.parallel import on_ray
    from sbdkit.parallel.storage import mirrored, staged

    with staged(output, workspace.root, overwrite) as folder, on_ray(ray):
        if folder.is_file():
            raise click.BadParameter(f"{folder} is a file", param_hint="--output")
        yield source and mirrored(source, workspace.root), folder


def _make_segments(
    preset: str,
    source: str | None,
    count: int | None,
    seed: int,
    output: str | None,
    size: Any,
    test_share: float | None,
    margin: int,
    plan_only: bool,
    overwrite: bool,
    workers: int | None,
    ray: bool | str,
    as_json: bool,
    workspace: Workspace,
    **wipe_options: Any,
) -> None:
    from sbdkit.synth import Wipes, load_source, plan_segments, write_segments

    folder, wipes = output or workspace.root / "synth" / preset, Wipes(**wipe_options)
    with _places(source, folder, overwrite, ray, workspace) as (source, local), progress_bars() as progress:
        footage = load_source(source, workspace=workspace, workers=workers, progress=progress)
        plan = plan_segments(
            footage, preset, count, seed=seed, size=size, test_share=test_share, margin=margin, wipes=wipes
        )
        plan = write_segments(
            plan, local, plan_only=plan_only, overwrite=overwrite, workers=workers, progress=progress
        )
    test = int(plan.rows["test"].sum())
    if as_json:
        echo_json({"folder": shown(folder), "segments": len(plan), "test": test, "source": footage.name})
        return
    verb = "Planned" if plan_only else "Wrote"
    click.echo(f"{verb} {counted(len(plan), 'segment')} ({test:,} for testing) in {shown(folder)}")
    name = click.get_current_context().info_name
    call = f"segments --preset {preset}" if name == "segments" else preset
    _echo_footage(footage, source is None, len(plan.clips()), call, count)
    _echo_previews(folder, not plan_only)


def _echo_footage(
    footage: "Dataset", is_builtin: bool, used: int | None, call: str, count: int | None
) -> None:
    from sbdkit.synth.builtin import CREDITS

    total = len(footage.videos)
    if not is_builtin:
        share = f"{used:,} of the " if used and used < total else "drawn from " if used is None else ""
        click.echo(f"Footage: {share}{counted(total, 'video')} of {one_line(footage.name)}")
        return
    photographs = len({video.group for video in footage.videos})
    click.echo(f"Footage: built in, camera moves over {photographs} photographs, credited in {CREDITS}")
    # Another folder, because this one now refuses other footage.
    options = f"{f' -n {count}' if count else ''} -o synth/{call.split()[-1]}-real"
    click.echo(f"For real footage: sbdkit synth {call} --source FOLDER_OF_VIDEOS{options}")


def _echo_previews(folder: str | Path, written: bool) -> None:
    from sbdkit.synth.job import ANIMATION, PREVIEW

    if written:
        click.echo(f"Preview: {shown(folder).rstrip('/')}/{PREVIEW}, and {ANIMATION} to play in a browser")


@command.command()
@_job_options("10", "256x144")
@click.option("--frames", default=1500, type=int, help="The length of each, at 25 frames a second.")
@click.option("--effect", "effects", multiple=True, help="Use only this gradual effect; repeatable.")
@click.option(
    "--distractions", default=1.0, help="Times the usual rate of flashes, shake, captions and so on."
)
@_matte_options
def videos(
    source: str | None,
    count: int | None,
    output: str | None,
    size: Any,
    frames: int,
    effects: tuple[str, ...],
    distractions: float,
    mattes: Path | None,
    hold_out: tuple[str, ...],
    overwrite: bool,
    ray: bool | str,
    as_json: bool,
    workspace: Workspace,
    **options: Any,
) -> None:
    """Long edited videos with exact ground truth, as a dataset for `score --gt`."""
    from sbdkit.synth import Editing, load_source, write_videos
    from sbdkit.synth.edits import EFFECTS

    folder = output or workspace.root / "synth" / "videos"
    editing = Editing(frames, size, effects or tuple(EFFECTS), distractions, mattes, hold_out)
    with _places(source, folder, overwrite, ray, workspace) as (source, local), progress_bars() as progress:
        footage = load_source(source, workspace=workspace, workers=options["workers"], progress=progress)
        dataset = write_videos(
            footage, local, count or 10, editing, overwrite=overwrite, progress=progress, **options
        )
    kinds = Counter(row.kind for video in dataset.videos for row in video.transitions)
    if as_json:
        echo_json(
            {
                "folder": shown(folder),
                "videos": len(dataset.videos),
                "transitions": kinds,
                "source": footage.name,
            }
        )
        return
    summary = ", ".join(f"{number:,} {kind}" for kind, number in kinds.most_common()) or "no transitions"
    verb = "Planned" if options["plan_only"] else "Wrote"
    click.echo(f"{verb} {counted(len(dataset.videos), 'video')} ({summary}) in {shown(folder)}")
    _echo_footage(footage, source is None, None, "videos", count)
    _echo_previews(folder, bool(kinds) and not options["plan_only"])
