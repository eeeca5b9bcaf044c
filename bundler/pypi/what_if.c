#include "pypi/what_if.h"

#include <string.h>

#include "base/version.h"
#include "gpu/cuda_tables.h"
#include "lock/stack_wheels.h"
#include "resolve/rules.h"

/* The Pythons that are worth a try, as minor versions of 3. */
enum {
    OLDEST_PYTHON = 9,
    NEWEST_PYTHON = 14
};

static int python_minor(const char *python)
{
    return version_major(strchr(python, '.') + 1);
}

bool requirement_is_open(const char *requirement)
{
    const char *versions = keep_copy(requirement, strcspn(requirement, ";"));
    return !requirement_url(requirement) && (!strstr(versions, "==") || strchr(versions, '*'));
}

const char *version_floor(const char *name, const char *version)
{
    return text_format("%s>=%.*s", name, (int)strcspn(version, "+"), version);
}

text_list conda_packages_named_in(const struct locking *locking, const char *refusal)
{
    text_list named = {0};
    list_each (conda, &locking->conda_run)
        if (text_matches_any(refusal,
                             (const char *[]){text_format("* %s[<>=!~[]*", conda->name), NULL}))
            list_push(&named, text_format("%s %s", conda->name, conda->version));
    return named;
}

static bool may_lag(const struct locking *locking, const struct wheel_choice *choice,
                    const char *wanted)
{
    const struct package *wheel = wheel_choice_find(choice, requirement_name(wanted));
    return wheel && wheel->kind == PACKAGE_WHEEL && requirement_is_open(wanted) &&
           !lock_has_wheel(locking->previous, wheel);
}

static void laggards_add(const struct wheel_choice *choice, const struct uv_answer *newest,
                         bool depends_on_python, laggard_list *laggards)
{
    list_each (file, &newest->chosen) {
        const struct package *chosen = wheel_choice_find(choice, file->package.name);
        if (!chosen || version_compare(file->package.version, chosen->version) <= 0)
            continue;
        struct laggard found = {chosen->name, chosen->version, file->package.version,
                                depends_on_python};
        struct laggard *known = NULL;
        list_each (laggard, laggards)
            known = text_equal(laggard->name, found.name) ? laggard : known;
        if (!known)
            list_push(laggards, found);
        else if (version_compare(found.newest, known->newest) > 0)
            *known = found;
    }
}

laggard_list laggards_find(struct locking *locking, const struct wheel_choice *choice)
{
    struct uv_question question =
        newest_releases_question(locking, choice->question.python, choice->question.glibc);
    list_each (wanted, &locking->pypi->requirements.wanted)
        if (may_lag(locking, choice, *wanted))
            list_push(&question.wanted, *wanted);
    laggard_list laggards = {0};
    struct uv_answer newest;
    struct error ignored;
    if (wheels_ask(locking, &question, &newest, &ignored) == 0)
        laggards_add(choice, &newest, false, &laggards);
    for (int minor = NEWEST_PYTHON; minor > python_minor(choice->question.python); minor--) {
        question.python = text_format("3.%d", minor);
        if (wheels_ask(locking, &question, &newest, &ignored) == 0) {
            laggards_add(choice, &newest, true, &laggards);
            break;
        }
    }
    return laggards;
}

text_list way_out_conda_limits(const struct locking *locking, const struct way_out *way)
{
    text_list limits = {0};
    list_each (wheel, &way->choice.wheels) {
        const struct distribution *conda = distribution_find(&locking->conda_run, (*wheel)->name);
        int order = conda ? version_compare((*wheel)->version, conda->version) : 0;
        if (order)
            list_push(&limits, text_format("%s %s%s", conda->conda_name, order < 0 ? "<=" : ">",
                                           order < 0 ? (*wheel)->version : conda->version));
    }
    return limits;
}

struct inquiry {
    struct locking *locking;
    const struct laggard *laggard;
    struct wheel_limits actual;
    struct way_out *best;
    const char *reached; /* the laggard's version in `best`, or "" for any; NULL before */
};

