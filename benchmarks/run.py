"""Runs every speed benchmark, or those named, each in its own process, and prints its peak memory."""

import os
import subprocess
import sys
from pathlib import Path

TOPICS = [
    "sampler",
    "random_speed",
    "one_draw",
    "polytopes",
    "models",
    "peers",
    "mass_speed",
    "reduction",
    "urns",
    "survey_speed",
    "tables",
    "combining",
    "clusters",
]

if __name__ == "__main__":
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n## {topic}\n", flush=True)
        command = [sys.executable, Path(__file__).with_name(f"{topic}.py")]
        process = subprocess.Popen(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
        _, status, usage = os.wait4(process.pid, 0)
        print(f"\nPeak memory: {usage.ru_maxrss / 1e6:.2f} GB")
        if status:
            sys.exit(f"{topic} failed")
