import sys

from movdet_ros.cli.main import main

sys.exit(main())
