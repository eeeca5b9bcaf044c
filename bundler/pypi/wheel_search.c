#include "pypi/wheel_search.h"

#include <string.h>

#include "base/version.h"
#include "gpu/cuda_tables.h"
#include "lock/stack_wheels.h"
#include "net/http.h"
#include "pypi/cuda_fit.h"
#include "pypi/stack_choice.h"
#include "python/frameworks.h"
#include "resolve/rules.h"

enum {
    MAX_ROUNDS = 16 /* one may take a download */
};

struct remembered {
    struct uv_answer answer;
    struct error failure;
};

struct wheel_limits wheel_limits_of(const struct locking *locking)
{
    const struct pypi *pypi = locking->pypi;
    return (struct wheel_limits){.cuda = version_major(locking->stack.cuda),
                                 .python = locking->stack.python,
                                 .glibc = version_series(locking->stack.glibc, 2),
                                 .nccl_ceiling = nccl_ceiling(pypi->manifest, pypi->lock)};
}

const char *glibc_newest(const struct manifest *manifest, const char *at_least)
{
    const char *newest = at_least;
    if (manifest && manifest->versions.glibc.line)
        return newest;
    for (const struct glibc_build *build = glibc_builds; build->version; build++)
        if (version_compare(build->version, newest) > 0 &&
            (!manifest || rules_check_glibc(manifest, build->version, &(struct error){0}) == 0))
            newest = build->version;
    return newest;
}

static void wheels_list(struct wheel_choice *choice)
{
    choice->wheels = (package_refs){0};
    list_each (file, &choice->answer.chosen)
        list_push(&choice->wheels, &file->package);
}

const char *wheel_choice_narrow(struct wheel_choice *choice, const char *at_least)
{
    for (const struct glibc_build *build = glibc_builds; build->version; build++) {
        if (version_compare(build->version, at_least) >= 0 &&
            !uv_answer_narrow(&choice->answer, build->version)) {
            wheels_list(choice);
            return build->version;
        }
    }
    return choice->question.glibc;
}

static void conda_declare(const struct locking *locking, bool may_move,
                          struct uv_question *question)
{
    list_each (each, &locking->conda_run) {
        struct package stays = {.name = each->name, .version = each->version};
        if (may_move && !package_is_framework(each->name))
            list_push(&question->preferred, keep_copy(&stays, sizeof stays));
        else
            list_push(&question->present, *each);
    }
}

struct uv_question image_question(const struct locking *locking, const struct wheel_limits *limits)
{
    const struct pypi *pypi = locking->pypi;
    struct uv_question question = {
        .what = "the PyPI packages", .python = limits->python, .glibc = limits->glibc};
    list_each (package, &locking->preferred)
        list_push(&question.preferred, *package);
    text_list_extend(&question.wanted, pypi->requirements.wanted.items);
    text_list_extend(&question.constraints, pypi->requirements.constraints.items);
    list_each (wheel, &pypi->requirements.local_wheels)
        list_push(&question.wanted,
                  text_format("%s @ %s", wheel->name,
                              url_of_path(manifest_host_path(pypi->manifest, wheel->path))));
    conda_declare(locking, limits->conda_may_move, &question);
    locking_extensions_ask_for(locking, &question);
    if (limits->floor)
        list_push(&question.constraints, limits->floor);
    if (limits->nccl_ceiling)
        list_push(&question.constraints,
                  text_format("%s-cu%d<%s", stack_libraries[STACK_NCCL].wheel, limits->cuda,
                              limits->nccl_ceiling));
    return question;
}

struct uv_question newest_releases_question(const struct locking *locking, const char *python,
                                            const char *glibc)
{
    return (struct uv_question){.what = "the newest releases",
                                .constraints = locking->pypi->requirements.constraints,
                                .python = python,
                                .glibc = glibc_newest(NULL, glibc),
                                .without_dependencies = true};
}

