"""``python -m skjam``."""

import sys

from skjam.cli import main

if __name__ == "__main__":
    sys.exit(main())
