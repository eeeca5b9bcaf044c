"""What a build step can and cannot reach."""

import os
import subprocess

import pytest
from support.packages import Package
from support.programs import BUNDLE
from support.server import Server


def in_build_root(tiny, script, **options):
    return tiny.run("shell", tiny.write(), "--", "bash", "-c", script, **options)


def test_shell_has_the_locked_compilers_and_passes_the_status_on(tiny):
    result = in_build_root(
        tiny, 'echo "$CC $CUDA_HOME $PWD"; ls $CUDA_HOME/bin/nvcc tiny.toml; exit 7'
    )
    assert result.stdout.split() == [
        *("gcc", "/usr/local/cuda", "/src", "/usr/local/cuda/bin/nvcc", "tiny.toml")
    ]
    assert result.returncode == 7


def test_nothing_of_the_host_is_visible(tiny):
    home = tiny.dir / "home"
    home.mkdir()
    script = f"env; cat /proc/1/environ; ls -d /proc/[0-9]*; ls {home} /proc/1/root{home}"
    result = in_build_root(tiny, script, env={"HOME": home, "API_TOKEN": "hunter2"})
    assert "hunter2" not in result.stdout
    assert "HOME=/tmp\n" in result.stdout
    assert result.stderr.count(str(home)) == 2
    assert len([line for line in result.stdout.split() if line.startswith("/proc/")]) <= 3


def test_the_store_and_the_sources_cannot_be_written(tiny):
    script = """
        for file in /opt/bundle/lib/libnccl.so.2 /src/tiny.toml /new; do echo x >> $file; done
        while read -r name value; do [[ $name = CapEff: ]] && echo $value; done < /proc/self/status
        echo x > /tmp/scratch && cat /tmp/scratch
    """
    result = in_build_root(tiny, script)
    assert result.stderr.count("Read-only file system") == 3
    assert result.stdout.split() == ["0" * 16, "x"]


def test_there_is_no_network(tiny):
    with Server(tiny.dir) as server:
        script = f"echo > /dev/tcp/127.0.0.1/{server.server_port}; cat /proc/net/dev"
        result = in_build_root(tiny, script)
    assert "Connection refused" in result.stderr
    assert [line.split(":")[0].strip() for line in result.stdout.splitlines()[2:]][0] == "lo"
    assert "eth" not in result.stdout


def test_a_script_that_leaves_a_daemon_does_not_hold_up_the_build(tiny):
    tiny.publish(Package("daemon", files={"bin/.daemon-post-link.sh": "sleep 31415 &"}))
    tiny.build('[packages]\nconda = ["daemon"]', timeout=120)
    assert subprocess.run(["pgrep", "-f", "^sleep 31415"]).returncode == 1


@pytest.mark.cold
def test_a_host_that_forbids_user_namespaces_is_told_how_to_allow_them(tiny):
    """The limit is lowered only inside a namespace of this test's own."""
    script = 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"'
    result = subprocess.run(
        ["unshare", "-Ur", "sh", "-c", script, "sh", BUNDLE, "build", tiny.write()],
        env={**os.environ, **tiny.env, "BUNDLE_CACHE": tiny.bundle.cache},
        cwd=tiny.dir,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 1
    assert "this host forbids user namespaces" in result.stderr
    assert "sysctl -w user.max_user_namespaces=" in result.stderr