static void distributions_key(const distribution_list *distributions, text_list *parts)
{
    list_each (each, distributions)
        text_list_add(parts, each->name, each->version, text_join(&each->requirements, "\n"));
}

static const char *question_key(const struct uv *uv, const struct uv_question *question)
{
    text_list parts = {0};
    text_list_add(&parts, question->what, question->python, question->glibc,
                  text_join(&question->wanted, "\n"), text_join(&question->constraints, "\n"),
                  text_join(&question->released_only, "\n"),
                  text_join(&question->wheels_only, "\n"), text_join(&question->excluded, "\n"));
    distributions_key(&question->present, &parts);
    list_each (preferred, &question->preferred)
        list_push(&parts, text_format("%s==%s", (*preferred)->name, (*preferred)->version));
    /* Until a source release has been read, uv is told that it needs nothing. */
    distribution_list read = {0};
    list_each (release, &uv->releases)
        if (release->requirements.count && !question->without_dependencies)
            list_push(&read, *release);
    distributions_key(&read, &parts);
    return text_join(&parts, "\n\n");
}

void wheels_confirm(struct locking *locking, struct uv_question question,
                    const struct uv_answer *expected)
{
    struct pypi *pypi = locking->pypi;
    const char *key = question_key(&pypi->uv, &question);
    struct remembered *known = keep(sizeof *known);
    question.pages = PAGES_CACHED;
    if (!expected->chosen.count || map_get(&pypi->answers, key) ||
        uv_ask(&pypi->uv, &question, &known->answer, &(struct error){0}) < 0)
        return;
    struct map files = {0};
    list_each (file, &expected->chosen)
        map_put(&files, file->package.file, file);
    list_each (file, &known->answer.chosen)
        if (!map_get(&files, file->package.file))
            return;
    map_put(&pypi->answers, key, known);
}

int wheels_ask(struct locking *locking, const struct uv_question *question,
               struct uv_answer *answer, struct error *err)
{
    struct pypi *pypi = locking->pypi;
    const char *key = question_key(&pypi->uv, question);
    struct remembered *known = map_get(&pypi->answers, key);
    if (!known) {
        struct uv_question asked = *question;
        asked.is_follow_up = pypi->has_read_the_indexes;
        known = keep(sizeof *known);
        if (uv_ask(&pypi->uv, &asked, &known->answer, &known->failure) == 0) {
            known->failure = (struct error){0};
            pypi->has_read_the_indexes |= known->answer.dir && !question->without_dependencies;
        }
        map_put(&pypi->answers, key, known);
    }
    *answer = known->answer;
    if (!known->failure.message)
        return 0;
    *err = known->failure;
    return -1;
}

const struct package *wheel_choice_find(const struct wheel_choice *choice, const char *name)
{
    list_each (wheel, &choice->wheels)
        if (text_equal((*wheel)->name, name))
            return *wheel;
    return NULL;
}

const char *wheel_choice_named(const struct wheel_choice *choice, const char *name)
{
    list_each (wanted, &choice->question.wanted)
        if (text_equal(requirement_name(*wanted), name))
            return *wanted;
    return NULL;
}

/* Of a version, or of a requirement from its first operator on. */
static bool mentions_prerelease(const char *text)
{
    static const char *const marks[] = {"*[0-9]a*", "*[0-9]b*", "*[0-9]rc*", "*dev*", NULL};
    return text_matches_any(text_lower(keep_copy(text, strcspn(text, "+;"))), marks);
}

static bool asks_for_prerelease(const text_list *requirements, const char *name)
{
    list_each (each, requirements)
        if (text_equal(requirement_name(*each), name) &&
            (requirement_url(*each) || mentions_prerelease(*each + strcspn(*each, "<>=~!;"))))
            return true;
    return false;
}

