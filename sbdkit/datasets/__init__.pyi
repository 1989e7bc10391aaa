from .ingestion import ingest as ingest
from .loading import load_dataset as load_dataset
from .loading import load_run as load_run
from .readers.parquet import write_dataset as write_dataset
from .readers.parquet import write_run as write_run
from .readers.two_csv import write_two_csv as write_two_csv
from .summary import describe_dataset as describe_dataset
from .summary import list_datasets as list_datasets
