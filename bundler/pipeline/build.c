/*
 * The order of a build. Three threads run side by side:
 *
 *     compile the kernels and extensions -------------------.
 *     install -> trim -+-> activation, the user's files ----+-> finish -+-> judge -------+-> pack
 *                      '-> pack the packages without bytecode ----------+-> the others --'
 *
 * To finish is to add bytecode and run the prepare steps. To judge is to rehearse the imports,
 * audit the tree, and run the self-test and the user's checks.
 */
#include "pipeline/build.h"

#include <stdatomic.h>
#include <string.h>

#include "audit/audit.h"
#include "base/output.h"
#include "base/parallel.h"
#include "base/report.h"
#include "compile/plan.h"
#include "compile/toolchain.h"
#include "extension/extension.h"
#include "image/oci/write.h"
#include "image/squashfs/write.h"
#include "install/bytecode.h"
#include "install/conda.h"
#include "install/post_link.h"
#include "lock/edition.h"
#include "model/install.h"
#include "model/pins.h"
#include "pipeline/check.h"
#include "pipeline/environment.h"
#include "pipeline/essence.h"
#include "pipeline/footprint.h"
#include "pipeline/known_steps.h"
#include "pipeline/launch_check.h"
#include "pipeline/lfs_pointers.h"
#include "pipeline/metadata.h"
#include "pipeline/user_files.h"
#include "rehearse/checks.h"
#include "rehearse/named.h"
#include "rehearse/prepare.h"
#include "store/limit.h"
#include "toolkit/toolkit.h"
#include "trim/trim.h"

/* Each attempt discards the damaged part of the store that ended the one before. */
enum {
    MAX_ATTEMPTS = 8
};

/* Packing more beside the compilers would delay their errors by minutes. */
#define MAX_PACKED_BESIDE_COMPILING (512 * MIB)

const char *const stage_names[STAGE_COUNT] = {"lock",     "install", "trim",  "compile",
                                              "bytecode", "audit",   "check", "pack"};

struct build {
    const struct project *project;
    const struct build_request *request;
    struct build_report *report;
    job_list jobs;
    struct tree packages, compiled;
    struct task compiling, packing_early, packing;
    atomic_bool is_compiled;
    struct tree finished; /* the image's tree before its metadata */
    struct assembly image;
    struct tree essence;
    bool keeps_cubins, has_dropped_cubins;
    atomic_bool has_failed;
    struct error failure; /* the first; it stops the other threads, which then fail too */
};

typedef int stage_work(struct build *build, struct error *err);

static int stage_run(struct build *build, enum stage stage, stage_work *work, struct error *err)
{
    double started = seconds_now();
    int result = work(build, err);
    build->report->seconds[stage] += seconds_now() - started;
    if (result < 0 && !atomic_exchange(&build->has_failed, true)) {
        build->failure = *err;
        parallel_set_cancelled(true);
    }
    return result;
}

/* The compilers are part of the download only if something has to be compiled. */
static int plan(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    if (compile_plan(&project->manifest, &project->lock, &build->jobs, err) < 0)
        return -1;
    package_refs needed = jobs_find_cached(&project->fetcher, &project->lock, &build->jobs);
    list_each (package, &project->lock.packages)
        if (package->env & ENV_RUN && kind_of(package)->is_installed)
            list_push(&needed, package);
    if (footprint_check(project, build->request, &needed, err) < 0)
        return -1;
    return fetch_announce(&project->fetcher, &needed, err);
}

static int compile(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    if (compile_all(&project->fetcher, &project->lock, &build->jobs, &build->compiled, err) < 0)
        return -1;
    return extensions_build(&project->fetcher, &project->manifest, &project->lock,
                            build->request->wheels_dir, &build->compiled, err);
}

static int compile_task(void *context, struct error *err)
{
    struct build *build = context;
    int result = stage_run(build, STAGE_COMPILE, compile, err);
    build->is_compiled = true;
    return result;
}

static int install(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    struct tree *tree = &build->packages;
    bool keeps_nvcc = project->manifest.image.compiler == COMPILER_CUDA;
    if (conda_install(&project->fetcher, &project->lock, ENV_RUN, tree, err) < 0 ||
        post_link_run(project->store, &project->lock, ENV_RUN, tree, err) < 0 ||
        (keeps_nvcc && toolkit_install(&project->fetcher, &project->lock, tree, err) < 0) ||
        bytecode_remove(tree, err) < 0 ||
        wheels_install(&project->fetcher, &project->lock, ENV_RUN, tree, err) < 0 ||
        idle_nvcc_drop(project, tree, err) < 0)
        return -1;
    return toolchain_name_compilers(tree, err);
}

