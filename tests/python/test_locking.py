"""What `bundle lock` makes of packages.pypi."""

import base64
import hashlib

import pytest
from support.keys import AUTHORITY_VARIABLES, loopback_certificate
from support.packages import Package
from support.server import Server, answer
from support.wheels import Index, metadata, wheel

pytestmark = pytest.mark.real


def conda_module(conda_name, name, version, more=""):
    files = {
        f"site-packages/{name}.py": "origin = 'conda'\n",
        f"site-packages/{name}-{version}.dist-info/METADATA": metadata(name, version, more=more),
    }
    return Package(conda_name, version, files, depends=["python"], noarch="python")


def test_pins_the_best_file_for_the_images_python_and_glibc(project):
    tags = ["py3-none-any", "cp38-abi3-manylinux_2_28_x86_64", "cp312-cp312-manylinux_2_39_x86_64"]
    best = wheel("fast", tag="cp312-cp312-manylinux2014_x86_64")
    needs = ["fast", "absent; sys_platform == 'win32'", "absent; python_version < '3.12'"]
    project.index.publish(best, *(wheel("fast", tag=tag) for tag in tags))
    project.index.publish(wheel("fast", "2.0", tag="cp313-cp313-manylinux2014_x86_64"))
    project.index.publish(wheel("top", requires=needs))
    project.write('pypi = ["Top"]')
    project.run("lock")

    assert project.versions() == {"top": "1.0", "fast": "1.0"}
    fast = project.locked()["fast"]
    assert (fast["file"], fast["size"]) == (best[0], len(best[1]))
    assert fast["sha256"] == hashlib.sha256(best[1]).hexdigest()
    assert "127.0.0.1" not in (project.dir / "app.lock").read_text()


def test_keeps_its_pins_until_told_to_update(project):
    project.index.publish(wheel("old"))
    project.write('pypi = ["old"]')
    project.run("lock")
    project.index.publish(wheel("old", "2.0"), wheel("added"))

    project.server.requests.clear()
    project.run("lock")
    assert project.server.requests == []

    project.write('pypi = ["old", "added"]')
    assert '"added" is new' in project.refusal("build", "--locked")
    project.run("lock")
    assert project.versions() == {"old": "1.0", "added": "1.0"}
    project.run("lock", "--update")
    assert project.versions()["old"] == "2.0"

    project.write("")
    project.run("lock")
    assert project.versions() == {}


def test_resolves_around_what_conda_provides(project):
    extra = 'Provides-Extra: fast\nRequires-Dist: helper; extra == "fast"\n'
    project.conda.append(conda_module("py-shared", "shared", "1.5", extra))
    project.index.publish(wheel("shared", "3.0"), wheel("helper"))
    project.index.publish(wheel("top", "1.0", requires=["shared[fast]"]))
    project.index.publish(wheel("top", "2.0", requires=["shared>=2"]))
    project.write('conda = ["py-shared"]\npypi = ["top"]')
    project.run("lock")
    assert project.versions() == {"top": "1.0", "helper": "1.0"}

    project.write('conda = ["py-shared"]\npypi = ["top==2.0"]')
    assert "conda provides shared 1.5" in project.refusal("lock")


def test_asks_conda_for_a_version_that_the_wheels_allow(project):
    project.conda += [conda_module("py-shared", "shared", each) for each in ("1.0", "1.5", "3.0")]
    project.index.publish(wheel("shared", "1.9"), wheel("top", requires=["shared<2"]))
    project.write('conda = ["py-shared"]\npypi = ["top"]')
    project.run("lock")
    assert project.locked("conda")["py-shared"]["version"] == "1.5"
    assert project.versions() == {"top": "1.0"}
    project.run("lock", "--locked")


def test_moves_conda_before_it_searches_older_releases(project):
    project.conda += [conda_module("py-shared", "shared", each) for each in ("1.5", "3.0")]
    project.index.publish(
        wheel("shared", "1.9"), wheel("top", "1.0"), wheel("top", "2.0", requires=["shared<2"])
    )
    project.write('conda = ["py-shared"]\npypi = ["top"]')
    project.run("lock")
    assert project.locked("conda")["py-shared"]["version"] == "1.5"
    assert project.versions() == {"top": "2.0"}
    assert not project.server.paths("*/top-1.0*")