/* Takes `limits` if they give a newer release than any so far, or with `or_same` as new a one. */
static bool limits_try(struct inquiry *inquiry, struct wheel_limits limits, bool or_same,
                       struct misfit *misfit)
{
    struct wheel_choice choice;
    if (or_same && inquiry->laggard->name)
        limits.floor = version_floor(inquiry->laggard->name, inquiry->reached);
    bool solved = wheels_search(inquiry->locking, &limits, &choice, &(struct error){0}) == 0;
    if (misfit)
        *misfit = choice.first_misfit;
    const char *name = inquiry->laggard->name;
    const struct package *wheel = solved && name ? wheel_choice_find(&choice, name) : NULL;
    const char *so_far = inquiry->reached ? inquiry->reached : inquiry->laggard->chosen;
    if (name ? !wheel || version_compare(wheel->version, so_far) < (or_same ? 0 : 1) : !solved)
        return false;
    inquiry->best->limits = limits;
    inquiry->best->choice = choice;
    inquiry->reached = name ? wheel->version : "";
    return true;
}

static bool is_satisfied(const struct inquiry *inquiry)
{
    const char *newest = inquiry->laggard->newest;
    return inquiry->reached && (!newest || version_compare(inquiry->reached, newest) >= 0);
}

/* Tries the target's CUDA, and then the one that the wheels turn out to want. */
static void cudas_try(struct inquiry *inquiry, struct wheel_limits limits, bool only_open)
{
    struct misfit misfit;
    if (is_satisfied(inquiry))
        return;
    limits_try(inquiry, limits, false, &misfit);
    const struct manifest *manifest = inquiry->locking->pypi->manifest;
    const char *major = text_format("%d", misfit.cuda);
    if (is_satisfied(inquiry) || !misfit.wheel || !cuda_driver_floor(major) ||
        (only_open && !rules_allow_cuda(manifest, major)))
        return;
    limits.cuda = misfit.cuda;
    if (limits_try(inquiry, limits, false, NULL))
        inquiry->best->misfit = misfit;
}

/* Puts back each limit that turns out not to matter. */
static bool inquiry_conclude(struct inquiry *inquiry)
{
    if (!inquiry->reached)
        return false;
    struct way_out *best = inquiry->best;
    struct wheel_limits limits = best->limits;
    limits.conda_may_move = false;
    if (way_out_conda_limits(inquiry->locking, best).count)
        limits_try(inquiry, limits, true, NULL);
    else
        best->limits = limits;
    limits = best->limits;
    limits.nccl_ceiling = inquiry->actual.nccl_ceiling;
    if (!text_equal(limits.nccl_ceiling, best->limits.nccl_ceiling))
        limits_try(inquiry, limits, true, NULL);
    best->limits.glibc = wheel_choice_narrow(&best->choice, inquiry->actual.glibc);
    limits = best->limits;
    for (const struct glibc_build *build = glibc_builds; build->version; build++) {
        limits.glibc = build->version;
        if (version_compare(limits.glibc, inquiry->actual.glibc) >= 0 &&
            version_compare(limits.glibc, best->limits.glibc) < 0)
            limits_try(inquiry, limits, true, NULL);
    }
    return true;
}

bool way_out_find_open(struct locking *locking, const struct laggard *laggard, struct way_out *way)
{
    const struct manifest *manifest = locking->pypi->manifest;
    struct inquiry inquiry = {locking, laggard, wheel_limits_of(locking), way, NULL};
    struct wheel_limits limits = inquiry.actual;
    limits.conda_may_move = true;
    limits.glibc = glibc_newest(manifest, limits.glibc);
    cudas_try(&inquiry, limits, true);
    return inquiry_conclude(&inquiry);
}

bool way_out_find(struct locking *locking, const struct laggard *laggard, struct way_out *way)
{
    struct inquiry inquiry = {locking, laggard, wheel_limits_of(locking), way, NULL};
    struct wheel_limits limits = inquiry.actual;
    limits.conda_may_move = true;
    limits.nccl_ceiling = NULL;
    limits.glibc = glibc_newest(NULL, limits.glibc);
    cudas_try(&inquiry, limits, false);
    int ours = python_minor(limits.python);
    for (int minor = ours + 1; laggard->depends_on_python && minor <= NEWEST_PYTHON; minor++) {
        limits.python = text_format("3.%d", minor);
        cudas_try(&inquiry, limits, false);
    }
    for (int minor = ours - 1;
         laggard->depends_on_python && !laggard->name && minor >= OLDEST_PYTHON; minor--) {
        limits.python = text_format("3.%d", minor);
        cudas_try(&inquiry, limits, false);
    }
    return inquiry_conclude(&inquiry);
}
