"""Manifests as people write them: read as meant, or refused with the line and the cause."""

import pytest
from support.manifests import manifest_print, manifest_read
from support.programs import ROOT

CUDA = 'versions.cuda = "12.9"\n'
HASH = "0123456789abcdef" * 4
KERNEL = '[[kernel]]\nname = "k"\n'


@pytest.fixture
def project(tmp_path):
    """A directory whose name is hard on globs and shells, with some sources in it."""
    directory = tmp_path / "模型 [v2] *"
    for name in "ops/b.cu ops/a.cu ops/a.cuh ops/test.cu ops/deep/c.cpp ops/.git/x.cu".split():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).touch()
    return directory


@pytest.fixture
def save(project):
    def write(text, name="m.toml"):
        (project / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return project / name

    return write


def test_defaults(save):
    manifest = manifest_read(save(CUDA, "Trainer.toml"))
    assert manifest["image"] == {
        "name": "localhost/trainer",
        "tag": "latest",
        "compression": "gzip",
        "trim": False,
        "compiler": "none",
        "env": [],
        "imports": [],
    }
    assert manifest["versions"]["glibc"] == "2.28"
    assert manifest["target"] == {"gpus": ["sm_80", "sm_90"], "driver": None, "cpu": None}
    assert manifest["packages"]["channels"] == ["conda-forge"]


def test_every_key_arrives(tmp_path):
    for name in ("LICENSE", "docs", "kernels"):
        (tmp_path / name).symlink_to(ROOT / name)
    path = tmp_path / "m.toml"
    path.write_bytes((ROOT / "tests/fuzz/seeds/manifest/every_key.toml").read_bytes())
    manifest = manifest_read(path)

    def download(name):
        url = f"https://example.com/{name}"
        return {"written": url, "url": url, "sha256": HASH}

    docs = {"written": "docs", "path": f"{tmp_path}/docs"}
    assert manifest["image"] == {
        "name": "registry.example:5000/team/trainer",
        "tag": "1.10",
        "compression": "zstd",
        "trim": True,
        "compiler": "c",
        "env": ["NCCL_DEBUG=WARN", "NOTE=模型", "THREADS=4"],
        "imports": ["torch.nn"],
    }
    assert manifest["versions"] == {
        "cuda": "12.9",
        "gcc": "13",
        "nccl": ">=2.26,<2.30",
        "libstdcxx": "14",
        "python": "3.10",
        "glibc": "2.28",
        "without_python": False,
        "toolkit": [docs, download("nvcc.tar.xz")],
    }
    assert manifest["target"] == {
        "gpus": ["sm_80", "sm_90", "sm_90a", "sm_100f+ptx"],
        "driver": "535.104.05",
        "cpu": "x86-64-v2",
    }
    assert manifest["packages"] == {
        "channels": ["conda-forge"],
        "conda": ["libcublas"],
        "build": ["cutlass"],
        "pypi": ["safetensors"],
        "indexes": ["https://example.com/simple"],
    }
    assert manifest["files"] == [[f"{tmp_path}/LICENSE", "/app/LICENSE"]]
    (kernel,) = manifest["kernel"]
    assert "kernels/training/adam.cu" in kernel.pop("sources")
    assert kernel == {
        "name": "myops",
        "std": "c++20",
        "include": ["kernels/include"],
        "flags": ["-O3"],
        "libraries": ["cublas"],
        "test": "kernels/training/adam_check.c",
    }
    assert manifest["extension"] == [
        {
            "source": download("ext.tar.gz"),
            "env": ["WITH_FP8=1"],
            "patches": [f"{tmp_path}/LICENSE"],
            "vendor": {"third_party/docs": docs, "third_party/json": download("json.tar.gz")},
            "command": "python setup.py bdist_wheel",
            "imports": ["ext"],
        }
    ]
    assert manifest["audit"] == {
        "libraries": ["libibverbs.so.1"],
        "waive": [["library", "/opt/bundle/lib/libtk8.6.so", "libX11.so.6", "never loaded"]],
    }


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: text.replace(" = ", "\t=\t").replace("\n[", " # 注释\n\n  ["),
    ],
    ids=["crlf", "bom", "bom-crlf", "no-last-newline", "tabs-and-comments"],
)
def test_the_way_it_was_saved_changes_nothing(save, resave):
    text = (
        'image = { env = { A = "模型", B = 1.50 }, tag = 2.0 }\n'
        '[[extension]]\nsource = "x"\ncommand = """\nmake\nmake wheel\n"""\n'
        "[versions]\ncuda = 12.9\npython = 3.10\n"
    )
    clean = manifest_read(save(text))
    assert clean["image"]["env"] == ["A=模型", "B=1.50"]
    assert (clean["image"]["tag"], clean["versions"]["python"]) == ("2.0", "3.10")
    assert manifest_read(save(resave(text))) == clean


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("versions.nccl = 2.30", "2.30"),
        ('versions.gcc = " 13 "', "13"),
        ('target.gpus = "h100"', ["sm_90"]),
        ('target.gpus = [9.0, "A100", "H200+PTX", 80]', ["sm_80", "sm_90+ptx"]),
        ("target.driver = 570.10", "570.10"),
        ('target.driver = "R535"', "535"),
        ('target.cpu = "x86_64_v3"', "x86-64-v3"),
        ('image.compression = "ZSTD"', "zstd"),
        ('image.name = "team/trainer"', "localhost/team/trainer"),
        ('image.name = "localhost:5000/a__b"', "localhost:5000/a__b"),
        ("image.env = { A = '\"; `x` \\', B = true, C = '' }", ['A="; `x` \\', "B=true", "C="]),
    ],
)
def test_spellings(save, line, expected):
    table, key = line.split(" ")[0].split(".")
    assert manifest_read(save(CUDA + line))[table][key] == expected


