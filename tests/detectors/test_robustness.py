from pathlib import Path

from sbdkit.experiments.robustness import CHANGES
from tests.support.edited import write_edited_dataset


def test_labels_follow_each_change_so_that_plain_transitions_are_still_found(cli):
    write_edited_dataset(Path("labelled"), one=[(19, 20), (40, 60)])
    cli("experiment", "robustness", "--gt", "labelled")
    page = Path("reports/fast/robustness.md").read_text()
    assert sum("| 1.000 |" in line for line in page.splitlines()) == len(CHANGES)
