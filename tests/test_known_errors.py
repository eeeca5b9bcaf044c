"""Recreates the cause of each error in docs/errors.md: the image works, or the build names it."""

import re
import struct
import uuid

import pytest
from support.images import Image
from support.packages import Package
from support.programs import ROOT
from support.tiny_stack import compile_c, executable

APP = '[[files]]\nfrom = "app"\nto = "/app"\n'
CALLS_F = "void f(void); int main(void) { f(); }"
OPENS_ITS_ARGUMENT = """
#include <dlfcn.h>
#include <stdio.h>
int main(int argc, char **argv)
{
    return puts(dlopen(argv[1], RTLD_NOW) ? "opened" : dlerror()) < 0;
}
"""
FOREIGN_ZLIB = """
int deflateInit2_(void) { return -2; /* Z_STREAM_ERROR */ }
"""
HOST_COMPILER_ERRORS = {
    "nvcc": "nvcc fatal : Value 'c++17' is not defined for option 'std'",
    "gcc": "gcc: fatal error: cannot execute 'cc1plus'",
    "g++": "error: #error -- unsupported GNU version!",
}


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    path.chmod(0o755)
    return path


def library(soname, source="void f(void) {}", *flags):
    return compile_c(source, "-shared", "-nostdlib", f"-Wl,-soname,{soname}", *flags)


def program_linked_with(directory, library_bytes, source=CALLS_F):
    """Saves app/train, as built on a machine that had this library."""
    built_against = save(directory / "elsewhere/library", library_bytes)
    save(directory / "app/train", compile_c(source, "-xnone", built_against))


def assert_refused(result, *phrases):
    assert result.returncode == 1, result.stderr
    for phrase in phrases:
        assert phrase in result.stderr


def example_with(directory, name, more):
    """A copy of a shipped manifest, so that its packages and objects are already cached."""
    manifest = directory / f"{name}.toml"
    manifest.write_text(f"{(ROOT / 'manifests' / manifest.name).read_text()}\n{more}")
    return manifest


@pytest.mark.real
def test_broken_compilers_on_the_host_are_never_used(real_bundle, tmp_path, monkeypatch):
    for name, message in HOST_COMPILER_ERRORS.items():
        save(tmp_path / "bin" / name, f'#!/bin/sh\necho "{message}" >&2\nexit 1\n'.encode())
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    never_cached = uuid.uuid4().hex
    (tmp_path / "op.cu").write_text(
        f'extern "C" __global__ void op_{never_cached}(int *x) {{ if constexpr (true) *x = 1; }}'
    )
    kernel = '[[kernel]]\nname = "op"\nsources = ["op.cu"]\nstd = "c++17"\n'
    host = {"GCC_EXEC_PREFIX": "/nowhere/", "NVCC_CCBIN": tmp_path / "bin/g++", "CXX": "g++"}
    real_bundle("build", example_with(tmp_path, "minimal", kernel), env=host, check=True)
    built = Image(tmp_path / "minimal.tar").contents["/opt/bundle/lib/libop.so"]
    assert never_cached.encode() in built


def test_a_std_that_this_nvcc_lacks(tiny):
    kernel = '[[kernel]]\nname = "op"\nsources = ["op.cu"]\nstd = "c++23"'
    assert_refused(tiny.try_build(kernel, files={"op.cu": ""}), "tiny.toml:7", "c++23", "c++20")


def test_unsupported_gnu_version(tiny):
    assert_refused(tiny.try_build('gcc = "15"'), "tiny.toml:4", "gcc", "14")


def test_glibcxx_version_not_found(tiny):
    def libstdcxx(version):
        script = save(tiny.dir / version, f"{version} {{ f; }};".encode())
        return library("libstdc++.so.6", "void f(void) {}", f"-Wl,--version-script,{script}")

    program_linked_with(tiny.dir, libstdcxx("GLIBCXX_3.4.20"))
    files = {"lib/libstdc++.so.6": executable(libstdcxx("GLIBCXX_3.4.19"))}
    tiny.publish(Package("libstdcxx", "14.2.0", files))
    assert_refused(
        tiny.try_build(APP),
        "/app/train",
        "GLIBCXX_3.4.20 not found",
        "(libstdcxx 14.2.0), which goes up to GLIBCXX_3.4.19",
        "versions.libstdcxx",
    )
    assert not (tiny.dir / "tiny.tar").exists()


