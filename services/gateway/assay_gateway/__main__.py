import sys

from assay_gateway.cli import main

sys.exit(main())
