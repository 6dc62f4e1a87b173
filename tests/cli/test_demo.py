import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness.running import TICKER, environment
from harness.waiting import wait_for


@pytest.mark.slow
@pytest.mark.cluster
def test_the_empty_demo_is_a_cluster_to_join_until_it_is_stopped(tmp_path):
    log = tmp_path / "demo.log"
    with log.open("wb") as output:
        demo = subprocess.Popen([*TICKER, "demo", "--empty"], env=environment(), stdout=output, stderr=output)
    try:
        wait_for(lambda: "Ctrl-C" in log.read_text(), 120)
        script = re.findall("^export .*", log.read_text(), re.M)
        script += ["kubectl create deployment web --image=app:1", "ticker status --unmanaged"]
        variables = environment(HOME=str(tmp_path))
        joined = subprocess.run(["sh", "-ec", "\n".join(script)], env=variables, capture_output=True, text=True)
        assert re.search("deploy/web +NotOptedIn", joined.stdout), joined.stderr
    finally:
        demo.send_signal(signal.SIGTERM)
    assert demo.wait(60) == 0
    assert not Path(script[0].partition("=")[2]).exists()
