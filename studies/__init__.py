"""Studies built on the public interface of mcstats."""

import os
import signal
import sys

# Under ``python -m studies...``, a study's package loads NumPy before its command can catch
# Ctrl-C. Until then there is nothing to save, and no call for a traceback.
if (
    sys.argv[:1] == ["-m"]
    and sys.orig_argv[-len(sys.argv)].removeprefix("-m").startswith("studies.")
    and signal.getsignal(signal.SIGINT) is signal.default_int_handler
):
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))
