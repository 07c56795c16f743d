import subprocess
import sys

import pytest

from tests.support import EXAMPLES


@pytest.mark.skipif(sys.platform != "linux", reason="forks after loading native libraries")
def test_a_short_campaign_of_faults_loses_nothing(tiny):
    script = EXAMPLES.parent / "benchmarks/faults.py"
    command = [sys.executable, script, "--rounds", "10", "--model", tiny]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert sum(int(line.rpartition(" ")[2]) for line in done.stdout.splitlines()) == 10
