"""The version of the package, and of the files that it writes."""

VERSION = "0.2.0"

RESULTS_FORMAT = 1
CHECKPOINT_FORMAT = 3
