import sys

from ctx_priming_ros.cli.main import main

sys.exit(main())
