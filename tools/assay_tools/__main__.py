import sys

from assay_tools.cli import main

sys.exit(main())
