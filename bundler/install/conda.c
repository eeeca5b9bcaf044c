#include "install/conda.h"

#include "base/files.h"
#include "base/parallel.h"
#include "base/platform.h"
#include "base/report.h"
#include "fetch/identity.h"
#include "install/python.h"
#include "install/relocate.h"
#include "install/system.h"

#define SYSROOT_PACKAGE "sysroot_" PLATFORM_CONDA_SUBDIR
#define GCC_PACKAGE "gcc_impl_" PLATFORM_CONDA_SUBDIR
#define LICENSES_DIR IMAGE_PREFIX "/share/licenses"
#define MAX_INFO_FILE_SIZE (16 * MIB)

struct installation {
    struct store *store;
    package_refs packages;
    const char *site_packages;
    bool has_compiler, is_image;
    struct result *unpacked;
    struct tree *trees; /* one for each package */
};

/* What is known of one package while it is being installed. */
struct placement {
    const struct owner *owner;
    const struct result *unpacked;
    struct result relocated;
    const char *site_packages; /* set only for noarch Python */
};

/* An empty object when the package has no such file. */
static json_t *info_read(const struct result *unpacked, const char *path, struct error *err)
{
    const struct stored_file *file = result_find(unpacked, path);
    if (!file || file->type != FILE_REGULAR)
        return json_object();
    return json_read(path_join(unpacked->dir, path), MAX_INFO_FILE_SIZE, err);
}

/* NULL for what is not installed. */
static const char *destination_of(const struct placement *placement, const char *path)
{
    const char *rest = NULL;
    if ((rest = text_after(path, "info/licenses/")))
        return text_format(LICENSES_DIR "/%s/%s", placement->owner->name, rest);
    if (text_equal(path, "info/LICENSE.txt"))
        return text_format(LICENSES_DIR "/%s/LICENSE.txt", placement->owner->name);
    if (path_is_under(path, "info"))
        return NULL;
    if (placement->site_packages) {
        if ((rest = text_after(path, "site-packages/")))
            return path_join(placement->site_packages, rest);
        if ((rest = text_after(path, "python-scripts/")))
            return path_join(IMAGE_PREFIX "/bin", rest);
        if (text_equal(path, "site-packages") || text_equal(path, "python-scripts"))
            return NULL;
    }
    return path_join(IMAGE_PREFIX, path);
}

static void files_place(struct tree *tree, const struct placement *placement)
{
    list_each (file, &placement->unpacked->files) {
        const char *path = destination_of(placement, file->path);
        if (!path)
            continue;
        const struct stored_file *rewritten = result_find(&placement->relocated, file->path);
        if (rewritten)
            tree_add_stored(tree, placement->owner, path, &placement->relocated, rewritten);
        else
            tree_add_stored(tree, placement->owner, path, placement->unpacked, file);
    }
}

static int entry_points_place(struct tree *tree, const struct placement *placement,
                              struct error *err)
{
    json_auto_t *link = info_read(placement->unpacked, "info/link.json", err);
    if (!link)
        return -1;
    text_list definitions =
        json_to_texts(json_object_get(json_object_get(link, "noarch"), "entry_points"));
    list_each (definition, &definitions)
        if (python_add_entry_point(tree, placement->owner, *definition, err) < 0)
            return -1;
    return 0;
}

/* CuPy, Numba and scanners learn from conda-meta what the environment holds. */
static void record_place(struct tree *tree, const struct owner *owner)
{
    const struct package *package = owner->package;
    json_auto_t *record = json_pack(
        "{s:s, s:s, s:s, s:i, s:s?, s:s, s:s, s:s?, s:o}", "name", package->name, "version",
        package->version, "build", package->build, "build_number", package->build_number, "subdir",
        package->subdir, "fn", package->file, "sha256", digest_hex(&package->sha256), "license",
        package->license, "depends", json_from_texts(&package->depends));
    const char *name =
        text_format("%s-%s-%s.json", package->name, package->version, package->build);
    tree_add_text(tree, owner, path_join(IMAGE_PREFIX "/conda-meta", path_name(name)), 0644,
                  json_to_text(record));
}

