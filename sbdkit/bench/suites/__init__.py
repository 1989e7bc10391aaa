"""Each module here is a suite of `sbdkit bench`, with `ORDER: int` and `run(bench: Bench) -> Section`."""
