#include "extension/backend.h"

#include <signal.h>
#include <string.h>

#include "base/files.h"
#include "chroot/step.h"
#include "compile/toolchain.h"
#include "conda/providers.h"
#include "extension/build_env.h"
#include "install/bytecode.h"
#include "install/conda.h"
#include "install/python.h"
#include "install/system.h"
#include "manifest/toml.h"
#include "python/wheel.h"

#define DEFAULT_BACKEND "setuptools.build_meta:__legacy__"
#define MAX_LOG_SIZE (64 * MIB)
#define MISSING_MODULE "ModuleNotFoundError: No module named '"

enum {
    MAX_SHOWN_LINE_LENGTH = 400
};

static const struct {
    const char *argument, *doing;
} tasks[] = {
    [BACKEND_REQUIRES] = {"requires", "asking for its build requirements"},
    [BACKEND_METADATA] = {"metadata", "asking for its metadata"},
    [BACKEND_WHEEL] = {"wheel", "building it"},
};

static const char *const compiled_sources[] = {
    "*.c",  "*.cc",   "*.cpp",    "*.cxx",           "*.cu",        "*.pyx", "*.rs",
    "*.go", "*.[fF]", "*.[fF]90", "*CMakeLists.txt", "meson.build", NULL};
static const char *const python_root_packages[] = {
    "python", "pip",       "setuptools", "wheel", "packaging", "sysroot_*",
    "bash",   "coreutils", "grep",       "sed",   NULL};

static const char *const network_marks[] = {
    "*Temporary failure in name resolution*",
    "*Name or service not known*",
    "*Network is unreachable*",
    "*ould not resolve host*",
    "*No matching distribution found*",
    NULL,
};
static const char *const downloader_marks[] = {
    "*No such file or directory: 'git'*",
    "*git: command not found*",
    "*No such file or directory: 'curl'*",
    "*curl: command not found*",
    "*No such file or directory: 'wget'*",
    "*wget: command not found*",
    NULL,
};
static const char *const memory_marks[] = {
    "*Killed signal*",
    "*died due to signal 9*",
    "*out of memory*",
    "*exit code 137*",
    "*exit status 137*",
    "*Signals.SIGKILL*",
    "*exit code -9*",
    "Killed",
    NULL,
};

static text_list texts_of(const struct toml_value *array)
{
    text_list texts = {0};
    if (array)
        list_each (item, &array->children)
            if (item->text)
                list_push(&texts, item->text);
    return texts;
}

static void project_take(const struct toml_value *project, struct distribution *distribution)
{
    const struct toml_value *name = toml_get(project, "name");
    const struct toml_value *version = toml_get(project, "version");
    distribution->name = name && name->text ? requirement_name(name->text) : NULL;
    distribution->version = version ? version->text : NULL;
    distribution->requirements = texts_of(toml_get(project, "dependencies"));
}

int declaration_read(const char *source_dir, struct declaration *declaration, struct error *err)
{
    *declaration = (struct declaration){.backend = DEFAULT_BACKEND};
    const char *pyproject = path_join(source_dir, "pyproject.toml");
    const char *release_info = path_join(source_dir, "PKG-INFO");
    const struct toml_value *document = NULL;
    if (path_exists(pyproject)) {
        size_t size = 0;
        const char *text = file_read(pyproject, METADATA_SIZE_LIMIT, &size, err);
        if (!text || !(document = toml_parse(text, size, "pyproject.toml", err)))
            return -1;
    }
    const struct toml_value *build_system = toml_get(document, "build-system");
    const struct toml_value *backend = toml_get(build_system, "build-backend");
    if (backend && backend->text)
        declaration->backend = backend->text;
    declaration->backend_path = texts_of(toml_get(build_system, "backend-path"));
    declaration->build_requirements = texts_of(toml_get(build_system, "requires"));
    if (!build_system)
        text_list_add(&declaration->build_requirements, "setuptools", "wheel");
    project_take(toml_get(document, "project"), &declaration->distribution);
    if (declaration->distribution.requirements.count || !path_exists(release_info))
        return 0;
    return distribution_read(release_info, &declaration->distribution, err);
}

