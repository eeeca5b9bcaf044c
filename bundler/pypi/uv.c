/* A question for uv is a directory of its input files. */
#include "pypi/uv.h"

#include <string.h>

#include "base/files.h"
#include "base/platform.h"
#include "manifest/toml.h"
#include "net/http.h"

#define QUESTION_DIR "/question"
#define PARENTS_FILE "parents.txt"

enum {
    UV_EXIT_NO_SOLUTION = 1,
    MAX_EXPLANATION_LENGTH = 3000
};

static int lines_write(const char *dir, const char *name, const text_list *lines, struct error *err)
{
    const char *text = text_format("%s\n", text_join(lines, "\n"));
    return file_write(path_join(dir, name), text, strlen(text), 0600, err);
}

static void metadata_declare(const struct distribution *distribution, text_list *settings)
{
    text_list_add(settings, "[[dependency-metadata]]",
                  text_format("name = %s", toml_quote(distribution->name)),
                  text_format("version = %s", toml_quote(distribution->version)),
                  text_format("requires-dist = %s", toml_quote_each(&distribution->requirements)),
                  text_format("provides-extras = %s", toml_quote_each(&distribution->extras)));
}

/*
 * A distribution that is present is bound to an empty directory, which uv never reads because
 * it is told the metadata. Unlike an exclusion, that keeps others' pins on it checked.
 */
static int present_declare(const struct distribution *present, const char *dir,
                           text_list *constraints, text_list *settings, struct error *err)
{
    const char *place = path_join("present", present->name);
    list_push(constraints,
              text_format("%s @ %s", present->name, url_of_path(path_join(QUESTION_DIR, place))));
    metadata_declare(present, settings);
    return dir_make(path_join(dir, place), err);
}

/* uv keeps the versions that it finds in its output file. */
static text_list preferences_of(const package_refs *preferred)
{
    text_list lines = {0};
    text_list_add(&lines, "lock-version = \"1.0\"", "created-by = \"bundle\"");
    list_each (package, preferred)
        text_list_add(&lines, "[[packages]]",
                      text_format("name = %s", toml_quote((*package)->name)),
                      text_format("version = %s", toml_quote((*package)->version)));
    return lines;
}

static text_list binary_lines(const struct uv *uv, const struct uv_question *question)
{
    text_list lines = {0};
    if (question->without_dependencies) {
        list_push(&lines, "--only-binary :all:");
        return lines;
    }
    list_each (name, &uv->requirements->only_binary)
        list_push(&lines, text_format("--only-binary %s", *name));
    list_each (name, &question->wheels_only)
        list_push(&lines, text_format("--only-binary %s", *name));
    list_each (name, &uv->requirements->no_binary)
        list_push(&lines, text_format("--no-binary %s", *name));
    return lines;
}

static text_list wanted_lines(struct uv *uv, const struct uv_question *question)
{
    text_list lines = binary_lines(uv, question);
    list_each (option, &uv->requirements->options) {
        const char *location = option->location ? uv_root_admit(&uv->root, option->location) : "";
        list_push(&lines, text_format("%s %s", option->name, location));
    }
    list_each (wanted, &question->wanted) {
        const char *url = requirement_url(*wanted);
        const char *at = url ? strstr(*wanted, url) : NULL;
        list_push(&lines, url ? text_format("%.*s%s%s", (int)(at - *wanted), *wanted,
                                            uv_root_admit(&uv->root, url), at + strlen(url))
                              : *wanted);
    }
    return lines;
}

static int question_write(struct uv *uv, const struct uv_question *question, const char *dir,
                          struct error *err)
{
    text_list wanted = wanted_lines(uv, question), constraints = {0}, settings = {0};
    text_list preferences = preferences_of(&question->preferred);
    text_list_extend(&constraints, question->constraints.items);
    if (question->excluded.count)
        list_push(&settings,
                  text_format("exclude-dependencies = %s", toml_quote_each(&question->excluded)));
    list_each (release, &uv->releases)
        if (!distribution_find(&question->present, release->name))
            metadata_declare(release, &settings);
    list_each (present, &question->present)
        if (present_declare(present, dir, &constraints, &settings, err) < 0)
            return -1;
    /* Told that it needs nothing, uv has no reason to build a source release. */
    if (question->source)
        text_list_add(&settings, "[[dependency-metadata]]",
                      text_format("name = \"%s\"", requirement_name(question->wanted.items[0])));
    if (lines_write(dir, "requirements.txt", &wanted, err) < 0 ||
        lines_write(dir, "constraints.txt", &constraints, err) < 0 ||
        lines_write(dir, "uv.toml", &settings, err) < 0)
        return -1;
    return question->preferred.count ? lines_write(dir, "pylock.toml", &preferences, err) : 0;
}

static text_list command_for(const struct uv *uv, const struct uv_question *question,
                             const char *output)
{
    struct stack stack = stack_of(uv->manifest, uv->lock);
    text_list argv = {0}, glibc = text_split(question->glibc ? question->glibc : stack.glibc, ".");
    text_list_add(
        &argv, "uv", "pip", "compile", "requirements.txt", "--quiet", "--color=never",
        "--constraints=constraints.txt", text_format("--output-file=%s", output),
        "--no-build-isolation", "--no-python-downloads", "--python=" IMAGE_PREFIX "/bin/python",
        text_format("--python-version=%s", question->python ? question->python : stack.python),
        text_format("--python-platform=" PLATFORM_MACHINE "-manylinux_%s", text_join(&glibc, "_")));
    if (uv->requirements->prereleases)
        list_push(&argv, "--prerelease=allow");
    list_each (name, &question->released_only)
        list_push(&argv, text_format("--prerelease-package=%s=disallow", *name));
    if (question->source)
        list_push(&argv,
                  text_format("--no-binary=%s", requirement_name(question->wanted.items[0])));
    if (question->without_dependencies)
        list_push(&argv, "--no-deps");
    if (question->pages == PAGES_CACHED)
        list_push(&argv, "--offline");
    else if (question->pages == PAGES_FRESH || (uv->refresh && !question->is_follow_up))
        list_push(&argv, "--refresh");
    return argv;
}

