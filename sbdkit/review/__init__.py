"""`sbdkit review`: checking, correcting and labelling whole videos in a local web page."""

from sbdkit.review.opening import open_review
from sbdkit.review.results import corrected_run, save_dataset

__all__ = ["corrected_run", "open_review", "save_dataset"]
