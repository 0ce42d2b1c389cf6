"""`python -m agency_cli` is the `agency` command."""

import sys

from agency_cli.main import main

sys.exit(main())
