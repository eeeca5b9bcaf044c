#include "extension/extension.h"

#include <string.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/output.h"
#include "base/report.h"
#include "chroot/step.h"
#include "compile/toolchain.h"
#include "extension/build_env.h"
#include "fetch/unpack.h"
#include "install/python.h"

struct backend_job {
    const struct extension_set *set;
    const struct source *source;
    enum backend_task task;
    struct tree needs;
    bool has_only_python; /* in its root */
};

/* Covers all that the build can see, without fetching any of it but the source. */
static struct digest job_key(const struct backend_job *job)
{
    const struct lock *lock = job->set->lock;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    struct digest toolchain = toolchain_key(lock), source = tree_digest(&job->source->tree);
    hasher_add_text(hasher, "extension");
    hasher_add_number(hasher, job->task);
    hasher_add_text(hasher, job->source->subdirectory);
    hasher_add_digest(hasher, &toolchain);
    hasher_add_digest(hasher, &source);
    package_refs wheels = backend_wheels(lock, job->source->locked);
    list_each (wheel, &wheels)
        hasher_add_digest(hasher, &(*wheel)->sha256);
    list_each (entry, &job->needs.entries)
        entry_hash(entry, hasher);
    text_list env = build_env_for(job->set, job->source);
    list_each (assignment, &env)
        hasher_add_text(hasher, *assignment);
    hasher_add_text(hasher, job->source->extension->command);
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (path_is_under(file->path, BACKEND_SCRIPTS))
            hasher_add_text(hasher, file->text);
    return hasher_finish(hasher);
}

static int job_root_open(void *context, struct sandbox *root, struct error *err)
{
    const struct backend_job *job = context;
    return job->has_only_python
               ? backend_python_root_open(job->set, job->source, &job->needs, root, err)
               : backend_root_open(job->set, job->source, &job->needs, root, err);
}

static int job_run(void *context, struct sandbox *root, const char *dir, struct error *err)
{
    const struct backend_job *job = context;
    if (job->task == BACKEND_WHEEL) {
        source_warn_of_broken_links(job->source);
        report_step("Building %s (MAX_JOBS=%zu)", job->source->locked->source, build_jobs());
    }
    if (job->task == BACKEND_REQUIRES)
        report_step("Reading the metadata of %s", job->source->locked->source);
    int status = backend_run(job->set, job->source, root, job->task, dir, err);
    root_discard(root);
    return status;
}

static int job_result(struct backend_job *job, struct result *result, struct error *err)
{
    struct lazy_root root = LAZY_ROOT(job_root_open, job);
    struct step step = {.name = "extension",
                        .area = job->task == BACKEND_WHEEL ? AREA_OBJECTS : AREA_DERIVED,
                        .key = job_key(job),
                        .root = &root,
                        .hides_result = true, /* backend_run mounts it */
                        .run = job_run,
                        .context = job};
    return step_result(job->set->fetcher->store, &step, result, err);
}

static int wheel_unpack(void *context, const char *dir, struct error *err)
{
    const struct content *file = context;
    return unpack_file(file->file, path_name(file->file), dir, err);
}

static int wheel_install(const struct extension_set *set, struct built_extension *built,
                         struct error *err)
{
    struct digest key = digest_for("built wheel", &built->file.digest);
    struct result contents;
    if (store_result(set->fetcher->store, AREA_PACKAGES, &key, wheel_unpack, &built->file,
                     &contents, err) < 0 ||
        wheel_open(&contents, path_name(built->file.file), &built->wheel, err) < 0)
        return -1;
    const struct distribution *distribution = &built->wheel.distribution;
    struct owner *owner = keep(sizeof *owner);
    *owner = (struct owner){
        .kind = OWNER_EXTENSION,
        .name = distribution->name,
        .version = distribution->version,
        .license = distribution->license,
        .package = lock_find_file(set->lock, built->source.locked->source_file),
    };
    const char *site_packages = python_site_packages(set->lock, ENV_RUN);
    if (wheel_place(&built->wheel, owner, site_packages, &built->files, err) < 0)
        return -1;
    wheel_record(&built->wheel, owner, site_packages, &built->files);
    return 0;
}

