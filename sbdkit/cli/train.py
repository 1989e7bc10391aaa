from pathlib import Path

import click

from sbdkit.cli.common import (
    LocalPath,
    device_option,
    echo_json,
    json_option,
    overwrite_option,
    progress_bars,
    workspace_option,
)
from sbdkit.core.workspace import Workspace


@click.command("train")
@click.argument("recipe")
@click.option(
    "--data",
    metavar="[NAME=]DATASET",
    multiple=True,
    help="Read this dataset where the recipe names NAME. A recipe with one dataset needs no NAME.",
)
@click.option("--steps", type=click.IntRange(min=1), help="Train this long, whatever the recipe says.")
@click.option(
    "-o",
    "--output",
    type=LocalPath(file_okay=False, path_type=Path),
    help="The model's folder.  [default: baselines/RECIPE-trained]",
)
@device_option
@overwrite_option
@json_option
@workspace_option
def command(
    recipe: str,
    data: tuple[str, ...],
    steps: int | None,
    output: Path | None,
    device: str,
    overwrite: bool,
    as_json: bool,
    workspace: Workspace,
) -> None:
    """Train a detector from a recipe.

    RECIPE is a TOML file, or a name such as fast, fast-finetune or deepsbd. Run the same command again to
    resume from the last checkpoint.
    """
    from dataclasses import replace

    from sbdkit.training import load_recipe, train

    pairs = [("", each) if Path(each).exists() else each.rpartition("=")[::2] for each in data]
    chosen = load_recipe(recipe, workspace).with_datasets(dict(pairs))
    if steps:
        chosen = replace(chosen, schedule=replace(chosen.schedule, steps=steps))
    with progress_bars() as progress:
        folder = train(
            chosen, output, device=device, overwrite=overwrite, workspace=workspace, progress=progress
        )
    if as_json:
        echo_json({"folder": str(folder)})
    else:
        click.echo(folder)
