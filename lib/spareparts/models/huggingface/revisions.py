"""The pinned revision of each pretrained model that the book measures. Needs no PyTorch."""

import json
from pathlib import Path

REVISIONS: dict[str, str] = json.loads(Path(__file__).with_suffix(".json").read_bytes())
