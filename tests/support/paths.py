from pathlib import Path

ROOT = Path(__file__).parents[2]
V1 = ROOT / "tests/samples/v1"