static int trim(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    if (!project->manifest.image.trim)
        return 0;
    const gpu_target_list *targets = &project->manifest.target.gpus;
    if (!build->keeps_cubins && tree_drop_cubins(project->store, &build->packages, targets,
                                                 &build->has_dropped_cubins, err) < 0)
        return -1;
    return tree_trim(project->store, &build->packages, targets, err);
}

static int tree_pack_ahead(const struct build *build, const struct tree *tree, struct error *err)
{
    const struct project *project = build->project;
    if (!build->request->output || build->request->format != FILE_FORMAT_OCI)
        return 0;
    return oci_pack_ahead(project->store, tree, project->manifest.image.compression, err);
}

static int pack_early(struct build *build, struct error *err)
{
    uint64_t size = 0;
    list_each (entry, &build->packages.entries)
        size += entry->content.size;
    if (size > MAX_PACKED_BESIDE_COMPILING && !build->is_compiled)
        return 0;
    return tree_pack_ahead(build, &build->packages, err);
}

static int pack_early_task(void *build, struct error *err)
{
    return stage_run(build, STAGE_PACK, pack_early, err);
}

static int pack_finished(struct build *build, struct error *err)
{
    return tree_pack_ahead(build, &build->finished, err);
}

static int pack_finished_task(void *context, struct error *err)
{
    struct build *build = context;
    if (task_finish(&build->packing_early, err) < 0)
        return -1;
    return stage_run(build, STAGE_PACK, pack_finished, err);
}

static int assemble(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    struct assembly *image = &build->image;
    struct tree files = {0};
    /* The archive of an earlier build is no file of the user's, also when none is written now. */
    const char *output = build->request->output ? build->request->output
                                                : text_format("%s%s", project->manifest.stem,
                                                              file_format_suffix(FILE_FORMAT_OCI));
    if (environment_make(project, &build->packages, &image->env, err) < 0 ||
        user_files_gather(project, &build->packages, output, &files, err) < 0 ||
        models_install(&project->fetcher, &project->manifest, &project->lock, &files, &image->env,
                       err) < 0)
        return -1;
    image->tree = build->packages;
    tree_add_tree(&image->tree, &files);
    return 0;
}

static int add_bytecode(struct build *build, struct error *err)
{
    struct tree *tree = &build->image.tree;
    tree_add_tree(tree, &build->compiled);
    if (bytecode_remove(tree, err) < 0)
        return -1;
    return bytecode_add(build->project->store, &build->project->lock, tree, err);
}

static struct staged_image staged(struct build *build)
{
    const struct project *project = build->project;
    return (struct staged_image){project->store, &project->manifest, &project->lock,
                                 &build->image.tree, &build->image.env};
}

static int prepare(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    struct assembly *image = &build->image;
    image->python = python_summarize(&project->manifest, &project->lock, &image->tree);
    if (environment_finish(project, &image->tree, &image->env, err) < 0)
        return -1;
    preparation_list steps = known_preparations(project, &image->tree);
    list_each (preparation, &project->manifest.preparations)
        list_push(&steps, *preparation);
    const struct staged_image stage = staged(build);
    list_each (preparation, &steps)
        if (preparation_apply(&stage, &project->fetcher, preparation, err) < 0)
            return -1;
    return steps.count ? bytecode_add(project->store, &project->lock, &image->tree, err) : 0;
}

static int rehearse(struct build *build, struct error *err)
{
    const struct staged_image stage = staged(build);
    if (launch_check(stage.manifest, &build->image, err) < 0)
        return -1;
    return rehearsal_run(&stage, &build->image.python, &build->image.rehearsal, err);
}

static int audit(struct build *build, struct error *err)
{
    const struct project *project = build->project;
    struct assembly *image = &build->image;
    user_files_warn_of_broken_links(&image->tree);
    lfs_pointers_warn(&image->tree);
    if (metadata_add(project, image, err) < 0)
        return -1;
    const struct staged_image stage = staged(build);
    text_list named = names_asked(&stage);
    build->essence = tree_essence(&image->tree);
    struct audit_subject subject = {.tree = &build->essence,
                                    .manifest = &project->manifest,
                                    .stack = &project->stack,
                                    .env = &image->env,
                                    .named = &named,
                                    .is_lenient = !lock_is_strict(&project->lock),
                                    .loaded = &image->rehearsal.loaded,
                                    .rehearsed = &image->rehearsal.findings};
    return audit_run(project->store, &subject, err);
}