static package_refs own_wheels(const struct lock *lock, const struct locked_extension *locked)
{
    package_refs wheels = {0};
    list_each (file, &locked->build_wheels)
        list_push(&wheels, lock_find_file(lock, *file));
    return wheels;
}

package_refs backend_wheels(const struct lock *lock, const struct locked_extension *locked)
{
    package_refs wheels = own_wheels(lock, locked);
    package_refs of_image = lock_select(lock, PACKAGE_WHEEL, ENV_RUN);
    list_each (wheel, &of_image)
        list_push(&wheels, *wheel);
    return wheels;
}

/* Conda's setuptools, say, where a wheel brings another version. */
static bool is_replaced(const struct entry *entry, const void *context)
{
    const struct map *wheel_names = context;
    return entry->type != FILE_DIRECTORY && strstr(entry->path, "/site-packages/") &&
           map_get(wheel_names, entry->owner->name);
}

static int root_finish(const struct extension_set *set, const package_refs *wheels,
                       const struct tree *extensions, struct tree *tree, struct sandbox *root,
                       struct error *err)
{
    struct map wheel_names = {0};
    list_each (wheel, wheels)
        map_put(&wheel_names, (*wheel)->name, *wheel);
    tree_remove_if(tree, is_replaced, &wheel_names);
    const char *site_packages = python_site_packages(set->lock, ENV_BUILD);
    if (tree_seal(tree, err) < 0 ||
        wheels_add(set->fetcher, set->lock, wheels, site_packages, tree, err) < 0)
        return -1;
    tree_add_tree(tree, extensions);
    system_add_embedded(tree, &system_owner, BACKEND_SCRIPTS, BUILD_SCRIPT_DIR);
    if (bytecode_renew_for_building(set->fetcher->store, set->lock, tree, err) < 0)
        return -1;
    return toolchain_root_open(set->fetcher->store, tree, root, err);
}

int backend_root_open(const struct extension_set *set, const struct source *source,
                      const struct tree *extensions, struct sandbox *root, struct error *err)
{
    struct tree tree = {0};
    if (toolchain_install(set->fetcher, set->lock, &tree, err) < 0)
        return -1;
    package_refs wheels = backend_wheels(set->lock, source->locked);
    return root_finish(set, &wheels, extensions, &tree, root, err);
}

bool backend_needs_only_python(const struct source *source)
{
    for (const char *const *pattern = compiled_sources; *pattern; pattern++)
        if (source_has(source, *pattern))
            return false;
    return source->locked->is_automatic;
}

int backend_python_root_open(const struct extension_set *set, const struct source *source,
                             const struct tree *extensions, struct sandbox *root, struct error *err)
{
    struct tree tree = {0};
    struct lock narrow = lock_narrow(set->lock, ENV_BUILD, python_root_packages);
    if (conda_install(set->fetcher, &narrow, ENV_BUILD, &tree, err) < 0)
        return -1;
    package_refs wheels = own_wheels(set->lock, source->locked);
    return root_finish(set, &wheels, extensions, &tree, root, err);
}

static bool some_line_matches(const text_list *lines, const char *const *marks)
{
    list_each (line, lines)
        if (text_matches_any(*line, marks))
            return true;
    return false;
}

