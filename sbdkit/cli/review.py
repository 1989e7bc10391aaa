"""`sbdkit review`."""

import getpass
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import (
    LocalPath,
    detector_option,
    overwrite_option,
    progress_bars,
    threshold_option,
    workers_option,
    workspace_option,
)


@click.command()
@click.argument("source", metavar="PATH")
@click.option(
    "-o",
    "--output",
    "outputs",
    metavar="[FORMAT:]FILE",
    multiple=True,
    help="Write the corrected result, in any format of `detect`; may be repeated.",
)
@click.option("--split", "clips", metavar="DIR", help="Write a clip of each corrected shot here.")
@click.option("--save", metavar="NAME", help="Save what was checked as a dataset, for `score` and `train`.")
@click.option("--by", metavar="NAME", help="Who gives the answers.  [default: your login name]")
@click.option("--port", type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: any free one]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@detector_option
@threshold_option
@click.option("--run", type=LocalPath(path_type=Path), help="Take the candidates from this run.")
@click.option("--videos", metavar="DATASET|DIR", help="Where the videos are, if they have moved.")
@click.option(
    "--folder",
    type=LocalPath(file_okay=False, path_type=Path),
    help="Where the review is kept.  [default: reviews/NAME in the workspace]",
)
@overwrite_option
@workers_option
@workspace_option
def command(
    source: str,
    outputs: tuple[str, ...],
    clips: str | None,
    save: str | None,
    by: str | None,
    port: int | None,
    no_browser: bool,
    threshold: float | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Check, correct and label videos in a local web page. Every edit is saved at once.

    PATH is a video, a folder, a dataset, a saved run, or a candidates folder from `sbdkit mine`. The same
    command resumes the review. With -o, --split or --save, it writes the result and serves nothing.
    """
    from sbdkit.core.wording import counted
    from sbdkit.review import corrected_run, open_review, save_dataset

    by, workspace = by or getpass.getuser(), options["workspace"]
    with progress_bars() as progress:
        review = open_review(source, progress=progress, **options)
        if threshold not in (None, review.log.threshold):
            review.record(verdict="threshold", threshold=threshold, by=by)
        if outputs or clips:
            from sbdkit import split, write_outputs

            run = corrected_run(review, workspace=workspace, progress=progress)
            write_outputs(run, *outputs, overwrite=overwrite)
            if clips:
                split(run, clips, overwrite=overwrite, workers=options["workers"], progress=progress)
            shots = counted(sum(len(video.shots) for video in run.videos), "shot")
            written = ", ".join(map(click.format_filename, filter(None, (*outputs, clips))))
            click.echo(f"{shots} in {counted(len(run.videos), 'video')}: wrote {written}")
        if save is not None:
            click.echo(
                save_dataset(review, save, overwrite=overwrite, workspace=workspace, progress=progress)
            )
    if outputs or clips or save is not None:
        return

    from sbdkit.review.server import ReviewServer

    folder = shlex.quote(click.format_filename(review.candidates.folder))
    with ReviewServer(review, by=by, port=port or 0, workspace=workspace) as server:
        click.echo(server.url)
        click.echo(
            f"Open that address to review as {by}. Edits are kept in {folder}. Ctrl-C stops.", err=True
        )
        if sys.stdout.isatty() and not no_browser:
            click.launch(server.url)
        with suppress(KeyboardInterrupt):
            server.serve_forever()
    click.echo(f"Next: sbdkit review {folder} with -o FILE, --split DIR or --save NAME", err=True)