@pytest.mark.parametrize(
    ("file", "name"),
    [("cuda12.9.toml", "cuda12.9"), ("My Model (2).TOML", "my-model-2"), ("模型.toml", "image")],
)
def test_any_file_name_gives_a_valid_image_name(save, file, name):
    assert manifest_read(save(CUDA, file))["image"]["name"] == f"localhost/{name}"


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ('sources = ["ops/*"]', ["ops/a.cu", "ops/b.cu", "ops/test.cu"]),
        ('sources = ["./ops/b.cu", "ops/?.cu"]', ["ops/b.cu", "ops/a.cu"]),
        ('sources = "ops/*.cu"\ntest = "ops/test.cu"', ["ops/a.cu", "ops/b.cu"]),
        ('sources = ["**/[acx].*"]', ["ops/a.cu", "ops/deep/c.cpp"]),
        ('sources = ["ops/**/*.cpp"]', ["ops/deep/c.cpp"]),
        ('sources = ["../common.c"]', ["../common.c"]),
    ],
)
def test_kernel_sources(save, tmp_path, keys, expected):
    (tmp_path / "common.c").touch()
    assert manifest_read(save(CUDA + KERNEL + keys))["kernel"][0]["sources"] == expected


def test_an_extension_source_is_a_directory_a_requirement_or_a_download(save, project):
    url = "https://me:secret@example.com/x.tar.gz"
    sources = ['"ops"', '"deepspeed==0.19.5"', f'{{ url = "{url}", sha256 = "{HASH.upper()}" }}']
    text = CUDA + "".join(f"[[extension]]\nsource = {source}\n" for source in sources)
    assert [extension["source"] for extension in manifest_read(save(text))["extension"]] == [
        {"written": "ops", "path": f"{project}/ops"},
        {"written": "deepspeed==0.19.5"},
        {"written": "https://example.com/x.tar.gz", "url": url, "sha256": HASH},
    ]


def test_a_dollar_in_the_environment_gets_a_warning(save):
    result = manifest_print(save(CUDA + 'image.env = { A = "$HOME/x" }'))
    assert result.returncode == 0
    assert "m.toml:2: image.env.A holds a $" in result.stderr


