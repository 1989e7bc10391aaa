"""The smallest DeepSBD recipe, with data for it."""

from pathlib import Path

from tests.support.edited import write_edited_dataset

SOURCE = '[[data]]\nname = "{}"\nkind = "{}"\ndataset = "labelled"\n'
RECIPE = f"""
network = "deepsbd"

[schedule]
steps = 4
batch = 2
learning_rate = 0.01
checkpoint_steps = 2

[settings]
initialisation = "differences"
segment_sources = ["S"]
segments_per_class = 10
svm_windows = 4
validation_windows = 2
network = {{ classes = 4, width = 0.01, side = 16, normalisation = "batch", centring = "window" }}

{SOURCE.format("S", "synthetic")}
{SOURCE.format("r", "real")}
{SOURCE.format("BT-mined", "real")}
"""


def write_recipe(text=RECIPE):
    if not Path("labelled").exists():
        write_edited_dataset(Path("labelled"), one=[(29, 30), (50, 60)], two=[(44, 45)])
    Path("tiny.toml").write_text(text)
    return Path("tiny.toml")
