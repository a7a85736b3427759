"""Files that ship with IBT Studio: models, icons and style sheets."""

from pathlib import Path

ROOT = Path(__file__).parent
