from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sbdkit.cli.common import LocalPath, device_option, overwrite_option, progress_bars, workspace_option
from sbdkit.core.workspace import Workspace

if TYPE_CHECKING:
    from sbdkit.experiments.pages import Experiment

FOLDER = LocalPath(file_okay=False, path_type=Path)

model_option = click.option(
    "-d", "--detector", "model", default="deepsbd", help="deepsbd, or such a model's folder."
)
reference_option = click.option(
    "--gt", "reference", required=True, metavar="DATASET", help="Labelled videos to score on."
)
clips_option = click.option(
    "--source", required=True, metavar="DATASET|DIR", help="Footage with UCF101 clips."
)
count_option = click.option("-n", "--count", default=53_324, type=click.IntRange(4), help="Test segments.")


def common_options(function: Callable[..., None]) -> Callable[..., None]:
    output_option = click.option(
        "-o", "--output", type=FOLDER, help="[default: a folder under the workspace's reports/]"
    )
    return output_option(device_option(workspace_option(function)))


def run(
    experiment: Callable[..., "Experiment"],
    output: Path | None,
    workspace: Workspace,
    subject: str = "deepsbd",
    **options: Any,
) -> None:
    from sbdkit.reporting.table import plain_table

    with progress_bars() as progress:
        result = experiment(**options, workspace=workspace, progress=progress)
    page = result.write(output or workspace.reports / subject)
    if result.table:
        click.echo(plain_table(result.table))
    click.echo(f"Wrote {page}", err=True)


@click.group("experiment")
def command() -> None:
    """Rerun the paper's experiments, tune baselines, or test robustness."""


@command.command()
@clips_option
@model_option
@count_option
@common_options
def ucf101(**options: Any) -> None:
    """Four classes on segments that join UCF101 clips."""
    from sbdkit.experiments import segments

    run(segments.ucf101, **options)


@command.command()
@clips_option
@model_option
@click.option("--baseline", default="liu", help="liu, or such a model's folder.")
@count_option
@common_options
def wipes(**options: Any) -> None:
    """Precision against recall for wipes: DeepSBD, Liu and Liu+."""
    from sbdkit.experiments import segments

    run(segments.wipes, **options)


@command.command("training-sets")
@reference_option
@click.option("--recipe", default="deepsbd-ablation", help="A recipe with sources named S, r and BT.")
@click.option("--seeds", default=3, type=click.IntRange(1, 20), help="Trainings on each set.")
@common_options
def training_sets(**options: Any) -> None:
    """Train on r, S, S + r, S + BT and S + r + BT, and score each."""
    from sbdkit.experiments import ablations

    run(ablations.training_sets, **options)


@command.command()
@reference_option
@model_option
@common_options
def stages(**options: Any) -> None:
    """fc6 or fc8, SVM or softmax, with and without the histogram step."""
    from sbdkit.experiments import ablations

    run(ablations.stages, **options)


@command.command()
@model_option
@click.option(
    "-n", "--windows", default=400, type=click.IntRange(1, 20_000), help="Timed at each batch size."
)
@common_options
def speed(**options: Any) -> None:
    """The real-time factor against the batch size."""
    from sbdkit.experiments import speed

    run(speed.speed, **options)


@command.command()
@click.option("--source", metavar="DATASET|DIR", help="The footage.  [default: the built-in clips]")
@model_option
@click.option("--seed", default=0, type=click.IntRange(0), help="Chooses the two shots.")
@common_options
def responses(**options: Any) -> None:
    """Draw conv5's responses to each class of segment."""
    from sbdkit.experiments import responses

    run(responses.responses, **options)


@command.command()
@reference_option
@click.option("-d", "--detector", "model", default="fast", help="Any detector.")
@common_options
def robustness(**options: Any) -> None:
    """Score again at 60 fps, with borders, darkened and at a low bit rate."""
    from sbdkit.experiments import robustness

    run(robustness.robustness, subject="fast", **options)


@command.command()
@click.argument("baseline", type=click.Choice(["histogram", "liu"]))
@click.argument("data", metavar="DATASET...", nargs=-1, required=True)
@click.option("-o", "--output", type=FOLDER, help="The model's folder.  [default: baselines/BASELINE-tuned]")
@overwrite_option
@workspace_option
def tune(baseline: str, data: tuple[str, ...], **options: Any) -> None:
    """Fit a baseline to labelled videos, for use with -d.

    The constants are chosen on the first dataset. The SVMs of liu learn from all of them.
    """
    from sbdkit.experiments.tuning import tune_baseline

    with progress_bars() as progress:
        click.echo(tune_baseline(baseline, data, progress=progress, **options))