/* The newest release with a wheel that meets `wanted`, whatever it requires; or NULL. */
static const char *newest_wheel_version(struct locking *locking, const struct wheel_choice *choice,
                                        const char *wanted)
{
    struct uv_question question =
        newest_releases_question(locking, choice->question.python, choice->question.glibc);
    list_push(&question.wanted, wanted);
    struct uv_answer answer;
    bool found = wheels_ask(locking, &question, &answer, &(struct error){0}) == 0;
    return found && answer.chosen.count ? answer.chosen.items->package.version : NULL;
}

static bool has_only_prereleases(struct locking *locking, const struct wheel_choice *choice,
                                 const char *name)
{
    const char *newest = newest_wheel_version(locking, choice, name);
    return newest && mentions_prerelease(newest);
}

/* Where no wheel of a named project fits, uv goes back to the sources of its early days. */
static bool old_source_rule_out(struct locking *locking, struct wheel_choice *choice)
{
    list_each (each, &choice->wheels) {
        const char *name = (*each)->name, *wanted = wheel_choice_named(choice, name);
        if ((*each)->kind != PACKAGE_SOURCE || !wanted ||
            requirements_list_covers(&locking->pypi->requirements.no_binary, name) ||
            (locking->previous && lock_find_file(locking->previous, (*each)->file)))
            continue;
        const char *newest = newest_wheel_version(locking, choice, wanted);
        if (newest && version_compare(newest, (*each)->version) > 0) {
            list_push(&choice->question.wheels_only, name);
            return true;
        }
    }
    return false;
}

/* uv takes a pre-release where no release fits. Of a named project, that would be a surprise. */
static bool prerelease_rule_out(struct locking *locking, struct wheel_choice *choice)
{
    struct uv_question *question = &choice->question;
    if (locking->pypi->requirements.prereleases || getenv("UV_PRERELEASE"))
        return false;
    list_each (each, &choice->wheels) {
        const char *name = (*each)->name;
        if (!mentions_prerelease((*each)->version) || !wheel_choice_named(choice, name) ||
            asks_for_prerelease(&question->wanted, name) ||
            asks_for_prerelease(&question->constraints, name) ||
            lock_has_wheel(locking->previous, *each) ||
            text_list_has(&question->released_only, name) ||
            has_only_prereleases(locking, choice, name))
            continue;
        list_push(&question->released_only, name);
        return true;
    }
    return false;
}

/* Unless some requirement insists on the mixture. */
static bool mixed_compiler_rule_out(struct locking *locking, struct wheel_choice *choice)
{
    struct uv_question question = choice->question;
    question.constraints = compiler_part_constraints(choice);
    if (!question.constraints.count)
        return false;
    text_list_extend(&question.constraints, choice->question.constraints.items);
    if (wheels_ask(locking, &question, &(struct uv_answer){0}, &(struct error){0}) < 0)
        return false;
    choice->question = question;
    return true;
}

int wheels_search(struct locking *locking, const struct wheel_limits *limits,
                  struct wheel_choice *choice, struct error *err)
{
    *choice = (struct wheel_choice){.question = image_question(locking, limits)};
    for (int round = 0; round < MAX_ROUNDS; round++) {
        choice->wheels = (package_refs){0};
        if (wheels_ask(locking, &choice->question, &choice->answer, err) < 0)
            return -1;
        wheels_list(choice);
        if (prerelease_rule_out(locking, choice) || old_source_rule_out(locking, choice))
            continue;
        struct misfit misfit;
        if (misfit_find(locking, limits->cuda, choice, &misfit, err) < 0)
            return -1;
        if (!misfit.wheel && mixed_compiler_rule_out(locking, choice))
            continue;
        if (!misfit.wheel)
            return 0;
        if (!choice->first_misfit.wheel)
            choice->first_misfit = misfit;
        misfit_rule_out(&misfit, limits->cuda, &choice->question);
    }
    fail(err, "the last %d choices of wheels were all for another CUDA", MAX_ROUNDS);
    err->kind = ERROR_UNSOLVABLE;
    return -1;
}
