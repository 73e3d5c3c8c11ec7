"""Runs the benchmarks named, or else most of those behind docs/evidence/speed.md."""

import subprocess
import sys

PAGE = ["whole", "songs", "features", "recommended", "common", "timbre", "processing", "musicnn"]
PAGE += ["degradations", "study", "separation_speed", "learning", "targets", "duplicates", "tables"]
PAGE += ["python_api", "report", "everything", "growth", "catalogue"]

for name in sys.argv[1:] or PAGE:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"{__package__}.{name}"], check=True)