static int extension_build(const struct extension_set *set, size_t index,
                           struct built_extension *built, struct error *err)
{
    *built = (struct built_extension){0};
    struct result made;
    if (source_gather(set, index, &built->source, err) < 0 ||
        extension_task_result(set, &built->source, BACKEND_WHEEL, &made, err) < 0)
        return -1;
    if (made.files.count != 1 || made.files.items[0].type != FILE_REGULAR)
        return fail(err, "%s: its build did not give exactly one wheel", built->source.title);
    built->file = content_of_stored(&made, &made.files.items[0]);
    if (wheel_install(set, built, err) < 0 || extension_check(set, built, err) < 0)
        return fail_context(err, "%s", built->source.title);
    return 0;
}

static bool is_needed_by(const struct locked_extension *other,
                         const struct locked_extension *locked)
{
    if (other->source_file && text_list_has(&locked->build_sources, other->source_file))
        return true;
    return other != locked && !other->is_build_only && other->distribution.name &&
           text_list_has(&locked->build_extensions, other->distribution.name);
}

static int needs_build(struct backend_job *job, struct error *err)
{
    struct extension_set deeper = *job->set;
    if (++deeper.depth > deeper.locked.count)
        return fail(err, "%s: the lock has its build need itself", job->source->title);
    for (size_t i = 0; i < deeper.locked.count; i++) {
        struct built_extension built;
        if (!is_needed_by(&deeper.locked.items[i], job->source->locked))
            continue;
        if (extension_build(&deeper, i, &built, err) < 0)
            return -1;
        tree_add_tree(&job->needs, &built.files);
    }
    return 0;
}

/* Else locking would download the whole image to ask a small C package what it requires. */
static bool may_need_only_python(const struct source *source, enum backend_task task)
{
    /* A project with kernels may answer otherwise when it finds no nvcc or no framework. */
    bool is_plain_question =
        task != BACKEND_WHEEL && source->locked->is_automatic && !source_has(source, "*.cu");
    return is_plain_question || backend_needs_only_python(source);
}

int extension_task_result(const struct extension_set *set, const struct source *source,
                          enum backend_task task, struct result *result, struct error *err)
{
    struct backend_job job = {.set = set,
                              .source = source,
                              .task = task,
                              .has_only_python = may_need_only_python(source, task)};
    if (needs_build(&job, err) < 0)
        return -1;
    if (job_result(&job, result, err) == 0)
        return 0;
    if (!job.has_only_python || err->kind != ERROR_BAD_INPUT)
        return -1;
    /* It may import a package of the image, or generate code to compile. */
    job.has_only_python = false;
    return job_result(&job, result, err);
}

static int wheel_save(const struct content *wheel, const char *dir, struct error *err)
{
    scoped(output_drop) struct output output = {0};
    const char *path = path_join(dir, path_name(wheel->file));
    scoped(fd_drop) int fd = file_open(wheel->file, err);
    if (fd < 0 || dir_make(dir, err) < 0 || output_open(&output, path, err) < 0)
        return -1;
    if (fd_copy(output.fd, fd, 0, wheel->size) < 0)
        return fail_errno(err, "cannot write %s", path);
    return output_commit(&output, err);
}

int extensions_build(const struct fetcher *fetcher, const struct manifest *manifest,
                     const struct lock *lock, const char *wheels_dir, struct tree *tree,
                     struct error *err)
{
    const struct extension_set set = {.fetcher = fetcher,
                                      .manifest = manifest,
                                      .lock = lock,
                                      .locked = pypi_section_read(lock).extensions};
    for (size_t i = 0; i < set.locked.count; i++) {
        struct built_extension built;
        if (set.locked.items[i].is_build_only)
            continue;
        if (extension_build(&set, i, &built, err) < 0 ||
            (wheels_dir && wheel_save(&built.file, wheels_dir, err) < 0))
            return -1;
        tree_add_tree(tree, &built.files);
    }
    return 0;
}
