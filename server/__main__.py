import sys

from tiebreak.server.cli.main import main

sys.exit(main())
