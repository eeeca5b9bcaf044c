#include "pipeline/metadata.h"

#include <string.h>

#include "audit/audit.h"
#include "compile/plan.h"
#include "image/file/spec.h"
#include "install/loader_cache.h"
#include "pipeline/image_record.h"
#include "sbom/sbom.h"

#define SELFTEST_CONFIG_PATH IMAGE_METADATA_DIR "/image.conf"
#define REHEARSAL_PATH IMAGE_METADATA_DIR "/rehearsal.json"
#define CHECKS_DIR IMAGE_METADATA_DIR "/checks"
#define HASHES_PATH IMAGE_METADATA_DIR "/files.sha256"

static const struct owner metadata_owner = {.kind = OWNER_METADATA, .name = "metadata"};

static const char *const replaced_by_engines[] = {
    "/etc/environment", "/etc/fstab",      "/etc/group",     "/etc/hostname", "/etc/hosts",
    "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/localtime", "/etc/passwd",   "/etc/resolv.conf",
};

static void setting_print(FILE *out, const char *key, const char *value)
{
    if (value)
        fprintf(out, "%s\t%s\n", key, value);
}

static void settings_print(FILE *out, const char *key, text_list values)
{
    list_each (value, &values)
        setting_print(out, key, *value);
}

/* Lines of KEY<TAB>VALUE, since the self-test has no JSON library. */
static const char *selftest_config(const struct project *project, const struct assembly *image)
{
    const struct manifest *manifest = &project->manifest;
    const struct stack *stack = &project->stack;
    struct text_stream text;
    FILE *out = text_stream_open(&text);
    setting_print(out, "name", text_format("%s:%s", manifest->image.name, manifest->image.tag));
    setting_print(out, "cuda", stack->runtime);
    setting_print(out, "nccl", stack->nccl);
    setting_print(out, "libstdcxx", stack->libstdcxx);
    setting_print(out, "glibc", stack->glibc);
    setting_print(out, "python", stack->python);
    setting_print(out, "driver_floor", stack->driver_floor);
    setting_print(out, "cpu", stack->cpu);
    gpu_code_list codes = compiled_gpu_code(&manifest->target.gpus);
    list_each (code, &codes)
        setting_print(out, "code", gpu_code_name(*code));
    settings_print(out, "library", audit_libraries_opened_by_name(manifest, stack));
    list_each (module, &image->python.imports)
        if (!text_list_has(&image->rehearsal.excused, *module))
            setting_print(out, "import", *module);
    settings_print(out, "framework", image->python.frameworks);
    list_each (kernel, &manifest->kernels)
        setting_print(out, "kernel_test", kernel->test ? kernel->name : NULL);
    list_each (check, &manifest->checks)
        setting_print(out, check->gpu ? "gpu_check" : "check",
                      text_format("%u %s", check->timeout, check->name));
    return text_stream_close(&text);
}

static void selftest_files_add(const struct project *project, struct assembly *image)
{
    struct tree *tree = &image->tree;
    tree_add_text(tree, &metadata_owner, SELFTEST_CONFIG_PATH, 0644,
                  selftest_config(project, image));
    if (image->rehearsal.node_plan)
        tree_add_text(tree, &metadata_owner, REHEARSAL_PATH, 0644, image->rehearsal.node_plan);
    list_each (check, &project->manifest.checks)
        tree_add_text(tree, &metadata_owner, text_format(CHECKS_DIR "/%s", check->name), 0755,
                      text_format("#!/bin/sh -e\n%s\n", check->command));
}

/* As sha256sum writes it: a backslash first says that the name has escapes. */
static void hash_print(FILE *out, const struct digest *digest, const char *path)
{
    if (!strpbrk(path, "\\\n\r")) {
        fprintf(out, "%s  %s\n", digest_hex(digest), path);
        return;
    }
    fprintf(out, "\\%s  ", digest_hex(digest));
    for (; *path; path++) {
        const char *escape = *path == '\\'   ? "\\\\"
                             : *path == '\n' ? "\\n"
                             : *path == '\r' ? "\\r"
                                             : NULL;
        if (escape)
            fputs(escape, out);
        else
            fputc(*path, out);
    }
    fputc('\n', out);
}

static bool is_replaced_by_engines(const char *path)
{
    for (size_t i = 0; text_starts(path, "/etc/") && i < COUNT_OF(replaced_by_engines); i++)
        if (text_equal(path, replaced_by_engines[i]))
            return true;
    return false;
}

static const char *file_hashes(const struct tree *tree, const struct entry *itself)
{
    struct text_stream text;
    FILE *out = text_stream_open(&text);
    list_each (entry, &tree->entries)
        if (entry->type == FILE_REGULAR && entry != itself && !is_replaced_by_engines(entry->path))
            hash_print(out, &entry->content.digest, entry->path);
    return text_stream_close(&text);
}

int metadata_add(const struct project *project, struct assembly *image, struct error *err)
{
    struct tree *tree = &image->tree;
    json_auto_t *record = image_record_make(project, image);
    image_record_note_compilers(record);
    json_auto_t *sbom = sbom_make(record, tree, err);
    if (!sbom || loader_cache_add(project->store, &metadata_owner, tree, err) < 0)
        return -1;
    selftest_files_add(project, image);
    tree_add_text(tree, &metadata_owner, IMAGE_LOCK_PATH, 0644, lock_to_text(&project->lock));
    tree_add_text(tree, &metadata_owner, IMAGE_RECORD_PATH, 0644, json_to_text(record));
    tree_add_text(tree, &metadata_owner, IMAGE_SBOM_PATH, 0644, json_to_text(sbom));
    /* Filled in afterwards, since sealing a large tree a second time is slow. */
    tree_add_text(tree, &metadata_owner, HASHES_PATH, 0644, "");
    if (tree_seal(tree, err) < 0)
        return -1;
    struct entry *hashes = map_get(&tree->by_path, tree_real_path(tree, HASHES_PATH));
    hashes->content = content_of_text(file_hashes(tree, hashes));
    return 0;
}