def test_reads_requirements_files_as_people_save_them(project):
    hashed = wheel("hashed")
    local, found = wheel("local", requires=["plain"]), wheel("found")
    project.index.publish(wheel("plain"), wheel("plain", "2.0"), hashed)
    digest = hashlib.sha256(hashed[1]).hexdigest()
    text = (
        "\ufeff# pinned\r\n-c limits.txt\r\n\r\n--find-links=links\r\nfound  # beside us\r\n"
        f"hashed==1.0 \\\r\n    --hash=sha256:{digest}\r\nmy wheels/{local[0]}"
    )
    files = {"all.txt": text, "limits.txt": "plain<2\n", f"my wheels/{local[0]}": local[1]}
    project.write_files("needs", {**files, f"links/{found[0]}": found[1]})
    project.write('pypi = ["-r needs/all.txt"]')
    project.run("lock")
    assert project.versions() == dict.fromkeys(["plain", "hashed", "local", "found"], "1.0")
    assert project.locked()["local"]["path"] == f"needs/my wheels/{local[0]}"
    assert str(project.dir) not in (project.dir / "app.lock").read_text()

    for gap in (" ", "\t"):
        project.write_files("needs", {"all.txt": f"hashed==1.0{gap}--hash=sha256:{'0' * 64}"})
        assert "--hash options do not allow" in project.refusal("lock")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("fine\n-e\n", "needs.txt:2: -e needs a value"),
        ("x @ hg+https://me:secret@example.invalid/x", "git+https://HOST"),
        ("git+git@example.invalid:team/x.git", "git+ssh://git@HOST"),
        ("git+file:///x.git@--quiet", "no branch, tag or commit"),
        ("git+file:///x.git#subdirectory=../y", "leads out of it"),
        ("a --hash=sha256:00 \\\nb\n", '"b" cannot follow --hash'),
        ("--prefer-binary b", '"b" cannot follow --prefer-binary'),
        ("--no-index --user", "does not take the option --user"),
        ("# old line ends\r-e\r", "needs.txt:2: -e needs a value"),
        ("-r needs.txt", "include each other"),
        ("-r absent.txt", "absent.txt"),
        ("fine\n".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_refuses_a_malformed_line_before_any_request(project, text, message):
    project.write_files(".", {"needs.txt": text})
    project.write('pypi = ["-r needs.txt"]')
    said = project.refusal("lock", status=2)
    assert message in said
    assert "secret" not in said


def test_a_hash_binds_a_wheel_named_by_path_and_require_hashes_binds_all(project):
    name, data = wheel("local", requires=["plain"])
    project.index.publish(wheel("plain"))
    project.write_files(".", {name: data, "needs.txt": f"./{name} --hash=sha256:{'0' * 64}"})
    project.write('pypi = ["-r needs.txt"]')
    assert "--hash options do not allow" in project.refusal("lock")
    text = f"--require-hashes\n./{name} --hash=sha256:{hashlib.sha256(data).hexdigest()}\n"
    project.write_files(".", {"needs.txt": text})
    (lacking,) = [line for line in project.refusal("lock").splitlines() if "plain==" in line]
    project.write_files(".", {"needs.txt": text + lacking})
    project.run("lock")
    assert project.versions() == {"local": "1.0", "plain": "1.0"}


def test_what_a_constraints_file_includes_only_limits_versions(project):
    project.index.publish(wheel("plain"), wheel("plain", "2.0"), wheel("other"))
    project.write_files(".", {"limits.txt": "-r more.txt", "more.txt": "plain<2\nother"})
    project.write('pypi = ["plain", "-c limits.txt"]')
    assert "only limits versions" in project.run("lock").stderr
    assert project.versions() == {"plain": "1.0"}


def test_a_variable_in_a_wheels_url_stays_out_of_the_lock_and_the_image(project):
    inner = wheel("inner", files={"inner.py": f"# {project.dir}"})
    outer = wheel("outer", files={"outer.py": f"# {project.dir}"})
    project.write_files("www/hunter2", dict([inner]))
    project.write_files("www", dict([outer]))
    url = project.server.url
    lines = f"inner @ {url}/${{PLACE}}/{inner[0]}\nouter @ {url}/{outer[0]}?key=${{KEY}}"
    project.write_files(".", {"needs.txt": lines})
    project.write('pypi = ["-r needs.txt"]')
    project.run("lock", env={"PLACE": "hunter2", "KEY": "hunter2"})
    project.run("build", "--locked", env={"PLACE": "hunter2", "KEY": "hunter2-renewed"})
    assert any(each.target.endswith("=hunter2-renewed") for each in project.server.requests)
    for stored in ("app.lock", "app.tar"):
        assert b"hunter2" not in (project.dir / stored).read_bytes()


def test_an_extra_index_may_need_a_login_and_lack_hashes(project):
    private = wheel("private", files={"private.py": f"# {project.server.url}"})
    Index(project.server.root / "team", with_hashes=False).publish(private)
    login = "Basic " + base64.b64encode(b"me:secret").decode()
    rule = project.server.behaviour_for
    project.server.behaviour_for = lambda request: (
        answer(401)
        if request.path.startswith("/team") and request.headers.get("authorization") != login
        else rule(request)
    )
    url = project.server.url.replace("://", "://me:secret@")
    project.write(f'pypi = ["private"]\nindexes = ["{url}/team/simple"]')
    said = project.run("lock").stderr
    assert project.locked()["private"]["sha256"] == hashlib.sha256(private[1]).hexdigest()
    assert "secret" not in said + (project.dir / "app.lock").read_text()


@pytest.mark.parametrize("variable", AUTHORITY_VARIABLES)
def test_uv_trusts_the_authority_that_downloads_do(project, variable):
    project.index.publish(wheel("plain"))
    project.write('pypi = ["plain"]')
    project.run("lock")  # all that comes from conda-forge is now in the cache
    certificate, authority = loopback_certificate(project.dir)
    with Server(project.server.root, certificate=certificate) as server:
        server.behaviour_for = project.server.behaviour_for
        project.env.update(dict.fromkeys(AUTHORITY_VARIABLES))
        project.env.update(UV_DEFAULT_INDEX=f"{server.url}/simple", UV_HTTP_RETRIES=0)
        project.write('pypi = ["plain>=1"]')
        assert "set SSL_CERT_FILE" in project.refusal("lock")
        project.run("lock", env={variable: authority})
    assert project.versions() == {"plain": "1.0"}


def nvidia_wheels(project):
    project.index.publish(
        wheel("nvidia-cuda-runtime", "13.0.96"),
        wheel("framework", "1.0"),
        wheel("framework", "3.0", requires=["nvidia-cuda-runtime==13.0.96"]),
        wheel("arrays-cuda11x"),
    )


@pytest.mark.parametrize(
    ("wanted", "messages"),
    [
        ("framework==3.0", ["app.toml:4", "is for CUDA 13", 'versions.cuda = "13"']),
        ("framework[cuda13]", ["framework[cuda13] 3.0 -> nvidia-cuda-runtime"]),
        ("arrays-cuda11x", ["is for CUDA 11", "versions.toolkit"]),
    ],
)
def test_refuses_wheels_that_need_another_stack(project, wanted, messages):
    nvidia_wheels(project)
    project.write(f'pypi = ["{wanted}"]')
    said = project.refusal("lock")
    assert all(message in said for message in messages), said
    assert not (project.dir / "app.lock").exists()


def test_a_lock_may_be_newer_than_the_cached_page_of_the_index(project):
    def serve_cacheable_pages(handler):
        headers = {"Content-Type": "text/html", "Cache-Control": "max-age=600"}
        handler.reply(200, (handler.file / "index.html").read_bytes(), headers)

    project.server.behave()
    project.server.misbehave("*/", serve_cacheable_pages)
    old, new = (wheel("plain", v, files={"plain.py": f"# {project.server.url}"}) for v in "12")
    project.index.publish(old)
    project.write('pypi = ["plain"]')
    project.run("lock")
    Index(project.server.root / "ahead").publish(new)
    project.run("lock", "--update", env={"UV_DEFAULT_INDEX": f"{project.server.url}/ahead/simple"})

    said = project.refusal("build")
    assert "plain==2" in said and "wait for a mirror that is behind" in said
    project.index.publish(new)
    project.run("build")
    assert project.python("import importlib.metadata as m; print(m.version('plain'))") == "2"
