"""`python -m tryon`, which launchers such as torchrun need."""

import sys

from tryon.cli import main

sys.exit(main())
