import contextlib
import os
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def engine_home():
    """`with engine_home() as home:` gives a directory for an engine's state.

    Its path is short, as sockets need. It is in memory, where overlays can be mounted even if the
    tests run in a container; elsewhere an engine would copy the whole image for each layer.
    """
    if os.geteuid() != 0:
        pytest.skip("starting a private container engine takes root")

    @contextlib.contextmanager
    def make():
        with tempfile.TemporaryDirectory(prefix="engine") as name:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "none", name], check=True)
            try:
                yield Path(name)
            finally:
                subprocess.run(["umount", "--lazy", name], check=True)

    return make
