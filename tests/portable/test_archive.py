"""The archive of `make portable`, on a machine that has only glibc 2.28."""

import json
import re
import shutil
import tarfile

import pytest
from portable.old_host import private_network
from support.engines import daemon, system_program
from support.programs import ROOT
from support.server import IMPATIENT, Server
from support.tiny_stack import compile_c

pytestmark = [pytest.mark.cold, pytest.mark.portable, pytest.mark.real]

RHEL_AUTHORITIES = "/etc/pki/tls/certs/ca-bundle.crt"
PRINT_ENVIRONMENT = r"""
#include <stdio.h>
int main(int argc, char **argv, char **variables)
{
    FILE *out = fopen("/home/seen", "w");
    while (*variables)
        fprintf(out, "%s\n", *variables++);
    return 1;
}
"""


def test_it_builds_the_same_image_offline_and_runs_it(near, host):
    near.run("fetch", "minimal.toml", "--to", host.home / "packages", check=True)
    for name in ("minimal.toml", "minimal.lock"):
        shutil.copy(near.dir / name, host.home)
    with private_network():
        built = host.run("build", "minimal.toml", "--offline", "--from", "packages", "--json")
        host.run("run", "minimal.tar", "--no-gpu")
    ordinary = near.run("inspect", "minimal.tar", "--json", check=True)
    assert json.loads(built.stdout)["id"] == json.loads(ordinary.stdout)["id"]
    assert (host.home / "minimal.tar").read_bytes() == (near.dir / "minimal.tar").read_bytes()


@pytest.mark.parametrize(
    "authorities",
    [RHEL_AUTHORITIES, "/etc/ssl/certs/ca-certificates.crt", "/etc/ssl/ca-bundle.pem"],
)
def test_it_resolves_names_and_trusts_what_the_host_does(tiny, host, site, authorities):
    host.write("/home/tiny.toml", tiny.write().read_text())
    with Server(tiny.channel.parent, site.certificate) as server:
        env = {**IMPATIENT, "CONDA_CHANNEL_ALIAS": f"https://site.test:{server.server_port}"}
        assert "SSL_CERT_FILE" in host.run("lock", "tiny.toml", env=env, status=1).stderr
        host.write(authorities, site.authority)
        host.run("lock", "tiny.toml", env=env)
    assert '"nccl"' in (host.home / "tiny.lock").read_text()


def test_it_pushes_to_a_registry_with_tls(host, site, tmp_path):
    host.write(RHEL_AUTHORITIES, site.authority)
    shutil.copytree(ROOT / "tests/formats/1", host.home / "in")
    pem = str(site.certificate)
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(tmp_path / "registry")}},
        "http": {"addr": "127.0.0.1:443", "tls": {"certificate": pem, "key": pem}},
    }
    (tmp_path / "registry.yml").write_text(json.dumps(settings))
    command = [system_program("docker-registry"), "serve", tmp_path / "registry.yml"]
    with daemon(command, tmp_path / "registry.log", "listening on"):
        host.run("push", "in/new.tar", "site.test/ml/app:1")
        host.run("pull", "site.test/ml/app:1", "-o", "pulled.tar")
    host.run("verify", "pulled.tar", "--key", "in/key.pub")
    assert (host.home / "pulled.tar").read_bytes() == (host.home / "in/new.tar").read_bytes()


def test_it_reads_what_powershell_writes(tiny, host):
    shutil.copytree(tiny.channel, host.home / "mirror/conda-forge")
    host.write("/home/environment.yml", "dependencies:\n  - grep\n".encode("utf-16"))
    env = {"CONDA_CHANNEL_ALIAS": "file:///home/mirror"}
    host.run("init", "--from", "environment.yml", "app.toml", env=env)
    assert "grep" in (host.home / "app.toml").read_text()


def test_the_users_library_path_reaches_other_programs_only(host):
    host.write("/modules/libcurl.so.4", "not a library")
    spy = compile_c(PRINT_ENVIRONMENT, "-static")
    host.write("/usr/bin/nvidia-smi", spy).chmod(0o755)
    host.run("init", "--probe", env={"LD_LIBRARY_PATH": "/modules"}, status=1)
    seen = (host.home / "seen").read_text().split()
    assert sorted(seen) == ["HOME=/home", "LD_LIBRARY_PATH=/modules", "PATH=/usr/bin"]


def test_a_copy_of_the_launcher_says_to_use_a_link(host):
    stray = host.write("/usr/bin/bundle", (host.root / host.program[1:]).read_bytes())
    stray.chmod(0o755)
    assert "link to its bin/bundle" in host.run("--version", program="bundle", status=1).stderr
    stray.unlink()
    stray.symlink_to(host.program)
    assert host.run("--version", program="bundle").stdout.startswith("bundle ")


def test_each_carried_file_has_its_licence_and_source(archive):
    with tarfile.open(archive) as tar:
        files = {each.name.partition("/")[2]: each for each in tar if each.isfile()}
        notices = "share/doc/bundle/libraries"
        rows = tar.extractfile(files[f"{notices}/files.txt"]).read().decode().splitlines()
    carried = {name for name in files if name.startswith("lib")}
    assert {row.split()[0] for row in rows} == carried - {"lib/bundle", "lib/gconv/gconv-modules"}
    for _, package, source in map(str.split, rows):
        assert files[f"{notices}/{package}.copyright"].size > 0
        assert re.fullmatch(r"[\w.+-]+=\d\S*", source)
    assert f"{notices}/common-licenses/LGPL-3" in files