/* Puts a better hint on step_fail's error where the log shows the cause. */
static int failure_explain(const struct sandbox *step, int exit_code, struct error *err)
{
    const char *log = file_read(step->log_path, MAX_LOG_SIZE, NULL, &(struct error){0});
    text_list lines = text_split(log ? log : "", "\r\n");
    /* Python gives its reason last, far below the first line that looks like an error. */
    const char *last = lines.count ? lines.items[lines.count - 1] : "";
    if (!strstr(err->message, last))
        err->message =
            text_format("%s\n  which ends: %.*s", err->message, MAX_SHOWN_LINE_LENGTH, last);
    if (exit_code == 128 + SIGKILL || some_line_matches(&lines, memory_marks))
        return fail_hint(err,
                         "the compiler was killed for lack of memory, with MAX_JOBS=%s: lower "
                         "--jobs, or build on a machine with more",
                         env_get(&step->env, "MAX_JOBS"));
    if (log && strstr(log, "unable to detect version"))
        return fail_hint(
            err, "its version comes from git, and the source is no checkout with a "
                 "commit: give the extension env = { SETUPTOOLS_SCM_PRETEND_VERSION = \"1.0\" }");
    if (some_line_matches(&lines, network_marks))
        return fail_hint(err, "the build tried to reach the network, and builds have none: supply "
                              "sources with the extension's `vendor` key ({ url, sha256, to }), "
                              "and Python packages with packages.pypi");
    if (some_line_matches(&lines, downloader_marks))
        return fail_hint(err, "the build calls a program that downloads, and builds have no "
                              "network: supply sources with the extension's `vendor` key ({ url, "
                              "sha256, to }); if it must still find the program, add that to "
                              "packages.build");
    const char *missing = log ? strstr(log, MISSING_MODULE) : NULL;
    const char *provider =
        log && !missing ? provider_advice_for_output(log, "packages.build") : NULL;
    if (provider)
        return fail_hint(err, "%s", provider);
    if (!missing && log && strstr(log, "No such file or directory"))
        return fail_hint(err,
                         "a build sees only its source and the locked packages: add what it "
                         "lacks to packages.build, or supply it with `vendor`; if a note above "
                         "says that it was left out, keep it with exclude = [\"!NAME\"]");
    if (!missing)
        return -1;
    missing += strlen(MISSING_MODULE);
    return fail_hint(err,
                     "its build imports %.*s without declaring it: add the package that has it "
                     "to packages.pypi, or conda's to packages.build",
                     (int)strcspn(missing, ".'"), missing);
}

/* The fixes above speak of an extension's keys, and an automatic one has no table yet. */
static int automatic_explain(const struct extension_set *set, const struct locked_extension *locked,
                             struct error *err)
{
    struct source_requirement located;
    bool is_located = source_requirement_parse(locked->source, &located);
    const char *source = toml_quote(locked->source);
    if (is_located && located.place == SOURCE_AT_URL)
        source = text_format("{ url = %s, sha256 = \"%s\" }", toml_quote(located.location),
                             digest_hex(&lock_find_file(set->lock, locked->source_file)->sha256));
    if (!is_located)
        err->message =
            text_format("%s\n  it is built because no wheel of it fits this image; \"--only-binary "
                        "%s\" in packages.pypi would look for a release that has one",
                        err->message, requirement_name(locked->source));
    return fail_hint(
        err, "%s%sto set `env`, `patches` or `vendor` for it, %s:\n[[extension]]\nsource = %s",
        err->hint ? err->hint : "", err->hint ? "; " : "",
        is_located ? "move it from packages.pypi to" : "add", source);
}

static void env_set_all(text_list *env, text_list assignments)
{
    list_each (assignment, &assignments)
        env_set(env, *assignment);
}

int backend_run(const struct extension_set *set, const struct source *source,
                const struct sandbox *root, enum backend_task task, const char *out_dir,
                struct error *err)
{
    struct store *store = set->fetcher->store;
    struct sandbox step = root_step(root);
    struct digest key = tree_digest(&source->tree);
    const char *log_name = text_format("extension-%s", tasks[task].argument);
    if (step_prepare(&step, store, log_name, &key, out_dir, err) < 0)
        return -1;
    const char *source_dir = source_mount(source, store, &step, err);
    struct declaration declaration;
    if (!source_dir)
        return -1;
    if (declaration_read(path_join(source_dir, source->subdirectory), &declaration, err) < 0)
        return fail_context(err, "%s", source->title);

    env_set_all(&step.env, build_env_for_jobs(build_jobs()));
    env_set_all(&step.env, build_env_for(set, source));
    text_list_add(&step.argv, "python", BUILD_SCRIPT_DIR "/call_backend.py", tasks[task].argument,
                  STEP_OUT, text_format("--backend=%s", declaration.backend));
    list_each (dir, &declaration.backend_path)
        list_push(&step.argv, text_format("--backend-path=%s", *dir));
    if (source->extension->command)
        list_push(&step.argv, text_format("--command=%s", source->extension->command));

    int exit_code = sandbox_run(&step, err);
    path_remove(path_parent(source_dir));
    if (exit_code <= 0)
        return exit_code;
    step_fail(&step, text_format("%s: %s", source->title, tasks[task].doing), exit_code, err);
    failure_explain(&step, exit_code, err);
    return source->locked->is_automatic ? automatic_explain(set, source->locked, err) : -1;
}
