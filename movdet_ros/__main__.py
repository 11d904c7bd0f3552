import sys

from movdet_ros.cli import main

sys.exit(main())
