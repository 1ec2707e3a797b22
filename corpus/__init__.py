"""Real bugs of OpenFeature providers, re-enacted as defects. See README.md."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build/corpus"
