"""Studies built on the public interface of mcstats."""

import atexit
import gc
import os
import signal
import sys

# Under ``python -m studies...``, a study's package loads NumPy before its command starts.
if sys.argv[:1] == ["-m"] and sys.orig_argv[-len(sys.argv)].removeprefix("-m").startswith(
    "studies."
):
    gc.set_threshold(20_000)  # imports make no garbage, and searching them for it is slow
    atexit.register(gc.freeze)  # and so is the last search, as Python exits
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))  # there is nothing to save yet
