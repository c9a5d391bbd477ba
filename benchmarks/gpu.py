"""Check and time everything that uses CUDA. It needs UHDN_TEST_DATA.

python -m benchmarks.gpu
"""

import subprocess
import sys

from benchmarks.workload import real_data
from uhdn.measure.device import count_gpus

STEPS = {
    "The tests, with those that need CUDA": "pytest -q",
    "Flow on known motion (aim: within 3%)": "benchmarks.flow truth --device cuda",
    "Flow on real clips (aim: all groups, 95% of crops)": "benchmarks.flow agreement --device cuda",
    "Flow's speed (aim: 4×)": "benchmarks.flow speed --device cuda",
    "A whole build": "benchmarks.build",
    "The network (aim: 10 ms, 150 ms)": "benchmarks.network inference --device cuda --compile",
    "Training (aim: 2×)": "benchmarks.network training --device cuda --compile",
}


def main() -> None:
    real_data()
    if not count_gpus():
        sys.exit("torch finds no CUDA GPU.")
    failed = []
    for title, command in STEPS.items():
        print(f"\n{title}", flush=True)
        if subprocess.run([sys.executable, "-m", *command.split()]).returncode:
            failed.append(title)
    sys.exit(f"These failed: {'; '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
