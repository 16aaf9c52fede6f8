"""The `tideflow` command."""

import signal
import sys
import warnings

from tideflow._core.saved_model import run_command


def main() -> None:
    # It ends on Ctrl-C or a closed pipe, and warns, as the program built from C++ does.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    warnings.showwarning = lambda message, *_, **__: print(f"Warning: {message}", file=sys.stderr)
    sys.exit(run_command(sys.argv[1:]))


if __name__ == "__main__":
    main()
