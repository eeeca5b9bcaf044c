/* A [[kernel]]: the user's sources become libNAME.so, and its test a program beside it. */
#include <ctype.h>
#include <string.h>

#include "base/files.h"
#include "base/platform.h"
#include "compile/plan.h"

#define KERNEL_TESTS_DIR IMAGE_PREFIX "/libexec/bundle/kernel-tests"
#define DEFINES_HEADER JOB_SOURCE_DIR "/.defines.h"

/* nvcc splits its arguments at commas and hands them to a shell, with little quoting. */
#define SPECIAL_IN_PATHS "$`\"\\,\n"
#define SPECIAL_IN_FLAGS "$`\"'\\;&|<>()\n"

struct planner {
    const struct manifest *manifest;
    const struct kernel *kernel;
    job_list *jobs;
    struct source_set sources;
    text_list forced_includes;
    text_list flags;     /* the user's, but for those in `defines` */
    const char *defines; /* -D flags that nvcc would mangle, as a header */
    const struct owner *owner;
    const char *host_top; /* appears as JOB_SOURCE_DIR; holds the manifest and all that it names */
    const char *workdir;  /* where the manifest's directory appears */
};

static const char *on_host(const struct planner *planner, const char *relative)
{
    return path_normalize(path_join(planner->manifest->dir, relative));
}

/* Directories above the manifest's are renamed, so the result does not depend on their names. */
static const char *in_root(const struct planner *planner, const char *host_path)
{
    const char *host_dir = planner->manifest->dir, *dir = planner->workdir;
    for (; !path_is_under(host_path, host_dir); host_dir = path_parent(host_dir))
        dir = path_parent(dir);
    return path_join(dir, host_path + strlen(host_dir));
}

static void dir_admit(struct planner *planner, const char *host_dir)
{
    text_list_add_once(&planner->sources.host_dirs, host_dir);
    while (!path_is_under(host_dir, planner->host_top)) {
        planner->host_top = path_parent(planner->host_top);
        planner->workdir = path_join(planner->workdir, "_");
    }
}

static void include_dir_admit(struct planner *planner, const char *relative)
{
    dir_admit(planner, on_host(planner, relative));
    list_push(&planner->sources.include_dirs, on_host(planner, relative));
}

/* Relative paths in flags mean the user's files too. */
static void flags_admit(struct planner *planner)
{
    const setting_list *flags = &planner->kernel->flags;
    for (size_t i = 0; i < flags->count; i++) {
        const char *flag = flags->items[i].text,
                   *next = i + 1 < flags->count ? flags->items[i + 1].text : "/";
        const char *dir =
            text_equal(flag, "-I") || text_equal(flag, "-isystem") ? next : text_after(flag, "-I");
        if (dir && dir[0] != '/')
            include_dir_admit(planner, dir);
        if ((text_equal(flag, "-include") || text_equal(flag, "--pre-include")) && next[0] != '/')
            list_push(&planner->forced_includes, on_host(planner, next));
    }
}

static void reach_plan(struct planner *planner)
{
    const struct kernel *kernel = planner->kernel;
    dir_admit(planner, planner->manifest->dir);
    list_each (source, &kernel->sources)
        dir_admit(planner, path_parent(on_host(planner, *source)));
    if (kernel->test)
        dir_admit(planner, path_parent(on_host(planner, kernel->test)));
    list_each (dir, &kernel->include)
        include_dir_admit(planner, *dir);
    flags_admit(planner);
}

static int flags_plan(struct planner *planner, struct error *err)
{
    const setting_list *flags = &planner->kernel->flags;
    for (size_t i = 0; i < flags->count; i++) {
        const char *flag = flags->items[i].text;
        if (text_equal(flag, "-D") && i + 1 < flags->count)
            flag = text_format("-D%s", flags->items[++i].text);
        const char *macro = text_after(flag, "-D"), *equals = strchr(flag, '=');
        if (macro && equals && strpbrk(flag, SPECIAL_IN_FLAGS ",") && !strchr(flag, '\n')) {
            planner->defines = text_format("%s#define %.*s %s\n", planner->defines,
                                           (int)(equals - macro), macro, equals + 1);
        } else if (strpbrk(flag, SPECIAL_IN_FLAGS)) {
            fail(err, "nvcc would let a shell interpret the '%c' in the flag %s",
                 *strpbrk(flag, SPECIAL_IN_FLAGS), flag);
            return fail_hint(err, "write the flag without it; the library's RPATH is already set");
        } else {
            list_push(&planner->flags, flag);
        }
    }
    return 0;
}

/* Everything goes through nvcc, so one list of flags suits CUDA, C++, C and the link. */
static text_list nvcc_command(const struct planner *planner)
{
    text_list argv = {0};
    text_list_add(&argv, "nvcc", "-forward-unknown-to-host-compiler", "-Wno-deprecated-gpu-targets",
                  "-Xcompiler", "-fPIC");
    plan_add_gencodes(&planner->manifest->target.gpus, &argv);
    bool optimized = false;
    list_each (flag, &planner->flags)
        optimized |= text_starts(*flag, "-O") || text_starts(*flag, "--optimize");
    if (!optimized)
        list_push(&argv, "-O3");
    text_list_extend(&argv, planner->flags.items);
    return argv;
}

