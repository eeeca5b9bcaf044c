"""What installing conda packages puts into an image."""

import hashlib

import pytest
from support.images import Image
from support.packages import PLACEHOLDER, File, Link, Package
from support.tiny_stack import library_files

P = "/opt/bundle"


def image_with(tiny, *packages):
    tiny.publish(*packages)
    return Image(tiny.build(f'[packages]\nconda = ["{packages[0].name}"]'))


@pytest.mark.parametrize("archive_format", [".conda", ".tar.bz2"])
def test_prefixes_are_replaced_and_licences_kept(tiny, archive_format):
    binary = b"\1" + f"{PLACEHOLDER}/lib:{PLACEHOLDER}/lib64".encode() + b"\0end"
    files = {
        "bin/tool": File(f"#!{PLACEHOLDER}/bin/bash\n", mode=0o755, prefix="text"),
        "share/data.bin": File(binary, prefix="binary"),
        "share/unmarked": PLACEHOLDER,
        "bin/alias": Link("tool"),
    }
    image = image_with(tiny, Package("tool", files=files, format=archive_format))

    assert image.text(f"{P}/bin/tool") == "#!/opt/bundle/bin/bash\n"
    assert image.members[f"{P}/bin/tool"].mode == 0o755
    replaced = b"\1/opt/bundle/lib:/opt/bundle/lib64".ljust(len(binary) - 3, b"\0") + b"end"
    assert image.contents[f"{P}/share/data.bin"] == replaced
    assert image.text(f"{P}/share/unmarked") == PLACEHOLDER
    assert image.members[f"{P}/bin/alias"].linkname == "tool"
    assert image.text(f"{P}/share/licenses/tool/LICENSE") == "The licence of tool: MIT\n"
    assert f"{P}/info" not in image


def test_old_packages_list_prefixes_in_has_prefix(tiny):
    files = {"a": "/opt/anaconda1anaconda2anaconda3/x", "b c": f"{PLACEHOLDER}/y"}
    info = {"paths.json": None, "has_prefix": f'a\n{PLACEHOLDER} text "b c"\n'}
    image = image_with(tiny, Package("old", files=files, info=info))
    assert (image.text(f"{P}/a"), image.text(f"{P}/b c")) == (f"{P}/x", f"{P}/y")


def test_a_placeholder_too_short_for_a_binary_is_refused(tiny):
    files = {"data": File(b"/tmp/x/lib\0", prefix="binary", placeholder="/tmp/x")}
    tiny.publish(Package("short", files=files))
    result = tiny.try_build('[packages]\nconda = ["short"]')
    assert result.returncode == 1
    assert "short-1.0-0.conda: data: its placeholder /tmp/x is too short" in result.stderr


def test_noarch_python_goes_to_site_packages_with_entry_points(tiny):
    interpreter = {
        "bin/python": File("#!/bin/bash\n", mode=0o755),
        **library_files("libpython3.12.so.1.0"),
    }
    files = {"site-packages/pure/__init__.py": "", "python-scripts/helper": "x"}
    tiny.publish(
        Package("python", "3.12.1", interpreter),
        Package(
            "pure", files=files, noarch="python", entry_points=["pure-cli = pure.cli:App.main"]
        ),
    )
    tiny.manifest.write_text('[versions]\ncuda = "12.9"\n[packages]\nconda = ["pure"]\n')
    tiny.run("build", tiny.manifest, check=True)

    image = Image(tiny.dir / "tiny.tar")
    assert f"{P}/lib/python3.12/site-packages/pure/__init__.py" in image
    assert f"{P}/lib/python3.12/site-packages/bundleops/__init__.py" in image
    assert image.text(f"{P}/bin/helper") == "x"
    script = image.text(f"{P}/bin/pure-cli")
    assert script.startswith("#!/opt/bundle/bin/python\n")
    assert "from pure.cli import App\n" in script
    assert "sys.exit(App.main())" in script


