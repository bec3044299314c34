"""`python -m gaze_perception` is the `gaze` command."""

import sys

from gaze_perception.cli.main import main

sys.exit(main())
