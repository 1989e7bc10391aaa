"""One module for each format. Readers convert rows as they stand; `validation` judges them afterwards."""