static int check(struct build *build, struct error *err)
{
    const struct staged_image stage = staged(build);
    /* A module of the user's that hides a package's is imported by the self-test too. */
    const struct tree *seen = build->image.rehearsal.is_shadowed ? stage.tree : &build->essence;
    if (check_without_gpu(build->project->store, &build->image, seen, err) < 0)
        return -1;
    return build->request->output ? user_checks_run(&stage, &build->image.launch, err) : 0;
}

static int pack(struct build *build, struct error *err)
{
    const struct manifest *manifest = &build->project->manifest;
    struct image_spec spec = {.tree = &build->image.tree,
                              .name = manifest->image.name,
                              .tag = manifest->image.tag,
                              .compression = manifest->image.compression,
                              .env = build->image.env,
                              .launch = build->image.launch};
    struct store *store = build->project->store;
    const struct build_request *request = build->request;
    if (request->format == FILE_FORMAT_OCI)
        return oci_write(store, &spec, request->output, &build->report->image, err);
    return squashfs_write(store, &spec, request->format, request->output, &build->report->image,
                          err);
}

static int measure_task(void *store, struct error *err)
{
    (void)err;
    store_limit_prepare(store);
    return 0;
}

static int stages_run(struct build *build, struct error *err)
{
    if (stage_run(build, STAGE_COMPILE, plan, err) < 0)
        return -1;
    task_start(&build->compiling, compile_task, build);
    report_step("Installing the packages");
    if (stage_run(build, STAGE_INSTALL, install, err) < 0 ||
        stage_run(build, STAGE_TRIM, trim, err) < 0)
        return -1;
    task_start(&build->packing_early, pack_early_task, build);
    if (stage_run(build, STAGE_INSTALL, assemble, err) < 0 ||
        task_finish(&build->compiling, err) < 0 ||
        stage_run(build, STAGE_BYTECODE, add_bytecode, err) < 0 ||
        stage_run(build, STAGE_COMPILE, prepare, err) < 0)
        return -1;
    build->finished = build->image.tree;
    task_start(&build->packing, pack_finished_task, build);
    if (stage_run(build, STAGE_CHECK, rehearse, err) < 0 ||
        stage_run(build, STAGE_AUDIT, audit, err) < 0 ||
        stage_run(build, STAGE_CHECK, check, err) < 0)
        return -1;
    build->report->assembly = build->image;
    if (!build->request->output)
        return task_finish(&build->packing, err);
    report_step("Packing %s", build->request->output);
    if (task_finish(&build->packing, err) < 0)
        return -1;
    /* Writing the file leaves the cores nearly idle. */
    scoped(task_drop) struct task measuring = {0};
    task_start(&measuring, measure_task, build->project->store);
    return stage_run(build, STAGE_PACK, pack, err);
}

/* Lists every missing file, not only those of the thread that failed, so one fetch is enough. */
static void missing_files_list(const struct project *project, struct error *err)
{
    package_refs needed = {0};
    const struct lock whole = lock_with_model_files(&project->lock);
    list_each (package, &whole.packages)
        if (package->env != ENV_TOOL)
            list_push(&needed, package);
    fetch_check_offline(&project->fetcher, &needed, err);
}

static int output_check(const char *output, const struct manifest *manifest, struct error *err)
{
    if (output_check_apart(output, manifest->path, err) < 0 ||
        output_check_apart(output, manifest->lock_path, err) < 0)
        return -1;
    return output_try(output, err);
}

int build_run(const struct project *project, const struct build_request *request,
              struct build_report *report, struct error *err)
{
    if (request->output && output_check(request->output, &project->manifest, err) < 0)
        return -1;
    /* For an older lock a failed import is only a warning, so the harm would go unnoticed. */
    bool keeps_cubins = !lock_is_strict(&project->lock);
    for (int attempt = 1;; attempt++) {
        struct build build = {
            .project = project, .request = request, .report = report, .keeps_cubins = keeps_cubins};
        if (stages_run(&build, err) == 0)
            return 0;
        task_drop(&build.compiling);
        task_drop(&build.packing);
        task_drop(&build.packing_early);
        *err = build.failure;
        parallel_set_cancelled(false);
        if (build.has_dropped_cubins && strcasestr(err->message, "cubin")) {
            report_note(
                "something in the image misses those .cubin files; starting over with them");
            keeps_cubins = true;
            continue;
        }
        if (err->kind == ERROR_OFFLINE)
            missing_files_list(project, err);
        if (err->kind != ERROR_STORE_DAMAGED || attempt >= MAX_ATTEMPTS)
            return -1;
        report_warning("%s; starting over", err->message);
    }
}