def test_any_program_opens_libnccl_by_name(tiny):
    save(tiny.dir / "app/open", compile_c(OPENS_ITS_ARGUMENT))
    result = tiny.run("run", tiny.build(APP), "/app/open", "libnccl.so", check=True)
    assert result.stdout == "opened\n"


def test_an_nccl_without_its_unversioned_name(tiny):
    files = {"lib/libnccl.so.2": executable(library("libnccl.so.2"))}
    tiny.publish(Package("nccl", "2.26.5.1", files, tiny.packages["nccl"].depends))
    assert_refused(tiny.try_build(), "libnccl.so: cannot open shared object file", "libnccl.so.2")


def test_a_program_that_embeds_another_python(tiny):
    program_linked_with(tiny.dir, library("libpython3.9.so.1.0"))
    assert_refused(
        tiny.try_build(APP),
        "libpython3.9.so.1.0: cannot open shared object file",
        'versions.python = "3.9"',
    )


def test_undefined_symbol_and_its_waiver(tiny):
    old, new = "_ZN2at5emptyEi", "_ZN2at5emptyEl"
    calls_old = f"void {old}(void); int main(void) {{ {old}(); }}"
    program_linked_with(tiny.dir, library("libaten.so", f"void {old}(void) {{}}"), calls_old)
    files = {"lib/libaten.so": executable(library("libaten.so", f"void {new}(void) {{}}"))}
    tiny.publish(Package("aten", "2.0", files))
    manifest = f'[packages]\nconda = ["aten"]\n{APP}'
    result = tiny.try_build(manifest)
    assert_refused(result, "undefined symbol: at::empty(int)", "(aten 2.0) has at::empty(long)")

    suggested_waiver = re.search(r'\[\[audit.waive]].*reason = "..."', result.stderr, re.DOTALL)
    assert "at::empty" not in tiny.try_build(manifest + suggested_waiver[0], check=True).stderr


def test_no_kernel_image(tiny):
    cubin_for_sm_70 = struct.pack("<HHIQ12xI32x", 2, 0x101, 64, 8, 70) + b".text.op"
    fatbin = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(cubin_for_sm_70)) + cubin_for_sm_70
    source = f'char code[] __attribute__((section(".nv_fatbin"))) = {{{str(list(fatbin))[1:-1]}}};'
    save(tiny.dir / "app/libop.so", library("libop.so", source))
    assert_refused(
        tiny.try_build(f'[target]\ngpus = ["H100"]\n{APP}'),
        "/app/libop.so",
        "no code that runs on H100 (sm_90): no kernel image is available",
        "it has sm_70",
    )


@pytest.mark.real
def test_no_kernel_image_in_what_nvcc_really_wrote(real_bundle, tiny, tmp_path):
    beyond_the_tiny_channel = tmp_path / "real"
    beyond_the_tiny_channel.mkdir()
    real_bundle("build", example_with(beyond_the_tiny_channel, "minimal", ""), check=True)
    for_h100 = Image(tmp_path / "minimal.tar").contents["/opt/bundle/lib/libbundleops.so"]
    save(tiny.dir / "app/libop.so", for_h100)
    result = tiny.try_build(f'[target]\ngpus = ["A100", "H100"]\n{APP}')
    assert_refused(result, "1 fault", "no code that runs on A100 (sm_80)", "it has sm_90")


@pytest.mark.real
def test_a_foreign_zlib_and_libpython(real_bundle, tmp_path):
    save(tmp_path / "app/libz.so.1", library("libz.so.1", FOREIGN_ZLIB))
    save(tmp_path / "app/libvendor.so", library("libvendor.so", FOREIGN_ZLIB))

    def build(variable):
        manifest = example_with(tmp_path, "default", f"[image.env]\n{variable}\n{APP}")
        return real_bundle("build", manifest)

    def python(code, *variables):
        return real_bundle("run", "default.tar", "env", *variables, "python", "-c", code)

    result = build('LD_LIBRARY_PATH = "/app"')
    assert result.returncode == 0, result.stderr
    assert "warning" not in result.stderr
    compress = "import zlib; zlib.compressobj()"
    assert python(compress).returncode == 0
    assert python("import ctypes; ctypes.CDLL('libpython3.12.so.1.0')").returncode == 0

    symptom = "ValueError: Invalid initialization option"
    assert symptom in python(compress, "LD_PRELOAD=/app/libvendor.so").stderr
    assert_refused(build('LD_PRELOAD = "/app/libvendor.so"'), "/app/libvendor.so", symptom)
