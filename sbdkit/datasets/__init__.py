"""Annotations and runs in every known format, and the manifests that store them."""

from sbdkit.datasets.ingestion import ingest
from sbdkit.datasets.loading import load_dataset, load_run
from sbdkit.datasets.readers.parquet import write_dataset, write_run
from sbdkit.datasets.readers.two_csv import write_two_csv
from sbdkit.datasets.summary import describe_dataset, list_datasets

__all__ = [
    "describe_dataset",
    "ingest",
    "list_datasets",
    "load_dataset",
    "load_run",
    "write_dataset",
    "write_run",
    "write_two_csv",
]
