"""python -m benchmarks [MODULE…]"""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.pop("TCK_REPORT_DIR", None)

found = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]) if module.name[0] != "_"]
missed = False
for name in sys.argv[1:] or found:
    for figure in getattr(importlib.import_module(f"benchmarks.{name}"), "figures", tuple)():
        met = figure.value <= figure.limit
        missed |= not met
        verdict = "met   " if met else "MISSED"
        print(f"{verdict} {figure.value:7.2f} (at most {figure.limit:g})  {figure.name}: {figure.detail}", flush=True)
sys.exit(missed)