/* Returns uv's exit code, or -1. What it said is in `dir`/log. */
static int command_run(struct uv *uv, const char *dir, text_list argv, struct error *err)
{
    struct sandbox step = root_step(&uv->root.sandbox);
    list_push(&step.mounts, (struct sandbox_mount){dir, QUESTION_DIR, .writable = true});
    step.workdir = QUESTION_DIR;
    step.argv = argv;
    step.log_path = path_join(dir, "log");
    return sandbox_run(&step, err);
}

static int fail_as_uv_did(const struct uv_question *question, const char *log_path, int exit_code,
                          struct error *err)
{
    const char *log = file_read(log_path, METADATA_SIZE_LIMIT, NULL, err);
    if (!log)
        return -1;
    text_list lines = text_split(log, "\n"), shown = {0};
    list_each (line, &lines)
        if (!text_starts(text_trim(*line), "hint: Wheels are required"))
            list_push(&shown, text_trim(*line));
    fail(err, "cannot resolve %s; uv says:\n    %.*s", question->what, MAX_EXPLANATION_LENGTH,
         text_join(&shown, "\n    "));
    if (strstr(log, "invalid peer certificate"))
        return fail_hint(err, HINT_AUTHORITY);
    if (exit_code != UV_EXIT_NO_SOLUTION || !strstr(log, "No solution"))
        return strstr(log, "Failed to fetch")
                   ? fail_hint(err, "UV_DEFAULT_INDEX names the index to use in place of PyPI")
                   : -1;
    err->kind = ERROR_UNSOLVABLE;
    if (shown.count < lines.count)
        return fail_hint(err, "to build such a project from its source release, add \"--no-binary "
                              "NAME\" to packages.pypi, and take it out of any --only-binary");
    return -1;
}

static const char *unread_release_find(const char *dir)
{
    const char *log =
        file_read(path_join(dir, "log"), METADATA_SIZE_LIMIT, NULL, &(struct error){0});
    const char *failed = log ? strstr(log, "Failed to ") : NULL;
    const char *const forms[] = {"Failed to build `*", "Failed to download and build `*", NULL};
    if (!failed || !text_matches_any(failed, forms))
        return NULL;
    const char *start = strchr(failed, '`') + 1;
    const char *release = keep_copy(start, strcspn(start, "` "));
    return strstr(release, "==") ? release : NULL;
}

static int uv_run(struct uv *uv, const struct uv_question *question, struct uv_answer *answer,
                  struct error *err)
{
    if (!uv->root.sandbox.root && uv_root_open(uv->fetcher, uv->lock, &uv->root, err) < 0)
        return -1;
    const char *dir = store_scratch(uv->fetcher->store, err);
    if (!dir || question_write(uv, question, dir, err) < 0)
        return -1;
    int exit_code = command_run(uv, dir, command_for(uv, question, "pylock.toml"), err);
    if (exit_code > 0)
        answer->unread = unread_release_find(dir);
    if (exit_code != 0)
        return exit_code < 0 ? -1 : fail_as_uv_did(question, path_join(dir, "log"), exit_code, err);
    answer->dir = dir;
    return uv_answer_read(uv, question, dir, answer, err);
}

int uv_ask_once(struct uv *uv, const struct uv_question *question, struct uv_answer *answer,
                struct error *err)
{
    *answer = (struct uv_answer){0};
    if (!question->wanted.count)
        return 0;
    if (uv->fetcher->offline) {
        fail(err, "--offline: resolving %s needs the index", question->what);
        return fail_hint(err, "run `bundle lock` where there is a network");
    }
    pthread_mutex_lock(&uv->mutex);
    int result = uv_run(uv, question, answer, err);
    pthread_mutex_unlock(&uv->mutex);
    return result;
}

static int parents_run(struct uv *uv, struct uv_question question, enum uv_pages pages,
                       const char *dir, struct error *err)
{
    question.is_follow_up = true;
    question.pages = pages;
    text_list argv = command_for(uv, &question, PARENTS_FILE);
    text_list_add(&argv, "--no-header", "--annotation-style=line");
    return command_run(uv, dir, argv, err);
}

int uv_ask_for_parents(struct uv *uv, const struct uv_question *question,
                       const struct uv_answer *answer, text_list *lines, struct error *err)
{
    text_list pins = {0};
    list_each (file, &answer->chosen)
        list_push(&pins, text_format("%s==%s", file->package.name, file->package.version));
    if (lines_write(answer->dir, PARENTS_FILE, &pins, err) < 0)
        return -1;
    int exit_code = parents_run(uv, *question, PAGES_CACHED, answer->dir, err);
    if (exit_code > 0) /* an index may forbid caching */
        exit_code = parents_run(uv, *question, PAGES_AS_USUAL, answer->dir, err);
    if (exit_code != 0)
        return exit_code < 0
                   ? -1
                   : fail_as_uv_did(question, path_join(answer->dir, "log"), exit_code, err);
    const char *text = file_read(path_join(answer->dir, PARENTS_FILE), LOCK_SIZE_LIMIT, NULL, err);
    *lines = text_split(text ? text : "", "\n");
    return text ? 0 : -1;
}