def test_activation_is_baked_into_the_config(tiny):
    files = {
        "etc/conda/env_vars.d/a.json": '{"FROM_JSON": "1"}',
        "etc/conda/activate.d/10-first.sh": 'export DATA="$CONDA_PREFIX/share/my data"\n'
        "export CONDA_BACKUP_DATA=old NOT_KEPT_BACKUP=old\nunexported=1\nfalse\n",
        "etc/conda/activate.d/20-second.sh": 'export BOTH="$DATA+$FROM_JSON" OVERRIDDEN=package',
    }
    tiny.publish(Package("active", files=files))
    manifest = '[packages]\nconda = ["active"]\n[image]\nenv = { OVERRIDDEN = "manifest" }'
    env = Image(tiny.build(manifest, env={"HOST_ONLY": "1"})).env

    assert env["DATA"] == "/opt/bundle/share/my data"
    assert env["BOTH"] == "/opt/bundle/share/my data+1"
    assert env["OVERRIDDEN"] == "manifest"
    transient = {"CONDA_BACKUP_DATA", "NOT_KEPT_BACKUP", "unexported", "HOST_ONLY", "PWD", "SHLVL"}
    assert not transient & env.keys()


def test_post_link_scripts_run_in_order_on_a_private_copy(tiny):
    first = {
        "bin/.first-post-link.sh": 'echo "$PKG_NAME $PKG_VERSION" >> "$PREFIX/share/order"\n'
        'rm "$PREFIX/share/obsolete"; ln -s order "$PREFIX/share/link"\n',
        "share/order": "packaged\n",
        "share/obsolete": "",
    }
    second = {
        "bin/.a-second-post-link.sh": 'echo second >> "$PREFIX/share/order"\n'
        'mkdir -p /var/lib/made; echo "read me" > "$PREFIX/.messages.txt"\n'
    }
    tiny.publish(
        Package("first", "2.0", first), Package("a-second", files=second, depends=["first"])
    )
    result = tiny.try_build('[packages]\nconda = ["a-second"]', check=True)

    image = Image(tiny.dir / "tiny.tar")
    assert image.text(f"{P}/share/order") == "packaged\nfirst 2.0\nsecond\n"
    assert image.members[f"{P}/share/link"].linkname == "order"
    assert image.members["/var/lib/made"].isdir()
    assert f"{P}/share/obsolete" not in image
    assert f"{P}/.messages.txt" not in image
    assert "read me" in result.stderr
    stored = {path.read_text() for path in tiny.bundle.cache.glob("*/packages/**/share/order")}
    assert stored == {"packaged\n"}


def test_a_failing_post_link_script_stops_the_build(tiny):
    tiny.publish(Package("bad", files={"bin/.bad-post-link.sh": "echo no licence server; exit 3"}))
    result = tiny.try_build('[packages]\nconda = ["bad"]')
    assert result.returncode == 1
    assert "the post-link script of bad failed with status 3" in result.stderr
    assert "no licence server" in result.stderr


def test_the_root_has_what_engines_and_driver_hooks_need(tiny):
    image = Image(tiny.build())
    for path in "/dev /proc /sys /etc/passwd /etc/group /usr/bin/sh /usr/sbin/ldconfig".split():
        assert path in image
    assert image.members["/tmp"].mode == image.members["/var/tmp"].mode == 0o1777
    assert b"/opt/bundle/lib/libnccl.so\0" in image.contents["/etc/ld.so.cache"]
    assert "/etc/debian_version" not in image
    assert f"{P}/x86_64-conda-linux-gnu" not in image
    assert f"{P}/bin/nvcc" not in image
    assert image.env["NVIDIA_REQUIRE_CUDA"] == "cuda>=12.0"
    assert image.env["LD_LIBRARY_PATH"] == "/usr/local/nvidia/lib64"

    for line in image.text(f"{P}/share/bundle/files.sha256").splitlines():
        digest, path = line.split("  ", 1)
        assert hashlib.sha256(image.contents[path]).hexdigest() == digest


def test_a_replaced_search_path_keeps_what_must_be_on_it(tiny):
    env = Image(tiny.build('[image]\nenv = { PATH = "/app", LD_LIBRARY_PATH = "/app/lib" }')).env
    assert env["PATH"] == "/app:/opt/bundle/bin"
    assert env["LD_LIBRARY_PATH"] == "/app/lib:/usr/local/nvidia/lib64"
