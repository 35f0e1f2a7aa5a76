"""``python -m mcstats``"""

import sys

from mcstats.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
