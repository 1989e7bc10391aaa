"""The process that runs the command line."""

import atexit
import gc
import os


def run() -> None:
    # Imports make many objects and no garbage. Searching them, on the way and again at exit, would
    # take a sixth of the time for a short clip.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # NumPy's matrices are all small here, and idle BLAS threads would spin on the cores that decode.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from sbdkit.cli import main

    main(prog_name="sbdkit")


if __name__ == "__main__":
    run()
