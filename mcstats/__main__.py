"""``python -m mcstats``, and the ``mcstats`` command."""

import gc
import os
import signal
import sys


def main() -> int:
    # Until the command has loaded there is nothing to save, and no call for a traceback.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
    gc.set_threshold(20_000)  # imports make no garbage, and searching them for it is slow
    from mcstats.cli.main import main

    return main()


if __name__ == "__main__":
    sys.exit(main())
