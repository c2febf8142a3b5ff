"""Tasks and jobs recorded with Hadoop 3.4.1 and its example binaries."""

import json
from pathlib import Path

RECORDED = json.loads(Path(__file__).with_name("transcripts.json").read_text())
INPUT = bytes.fromhex(RECORDED["input_hex"])
