from pathlib import Path
from typing import Any

import click

from sbdkit.cli.common import (
    LocalPath,
    echo_json,
    json_option,
    overwrite_option,
    progress_bars,
    workers_option,
    workspace_option,
)
from sbdkit.core.workspace import Workspace


@click.command("ingest")
@click.argument("name")
@click.argument("path", required=False, type=LocalPath(path_type=Path))
@click.option(
    "--format",
    metavar="F",
    help="Where it cannot be recognised: shots, transitions, master-shots, trecvid, clipshots, autoshot, "
    "autoshot-list, deepsbd-windows, ucf101, csv, ...",
)
@click.option(
    "--videos",
    type=LocalPath(path_type=Path),
    metavar="DIR",
    help="Where the videos are. Each is decoded, and its length compared with the labels.",
)
@click.option("--strict", is_flag=True, help="Refuse a file with a transition that cannot be right.")
@overwrite_option
@workers_option
@json_option
@workspace_option
def command(name: str, path: Path | None, as_json: bool, workspace: Workspace, **options: Any) -> None:
    """Store annotations as the dataset NAME, in manifests/NAME/.

    PATH is a file or a folder in any known format. Without it, the labels are downloaded from their
    makers if the dataset's card says where; `sbdkit datasets` lists the cards.
    """
    from sbdkit.datasets.cards import card_for
    from sbdkit.datasets.ingestion import ingest
    from sbdkit.datasets.summary import DatasetSummary

    with progress_bars() as progress:
        dataset = ingest(name, path, workspace=workspace, progress=progress, **options)
    entry = DatasetSummary(name, dataset, card_for(dataset, workspace))
    if as_json:
        echo_json(entry.to_json())
    else:
        click.echo(f"{entry.headline()}\nWrote {workspace.manifests / name}")
