#include "audit_fixture.h"

#define PATH LIB "/libgpu.so"

static const struct owner kernel = {.kind = OWNER_COMPILED, .name = "myops"};
static const struct owner extension = {.kind = OWNER_EXTENSION, .name = "myext"};

static void image_with(const struct owner *owner, const char *code, const char *gpus)
{
    image_start(NULL);
    manifest.target.gpus = targets_of(gpus);
    put(owner, PATH, gpu_library(code));
}

static void what_we_compile_needs_a_cubin_for_each_gpu_in_each_container(void **state)
{
    (void)state;
    image_with(&kernel, "empty_52 | sm_80 sm_90a | sm_80 sm_90", "sm_86 H100");
    assert_quiet();
    image_with(&kernel, "sm_80 sm_90 | sm_80 compute_80", "A100 H100");
    assert_refused("1 fault", "without machine code for H100 (sm_90)", "no kernel image",
                   "compiled for sm_80, compute_80");
    image_with(&extension, "sm_90 | sm_52", "H100");
    assert_refused("(myext) has kernels without machine code");
}

static void a_third_party_is_judged_by_the_file(void **state)
{
    (void)state;
    image_with(&package, "sm_80 | sm_90a | sm_100a", "sm_89 H100");
    assert_quiet();
    image_with(&package, "empty_90 | sm_70 sm_80", "A100 H100");
    assert_refused("1 fault", "(pkg 1.0) has no code that runs on H100", "it has sm_70, sm_80");
    image_with(&user, "sm_90a compute_90a", "B200");
    assert_refused("no code that runs on B200");
}

static void a_packages_unused_files_give_notes(void **state)
{
    (void)state;
    const char *code = fatbin_source(FATBIN_SECTION, "sm_70");
    const char *runtime = library("libcudart.so.11.0", "", "");
    put(&package, LIB "/plugins/libgpu.so", library("libgpu.so", code, ""));
    put(&package, LIB "/site-packages/libops_cuda118.so", library("libops.so", code, runtime));
    assert_passes_saying("note: [gpu-code] " LIB "/plugins", "note: [gpu-code] " LIB "/site");
    put(&package, LIB "/libcudart.so.11.0", runtime);
    assert_refused("1 fault");
    list_push(&manifest.audit.libraries, (struct setting){LIB "/plugins/libgpu.so", 3});
    assert_refused("2 faults");
}

static void ptx_alone_needs_a_driver_that_compiles_it(void **state)
{
    (void)state;
    image_with(&package, "sm_80 compute_80", "H100");
    assert_passes_saying("warning: [gpu-code]", "only PTX for H100", "CUDA 12.9");
    manifest.target.driver.text = "575.57";
    assert_passes_saying("warning: [gpu-code]");
    manifest.target.driver.text = "570";
    assert_refused("target.driver is too old");
}

static void nvidias_libraries_never_fail(void **state)
{
    (void)state;
    static const struct owner conda = {
        .kind = OWNER_PACKAGE, .name = "libx", .license = "LicenseRef-NVIDIA-End-User-License"};
    static const struct owner wheel = {.kind = OWNER_PACKAGE, .name = "nvidia_cufft_cu12"};
    image_with(&conda, "sm_52", "H100");
    put(&wheel, "/wheel/libgpu.so", gpu_library("sm_52"));
    put(&user, "/app/libcufft.so.11", gpu_library("sm_52"));
    assert_quiet();
}

static void code_that_cannot_be_read_is_said_to_be_unchecked(void **state)
{
    (void)state;
    image_with(&package, "odd_90", "H100");
    assert_passes_saying("note: [gpu-code]", "was not checked");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        audit_test(what_we_compile_needs_a_cubin_for_each_gpu_in_each_container),
        audit_test(a_third_party_is_judged_by_the_file),
        audit_test(a_packages_unused_files_give_notes),
        audit_test(ptx_alone_needs_a_driver_that_compiles_it),
        audit_test(nvidias_libraries_never_fail),
        audit_test(code_that_cannot_be_read_is_said_to_be_unchecked),
    };
    return cmocka_run_group_tests(tests, scratch_make, scratch_remove);
}
