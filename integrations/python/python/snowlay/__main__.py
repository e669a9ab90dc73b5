"""The `snowlay` command."""

import signal
import sys

from ._engine import command


def main() -> int:
    """Runs the command line of this process, and returns its exit code."""
    # Python's own handler would not run until the command returns.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
