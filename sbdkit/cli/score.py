from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import (
    DETECTOR_HELP,
    LocalPath,
    echo_json,
    exit_on,
    job_options,
    progress_bars,
    run_format_option,
    threshold_option,
    together,
)

if TYPE_CHECKING:
    from sbdkit.scoring.benchmark import Benchmark

# Shared with `report`.
comparison_options = together(
    click.option(
        "-d",
        "--detector",
        "detectors",
        multiple=True,
        metavar="DETECTOR",
        help=f"{DETECTOR_HELP} Repeats; `all` is ours and the peers.",
    ),
    click.option(
        "--protocol",
        "protocols",
        multiple=True,
        metavar="P",
        help="overlap, trecvid, clipshots, transnet, pyscenedetect, or all. Repeats.  [default: overlap]",
    ),
    click.option(
        "--by",
        multiple=True,
        metavar="COLUMN",
        help="Break the scores down by a column of the videos table, such as genre. Repeats.",
    ),
    click.option(
        "--speed/--no-speed", default=None, help="Time the detectors side by side.  [default: with -d all]"
    ),
)


def scored(gt: Sequence[str], protocols: Sequence[str], as_json: bool, **options: Any) -> "Benchmark":
    """For a known dataset that is not here, it says how to get that, and ends with status 1."""
    from sbdkit.scoring.benchmark import AbsentDatasetError, score_sets
    from sbdkit.scoring.protocols import DEFAULT_PROTOCOL, PROTOCOLS

    names = [name.lower() for name in protocols or [DEFAULT_PROTOCOL]]
    try:
        with progress_bars() as progress:
            return score_sets(
                gt, protocols=list(PROTOCOLS) if "all" in names else names, progress=progress, **options
            )
    except AbsentDatasetError as error:
        from sbdkit.reporting.quoted import absent_dataset

        click.echo(absent_dataset(error.card, error.name), err=as_json)
        raise click.exceptions.Exit(1) from None


@click.command("score")
@click.argument("runs", nargs=-1, metavar="[RUN]...")
@click.option(
    "--gt",
    required=True,
    multiple=True,
    metavar="DATASET",
    help="The reference: a dataset's name, or annotations. Repeats.",
)
@click.option(
    "--data",
    type=LocalPath(file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="The dataset's labels and videos, as their makers deliver them. They are ingested first.",
)
@comparison_options
@threshold_option
@click.option("--tolerance", type=int, help="Frames of slack, for transnet (2) and pyscenedetect (0).")
@click.option("--short-gradual", type=int, help="The longest gradual that trecvid counts as a cut (5).")
@click.option("--video", "videos", multiple=True, metavar="ID", help="Score only this video. Repeats.")
@click.option("--split", metavar="NAME", help="Score only the videos of this split.")
@click.option("--format", metavar="F", help="The format of the annotations, where it is ambiguous.")
@run_format_option
@click.option("--per-video/--no-per-video", default=None, help="Print a row per video.  [default: if few]")
@job_options
def command(
    by: tuple[str, ...], per_video: bool | None, as_json: bool, ray: bool | str, **options: Any
) -> None:
    """Score runs and detectors against a reference.

    A RUN is a file, ours or a peer's, or the name of a stored run. Every run is filed in the workspace for
    `sbdkit report`. With no RUN and no detector, the dataset's stored runs are scored, or else `fast`.
    """
    from sbdkit.parallel import on_ray
    from sbdkit.reporting.boards import summary

    with on_ray(ray):
        scores, failures = scored(by=by, as_json=as_json, **options)
    if as_json:
        for score in scores:
            echo_json(score.to_dict(by))
    else:
        click.echo(summary(scores, per_video, by))
    exit_on(failures)
