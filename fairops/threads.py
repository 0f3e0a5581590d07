"""One thread for the numerical libraries, so that no result depends on the number of cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import ThreadpoolController

ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit the libraries that are loaded, and those that are first imported within the block.

    threadpoolctl reaches only the former. The latter read the variables as they load, and get
    their usual number of threads afterwards.
    """
    loaded, before = ThreadpoolController(), {name: os.environ.get(name) for name in ONE_THREAD}
    os.environ.update(ONE_THREAD)
    try:
        with loaded.limit(limits=1):
            yield
    finally:
        for name, value in before.items():
            os.environ.pop(name, None) if value is None else os.environ.update({name: value})
        known = loaded.info()
        usual = max((one["num_threads"] for one in known), default=1)
        if usual > 1:
            for library in ThreadpoolController().lib_controllers:
                if library.filepath not in {one["filepath"] for one in known}:
                    library.set_num_threads(usual)
