"""Prints every table of docs/performance.md, or those of the benchmarks named."""

import subprocess
import sys

PAGE = ["whole", "songs", "common", "features", "timbre", "processing", "degradations", "study"]
PAGE += ["learning", "targets", "everything", "growth"]

for name in sys.argv[1:] or PAGE:
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"{__package__}.{name}"], check=True)
