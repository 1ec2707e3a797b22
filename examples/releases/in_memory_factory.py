"""The factory of ../environments, without its `seed`: these releases cannot change a flag."""

import runpy
from pathlib import Path

provider = runpy.run_path(str(Path(__file__).parents[1] / "environments/in_memory_factory.py"))["provider"]