/* Relative where it can be, so that the compiler's messages name files as the user does. */
static int path_argument_add(const struct planner *planner, const char *option,
                             const char *relative, text_list *argv, struct error *err)
{
    const char *path = in_root(planner, on_host(planner, relative));
    const char *below = text_after(path, path_join(planner->workdir, ""));
    if (strpbrk(path, SPECIAL_IN_PATHS)) {
        fail(err, "nvcc cannot take the '%c' in the path %s", *strpbrk(path, SPECIAL_IN_PATHS),
             relative);
        return fail_hint(err, "rename it");
    }
    list_push(argv,
              text_format("%s%s", option, below && isalnum((unsigned char)*below) ? below : path));
    return 0;
}

static int sources_plan(struct planner *planner, const char *source, struct job *job,
                        struct error *err)
{
    if (sources_gather(&planner->sources, on_host(planner, source), &job->sources, err) < 0)
        return -1;
    list_each (header, &planner->forced_includes)
        if (sources_gather(&planner->sources, *header, &job->sources, err) < 0)
            return -1;
    list_each (file, &job->sources)
        file->path = in_root(planner, file->path);
    if (*planner->defines)
        list_push(&job->sources,
                  (struct source_file){DEFINES_HEADER, content_of_text(planner->defines)});
    return 0;
}

static const struct job *object_plan(struct planner *planner, const char *source, struct error *err)
{
    text_list argv = nvcc_command(planner);
    if (!text_ends(source, ".c"))
        list_push(&argv, text_format("-std=%s", planner->kernel->std.text));
    if (*planner->defines)
        text_list_add(&argv, "-include", DEFINES_HEADER);
    list_each (dir, &planner->kernel->include)
        if (path_argument_add(planner, "-I", *dir, &argv, err) < 0)
            return NULL;
    list_push(&argv, "-c");
    if (path_argument_add(planner, "", source, &argv, err) < 0)
        return NULL;

    struct digest tag = digest_of(source, strlen(source));
    const char *output = text_format("%s-%.8s.o", planner->kernel->name, digest_hex(&tag));
    struct job *job = plan_job(planner->jobs, text_format("compiling %s", source), output, &argv);
    job->workdir = planner->workdir;
    return sources_plan(planner, source, job, err) < 0 ? NULL : job;
}

static bool needs_device_link(const text_list *flags)
{
    list_each (flag, flags)
        if (strstr(*flag, "-rdc") || strstr(*flag, "-relocatable-device-code") ||
            text_equal(*flag, "-dc"))
            return true;
    return false;
}

static struct job *link_plan(struct planner *planner, const char *image_path,
                             const text_list *sources, const struct job *library, struct error *err)
{
    const char *name = path_name(image_path);
    text_list argv = nvcc_command(planner);
    text_list_add(&argv, "--cudart=shared", LINK_IMAGE_LIBRARIES, "-Xlinker",
                  "--disable-new-dtags");
    if (!needs_device_link(&planner->flags))
        list_push(&argv, "--no-device-link");
    if (!library)
        text_list_add(&argv, "-shared", "-Xlinker", text_format("-soname=%s", name));
    struct job *link = plan_job(planner->jobs, text_format("linking %s", name), name, &argv);
    link->image_path = image_path;
    link->owner = planner->owner;
    list_each (source, sources) {
        const struct job *object = object_plan(planner, *source, err);
        if (!object)
            return NULL;
        plan_link_with(link, object);
    }
    if (library)
        plan_link_with(link, library);
    list_each (each, &planner->kernel->libraries)
        list_push(&link->argv, text_format("-l%s", *each));
    return link;
}

int plan_kernel(const struct manifest *manifest, const struct kernel *kernel, job_list *jobs,
                struct error *err)
{
    struct owner *owner = keep(sizeof *owner);
    *owner = (struct owner){.kind = OWNER_COMPILED, .name = kernel->name};
    struct planner planner = {.manifest = manifest,
                              .kernel = kernel,
                              .jobs = jobs,
                              .defines = "",
                              .owner = owner,
                              .host_top = manifest->dir,
                              .workdir = JOB_SOURCE_DIR};
    reach_plan(&planner);
    if (flags_plan(&planner, err) < 0)
        return -1;
    const char *library_path = text_format(IMAGE_PREFIX "/lib/lib%s.so", kernel->name);
    const struct job *library = link_plan(&planner, library_path, &kernel->sources, NULL, err);
    if (!library || !kernel->test)
        return library ? 0 : -1;
    text_list test = {0};
    list_push(&test, kernel->test);
    return link_plan(&planner, path_join(KERNEL_TESTS_DIR, kernel->name), &test, library, err) ? 0
                                                                                               : -1;
}