# The mistake is on the last line of each.
MISTAKES = [
    ("[imgae]", "did you mean 'image'?"),
    ("[[kernels]]", "did you mean 'kernel'?"),
    ("[image]\ncompresion = 1", "did you mean 'compression'?"),
    ('[image]\ngpus = ["H100"]', "'gpus' belongs under [target]"),
    ("[target]\nzzzzzz = 1", "the keys here are: gpus, driver, cpu"),
    ("[[image]]", "image must be a table, not a list"),
    ("versions.nccl = 2.26.5", "go in straight quotes"),
    ("versions.gcc = “13”", "go in straight quotes"),
    ('versions.cuda = "13.0"', "redefine"),
    ('versions.python = "3,12"', "is not a version"),
    ('versions.gcc = "latest"', '"*" for the newest'),
    ('versions.gcc = ""', "versions.gcc is empty"),
    ("versions.gcc = false", "must be text in quotes"),
    ('versions.toolkit = "https://example.com/x"', "a download needs its hash"),
    ('packages.pypi = ["x"]\nversions.python = false', "packages.pypi needs it"),
    ("packages.channels = []", "is empty"),
    ('packages.conda = [{ name = "x" }]', "must be text in quotes, not a table"),
    ('target.gpus = ["H10"]', "the nearest are"),
    ('target.gpus = "A100, H100"', "more than one GPU"),
    ("target.gpus = []", "is empty"),
    ('target.driver = "12.2"', "Driver Version"),
    ('target.cpu = "native"', "x86-64-v2"),
    ('image.trim = "false"', "must be true or false"),
    ('image.compression = "xz"', "gzip, zstd, none"),
    ('image.name = "Trainer"', 'such as "trainer"'),
    ('image.name = "trainer:1.0"', 'tag = "1.0"'),
    ('image.tag = "a b"', "refuse the tag"),
    ('image.env = { "A=B" = "c" }', "cannot name a variable"),
    ('image.env = { A = "a\\u0000b" }', "NUL"),
    ('image.env = ["A=1"]', "a table such as"),
    ('image.imports = ["os; exit()"]', "not the name of a Python module"),
    ('files = [{ from = "ops" }]', "files.to is missing"),
    ('files = [{ from = "nothing", to = "/a" }]', "cannot find"),
    ('files = [{ from = "~/app", to = "/a" }]', "not expanded"),
    ('files = [{ from = "ops", to = "app" }]', "start it with /"),
    ('files = [{ from = "ops", to = "/a/../b" }]', "not a path in the image"),
    ('files = [{ from = "ops", to = "/proc/x" }]', "mount over /proc"),
    ('[[kernel]]\nsources = "ops/a.cu"\nname = "../k"', "cannot name a library"),
    ('[[kernel]]\nsources = "ops/a.cu"\nname = "bundleops"', "already"),
    (KERNEL + 'source = "ops/a.cu"', "did you mean 'sources'?"),
    (KERNEL + 'sources = ["ops/**.cu"]', "misplaced **"),
    (KERNEL + 'sources = ["**/deep/**/*"]', "misplaced **"),
    (KERNEL + 'sources = ["src/*.cu"]', "no source file matches"),
    (KERNEL + 'sources = ["ops\\b.cu"]', "paths are written with /"),
    (KERNEL + "sources = ['ops\\b.cu']", "write paths with /"),
    (KERNEL + 'sources = ["ops/a.cuh"]', "not a source file"),
    (KERNEL + "sources = []", "nothing to compile"),
    (KERNEL + 'sources = "ops/a.cu"\nstd = "c++18"', "c++17, c++20"),
    (KERNEL + 'sources = "ops/a.cu"\nflags = "-O3 -g"', "must be a list"),
    (KERNEL + 'sources = "ops/a.cu"\ninclude = "ops/a.cuh"', "not a directory"),
    (KERNEL + 'sources = "ops/a.cu"\nlibraries = ["libm.so"]', "what follows -l"),
    ('[[extension]]\nsource = "./nothing"', "cannot find"),
    ('[[extension]]\nsource = { url = "https://x/y", sha256 = "ab" }', "64 hexadecimal"),
    (f'[[extension]]\nsource = {{ url = "git://x/y", sha256 = "{HASH}" }}', "https://"),
    ('[[extension]]\nsource = "x"\nvendor = [{ to = "../a", path = "ops" }]', "not inside"),
    ('[[extension]]\nsource = "x"\nvendor = [{ to = "a" }]', "either a path"),
    ('audit.waive = [{ check = "c", file = "f", reason = " " }]', "reason is empty"),
    ("packages.conda = [" + '"x",' * 1001 + "]", "the limit is 1000"),
    (f'image.tag = "{"x" * 4001}"', "limit of 4000 bytes"),
    ("a." * 9000 + "a = 1", "nested too deeply"),
]


@pytest.mark.parametrize(("text", "cause"), MISTAKES, ids=[text[-50:] for text, _ in MISTAKES])
def test_a_mistake_is_named_with_its_line(save, text, cause):
    result = manifest_print(save(CUDA + text + "\n"))
    assert result.returncode == 2
    assert f"m.toml:{len((CUDA + text).splitlines())}:" in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "versions.cuda is missing"),
        (CUDA.encode("utf-16"), "saved as UTF-8"),
        ((CUDA + "# 模型").encode("gbk"), "saved as UTF-8"),
        (CUDA + "#" * 256_000, "limit of 256.0 kB"),
        ("a." * 100_000 + "a = 1", "limit of 10000 dots"),
    ],
    ids=["empty", "utf-16", "gbk", "too-large", "endless-key"],
)
def test_a_file_that_is_no_manifest(save, content, cause):
    result = manifest_print(save(content))
    assert result.returncode == 2
    assert cause in result.stderr


@pytest.mark.parametrize("path", ["/dev/zero", "/", "/no/such.toml"])
def test_a_path_that_is_no_manifest(path):
    result = manifest_print(path)
    assert result.returncode == 2
    assert path in result.stderr
