/* Prints a manifest as bundle understands it, for tests/test_manifest.py. */
#include "base/json.h"
#include "base/report.h"
#include "manifest/manifest.h"

static json_t *settings_json(const setting_list *settings)
{
    json_t *array = json_array();
    list_each (setting, settings)
        json_array_append_new(array, json_string(setting->text));
    return array;
}

static json_t *origin_json(const struct origin *origin)
{
    return json_pack("{s:s, s:s*, s:s*, s:s*}", "written", origin->written, "path", origin->path,
                     "url", origin->url, "sha256",
                     origin->url ? digest_hex(&origin->sha256) : NULL);
}

static json_t *image_json(const struct manifest *manifest)
{
    static const char *const compressions[] = {"gzip", "zstd", "none"};
    static const char *const compilers[] = {"none", "c", "cuda"};
    return json_pack("{s:s, s:s, s:s, s:b, s:s, s:o, s:o}", "name", manifest->image.name, "tag",
                     manifest->image.tag, "compression", compressions[manifest->image.compression],
                     "trim", manifest->image.trim, "compiler", compilers[manifest->image.compiler],
                     "env", json_from_texts(&manifest->image.env), "imports",
                     json_from_texts(&manifest->image.imports));
}

static json_t *versions_json(const struct manifest *manifest)
{
    json_t *toolkit = json_array();
    list_each (origin, &manifest->versions.toolkit)
        json_array_append_new(toolkit, origin_json(origin));
    return json_pack("{s:s, s:s?, s:s?, s:s?, s:s?, s:s, s:b, s:o}", "cuda",
                     manifest->versions.cuda.text, "gcc", manifest->versions.gcc.text, "nccl",
                     manifest->versions.nccl.text, "libstdcxx", manifest->versions.libstdcxx.text,
                     "python", manifest->versions.python.text, "glibc",
                     manifest->versions.glibc.text, "without_python",
                     manifest->versions.without_python, "toolkit", toolkit);
}

static json_t *target_json(const struct manifest *manifest)
{
    text_list gpus = {0};
    list_each (gpu, &manifest->target.gpus) {
        const char *name = gpu_code_name((struct gpu_code){gpu->arch, gpu->suffix, false});
        list_push(&gpus, text_format("%s%s", name, gpu->with_ptx ? "+ptx" : ""));
    }
    return json_pack("{s:o, s:s?, s:s?}", "gpus", json_from_texts(&gpus), "driver",
                     manifest->target.driver.text, "cpu", manifest->target.cpu.text);
}

static json_t *packages_json(const struct manifest *manifest)
{
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o}", "channels", settings_json(&manifest->packages.channels),
        "conda", settings_json(&manifest->packages.conda), "build",
        settings_json(&manifest->packages.build), "pypi", settings_json(&manifest->packages.pypi),
        "indexes", settings_json(&manifest->packages.indexes));
}

static json_t *kernel_json(const struct kernel *kernel)
{
    return json_pack("{s:s, s:o, s:s, s:o, s:o, s:o, s:s?}", "name", kernel->name, "sources",
                     json_from_texts(&kernel->sources), "std", kernel->std.text, "include",
                     json_from_texts(&kernel->include), "flags", settings_json(&kernel->flags),
                     "libraries", json_from_texts(&kernel->libraries), "test", kernel->test);
}

static json_t *extension_json(const struct extension *extension)
{
    json_t *vendor = json_object();
    list_each (vendored, &extension->vendor)
        json_object_set_new(vendor, vendored->to, origin_json(&vendored->origin));
    return json_pack("{s:o, s:o, s:o, s:o, s:s?, s:o}", "source", origin_json(&extension->source),
                     "env", json_from_texts(&extension->env), "patches",
                     json_from_texts(&extension->patches), "vendor", vendor, "command",
                     extension->command, "imports", json_from_texts(&extension->imports));
}

static json_t *audit_json(const struct manifest *manifest)
{
    json_t *waivers = json_array();
    list_each (waiver, &manifest->audit.waivers)
        json_array_append_new(waivers, json_pack("[s, s, s?, s]", waiver->check, waiver->file,
                                                 waiver->needs, waiver->reason));
    return json_pack("{s:o, s:o}", "libraries", settings_json(&manifest->audit.libraries), "waive",
                     waivers);
}

static json_t *manifest_json(const struct manifest *manifest)
{
    json_t *files = json_array(), *kernels = json_array(), *extensions = json_array();
    list_each (copy, &manifest->files)
        json_array_append_new(files, json_pack("[s, s]", copy->from, copy->to));
    list_each (kernel, &manifest->kernels)
        json_array_append_new(kernels, kernel_json(kernel));
    list_each (extension, &manifest->extensions)
        json_array_append_new(extensions, extension_json(extension));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "image", image_json(manifest),
                     "versions", versions_json(manifest), "target", target_json(manifest),
                     "packages", packages_json(manifest), "files", files, "kernel", kernels,
                     "extension", extensions, "audit", audit_json(manifest));
}

int main(int argc, char **argv)
{
    struct manifest manifest;
    struct error err;
    if (argc != 2)
        return EXIT_USAGE;
    if (manifest_read(argv[1], &manifest, &err) < 0) {
        report_error(&err);
        return err.status;
    }
    json_auto_t *json = manifest_json(&manifest);
    fputs(json_to_text(json), stdout);
    return EXIT_DONE;
}
