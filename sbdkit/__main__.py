"""The process that runs the command line."""

import atexit
import gc
import os
import sys


def run() -> None:
    # Imports make many objects and no garbage. Searching them would only slow the start.
    gc.set_threshold(50_000)
    # NumPy's matrices are all small here, and idle BLAS threads would spin on the cores that decode.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    statuses: list[object] = []
    atexit.register(_leave_at_once, statuses)  # first, so that it runs after the libraries' own handlers
    from sbdkit.cli import main

    try:
        main(prog_name="sbdkit")
    except SystemExit as ending:
        statuses.append(ending.code)
        raise


def _leave_at_once(statuses: list[object]) -> None:
    """After success, do not take the modules apart one by one."""
    if statuses == [0]:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(0)


if __name__ == "__main__":
    run()
