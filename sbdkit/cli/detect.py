"""`sbdkit detect`."""

from functools import partial
from typing import Any

import click

from sbdkit.cli.common import TIME_HELP, exit_on, progress_bars, shot_options
from sbdkit.core.urls import shown
from sbdkit.writers.formats import FORMATS, THUMBNAIL_SIDE

_ENDINGS = ", ".join(f"{each.name} ({each.endings[0]})" for each in FORMATS.values())


@click.command("detect", epilog=f"{TIME_HELP}\n\nFormats, and the endings that select them: {_ENDINGS}.")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    "targets",
    metavar="[FORMAT:]FILE",
    multiple=True,
    help="A file to write, or - to print; may be repeated. {video} stands for each video's id.",
)
@click.option(
    "-f",
    "--format",
    type=click.Choice(list(FORMATS)),
    metavar="FORMAT",
    help="Of the one output, or of what is printed.",
)
@click.option("--thumbnails", metavar="DIR", help="Write a picture of each shot here.")
@click.option("--thumbnail-size", default=THUMBNAIL_SIDE, help="Their longer side in pixels, at most.")
@click.option(
    "--thumbnails-per-shot", type=int, metavar="N", help="Write N, each the sharpest frame near its place."
)
@click.option("--timecode", is_flag=True, help="Show the source's timecode in tables.")
@shot_options
def command(
    paths: tuple[str, ...],
    targets: tuple[str, ...],
    format: str | None,
    thumbnails: str | None,
    as_json: bool,
    ray: bool | str,
    **options: Any,
) -> None:
    """Find the transitions and shots of videos.

    A PATH is a video, a folder of videos, numbered images (a folder, or a pattern such as f%04d.png), a DVD's
    folder, a URL, or - for standard input. It may also be the JSON or Parquet of an earlier call, to try
    another threshold or format without decoding again.
    """
    from sbdkit.core.wording import counted
    from sbdkit.jobs.detecting import detect_to_files
    from sbdkit.jobs.outputs import PRINTED, Output
    from sbdkit.parallel import on_ray

    if format and len(targets) > 1:
        raise click.UsageError("--format is for one output; with several, write each as FORMAT:FILE")
    outputs = [Output.parse(target, format) for target in targets or ([PRINTED] if format else [])]
    if thumbnails:
        outputs.append(Output(FORMATS["thumbnails"], thumbnails))
    if as_json or not outputs:
        outputs.append(Output(FORMATS["jsonl" if as_json else "table"], PRINTED))

    with on_ray(ray), progress_bars() as progress:
        tally = detect_to_files(
            paths, outputs, printer=partial(click.echo, nl=False), progress=progress, **options
        )
    if tally.videos and all(output.target != PRINTED for output in outputs):
        written = ", ".join(click.format_filename(shown(output.target)) for output in outputs)
        click.echo(f"{counted(tally.shots, 'shot')} in {counted(tally.videos, 'video')}: wrote {written}")
    exit_on(tally.failures, tally.videos + len(tally.failures))