static bool is_under(const struct entry *entry, const void *dir)
{
    return path_is_under(entry->path, dir);
}

/* The sysroot gives the image its glibc; the rest of it is only for a compiler. */
static int glibc_place(struct tree *tree, bool has_compiler, struct error *err)
{
    if (tree_seal(tree, err) < 0)
        return -1;
    const struct tree sysroot = *tree;
    if (!has_compiler)
        tree_remove_if(tree, is_under, IMAGE_PREFIX "/" PLATFORM_TRIPLE);
    return system_add_glibc(tree, &sysroot, err);
}

static int package_place(const struct installation *job, size_t index, struct error *err)
{
    const struct package *row = job->packages.items[index];
    struct tree *tree = &job->trees[index];
    json_auto_t *about = info_read(&job->unpacked[index], "info/index.json", err);
    const struct package *package = about ? conda_row_confirm(row, about, err) : NULL;
    if (!package)
        return -1;
    if (job->is_image && row->license && *row->license &&
        !text_equal(row->license, package->license))
        report_note(
            "the lock gives %s the licence \"%s\"; the image records the package's own, \"%s\"",
            row->name, row->license, package->license ? package->license : "");
    struct placement placement = {.owner = owner_of_package(package),
                                  .unpacked = &job->unpacked[index]};
    if (package_relocate(job->store, package, placement.unpacked, &placement.relocated, err) < 0)
        return -1;

    bool noarch_python = text_equal(json_text_at(about, "noarch"), "python");
    if (noarch_python && !job->site_packages) {
        fail(err, "it is a Python package, but the environment has no Python");
        return fail_hint(err, "remove `python = false` from [versions]");
    }
    placement.site_packages = noarch_python ? job->site_packages : NULL;
    files_place(tree, &placement);
    record_place(tree, placement.owner);
    if (noarch_python)
        return entry_points_place(tree, &placement, err);
    if (text_equal(package->name, SYSROOT_PACKAGE))
        return glibc_place(tree, job->has_compiler, err);
    return 0;
}

static int package_install(void *context, size_t index, struct error *err)
{
    const struct installation *job = context;
    if (package_place(job, index, err) < 0)
        return fail_context(err, "cannot install %s", job->packages.items[index]->file);
    return 0;
}

/* A large package would otherwise be relocated last, on one core. Placing it reports any error. */
static void relocate_early(struct store *store, const struct package *package,
                           const struct result *unpacked)
{
    package_relocate(store, package, unpacked, &(struct result){0}, &(struct error){0});
}

int conda_install(const struct fetcher *fetcher, const struct lock *lock, enum environment env,
                  struct tree *tree, struct error *err)
{
    struct installation job = {
        .store = fetcher->store,
        .packages = lock_select(lock, PACKAGE_CONDA, env),
        .site_packages = python_site_packages(lock, env),
        .is_image = env == ENV_RUN,
        .has_compiler = lock_find(lock, PACKAGE_CONDA, GCC_PACKAGE, env) != NULL,
    };
    job.unpacked = keep_array(struct result, job.packages.count);
    job.trees = keep_array(struct tree, job.packages.count);
    struct fetcher relocating = *fetcher;
    relocating.after_unpacking = relocate_early;
    if (fetch_unpacked(&relocating, &job.packages, job.unpacked, err) < 0 ||
        parallel_for(job.packages.count, package_install, &job, err) < 0)
        return -1;

    *tree = (struct tree){0};
    system_add_skeleton(tree);
    for (size_t i = 0; i < job.packages.count; i++)
        tree_add_tree(tree, &job.trees[i]);
    system_remove_tool_manuals(tree);
    if (tree_seal(tree, err) < 0)
        return -1;
    system_link_tools(tree);
    return tree_seal(tree, err);
}
