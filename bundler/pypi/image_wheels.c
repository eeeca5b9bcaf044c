/* Choosing the image's wheels: adapting the stack to them, or saying why that is not possible. */
#include <string.h>

#include "base/report.h"
#include "base/version.h"
#include "pypi/chains.h"
#include "pypi/look_ahead.h"
#include "pypi/stack_choice.h"
#include "pypi/way_out_words.h"

enum {
    MAX_WISHES = 6,
    MAX_CAUSE_LENGTH = 600
};

/* Returns true if the wish is new, and the caller must then fail so that it can be granted. */
static bool wish_make(struct pypi *pypi, struct stack_wish wish, struct error *err)
{
    const char *key =
        text_format("%s %s %s", wish.cuda ? wish.cuda : "-", wish.glibc ? wish.glibc : "-",
                    text_join(&wish.conda_limits, ","));
    if (pypi->wishes_made.count == MAX_WISHES || text_list_has(&pypi->wishes_made, key))
        return false;
    list_push(&pypi->wishes_made, key);
    pypi->wish = wish;
    pypi->has_wish = true;
    fail(err, "the wheels need other conda packages");
    return true;
}

static bool open_way_wish(struct locking *locking, const struct laggard *laggard, struct error *err)
{
    struct way_out way;
    if (!way_out_find_open(locking, laggard, &way))
        return false;
    struct wheel_limits actual = wheel_limits_of(locking);
    struct stack_wish wish = {.conda_limits = way_out_conda_limits(locking, &way)};
    if (way.limits.cuda != actual.cuda)
        wish.cuda = text_format("%d", way.limits.cuda);
    return (wish.cuda || wish.conda_limits.count) && wish_make(locking->pypi, wish, err);
}

static int conda_blame(const struct locking *locking, struct error *err)
{
    text_list involved = conda_packages_named_in(locking, err->message);
    if (!involved.count)
        return -1;
    return fail_hint(err,
                     "conda provides %s, and a wheel never replaces a conda package: ask for "
                     "versions that fit each other in packages.conda and packages.pypi",
                     text_join(&involved, ", "));
}

/* No setting helps, so the requirements themselves must change. */
static int dead_end_explain(const struct locking *locking, const struct wheel_choice *failed,
                            struct error *err)
{
    const struct manifest *manifest = locking->pypi->manifest;
    if (failed->first_misfit.wheel) {
        fail(err, "%s: %s, and no other CUDA suits all the wheels",
             manifest_where(manifest, manifest->versions.cuda.line),
             misfit_words(locking, &failed->first_misfit));
        return fail_hint(err, "ask for a release or a build of %s that is for CUDA %d",
                         requirement_name(failed->first_misfit.chain),
                         version_major(locking->stack.cuda));
    }
    if (failed->question.released_only.count)
        return fail_hint(err,
                         "only a pre-release of %s fits; add \"--pre\" to packages.pypi to take it",
                         text_join(&failed->question.released_only, " and "));
    return conda_blame(locking, err);
}

static int refusal_explain(struct locking *locking, const struct wheel_choice *failed,
                           struct error *err)
{
    const struct laggard any = {.depends_on_python = strstr(err->message, "Python") != NULL};
    struct way_out way;
    if (open_way_wish(locking, &any, err))
        return -1;
    if (!way_out_find(locking, &any, &way))
        return dead_end_explain(locking, failed, err);
    struct way_words words = way_out_describe(locking, &way);
    const char *where = manifest_where(locking->pypi->manifest, words.line);
    /* uv's own words have the chain to a wheel that is for another Python. */
    const char *uv_says = text_equal(way.limits.python, locking->stack.python)
                              ? ""
                              : text_format("\n  %s", err->message);
    fail(err, "%s: the wheels do not fit the image:\n  %s%s", where,
         text_join(&words.reasons, "\n  "), uv_says);
    return fail_hint(err, "%s", text_join(&words.changes, ", and "));
}

static int search_or_explain(struct locking *locking, const struct wheel_limits *limits,
                             struct wheel_choice *choice, struct error *err)
{
    if (wheels_search(locking, limits, choice, err) == 0)
        return 0;
    return err->kind == ERROR_UNSOLVABLE ? refusal_explain(locking, choice, err) : -1;
}

/* It asks for the newest glibc that the manifest allows, where uv has the least to search. */
static int choice_make(struct locking *locking, struct wheel_choice *choice, struct error *err)
{
    const struct wheel_limits actual = wheel_limits_of(locking);
    struct wheel_limits widest = actual;
    widest.glibc = glibc_newest(locking->pypi->manifest, actual.glibc);
    if (!locking->pypi->has_looked_ahead) {
        locking->pypi->has_looked_ahead = true;
        struct stack_wish moves = {.conda_limits = look_ahead(locking, widest)};
        if (moves.conda_limits.count && wish_make(locking->pypi, moves, err))
            return -1;
    }
    wheels_confirm(locking, image_question(locking, &widest), &locking->pypi->foreseen);
    locking->pypi->foreseen = (struct uv_answer){0};
    if (search_or_explain(locking, &widest, choice, err) < 0)
        return -1;
    struct stack_wish wish = {.glibc = wheel_choice_narrow(choice, actual.glibc)};
    if (text_equal(wish.glibc, actual.glibc))
        return 0;
    wish.glibc_chain = chain_to_newer_glibc(locking, choice, wish.glibc);
    return wish_make(locking->pypi, wish, err) ? -1
                                               : search_or_explain(locking, &actual, choice, err);
}

int image_wheels_choose(struct locking *locking, struct error *err)
{
    struct pypi *pypi = locking->pypi;
    struct wheel_choice *choice = keep(sizeof *choice);
    if (choice_make(locking, choice, err) < 0)
        return -1;
    laggard_list laggards = laggards_find(locking, choice);
    list_each (laggard, &laggards)
        if (open_way_wish(locking, laggard, err))
            return -1;
    package_refs wheels = {0};
    if (locking_files_take(locking, &choice->answer, &wheels, err) < 0)
        return -1;
    locking->run_wheels = wheels;
    locking->choice = choice;
    locking_update(locking);
    const char *cuda = stack_choice_better_cuda(pypi->manifest, locking->previous, pypi->lock);
    return cuda && wish_make(pypi, (struct stack_wish){.cuda = cuda}, err) ? -1 : 0;
}

/* Why uv passes over that release on any target. */
static const char *own_obstacle_words(struct locking *locking, const struct laggard *laggard)
{
    struct uv_question question = locking->choice->question;
    const char *extras = requirement_extras(wheel_choice_named(locking->choice, laggard->name));
    const char *pin = text_format("%s%s==%s", laggard->name, extras, laggard->newest);
    question.constraints = locking->pypi->requirements.constraints;
    question.wanted = (text_list){0};
    list_push(&question.wanted, pin);
    text_list_extend(&question.wanted, locking->choice->question.wanted.items);
    struct error refusal = {0};
    if (wheels_ask(locking, &question, &(struct uv_answer){0}, &refusal) == 0)
        return text_format(", which would move other packages; to see how, ask for \"%s\"", pin);
    const char *cause = strstr(refusal.message, "Because ");
    if (!cause)
        return ", which uv cannot resolve";
    return text_format("; uv cannot resolve that one:\n  %.*s%s", MAX_CAUSE_LENGTH, cause,
                       strlen(cause) > MAX_CAUSE_LENGTH ? "..." : "");
}

static void laggard_report(struct locking *locking, const struct laggard *laggard)
{
    const char *fact = text_format("%s is locked at %s, not at its newest release, %s",
                                   laggard->name, laggard->chosen, laggard->newest);
    struct way_out way;
    if (!way_out_find(locking, laggard, &way)) {
        report_note("%s%s", fact, own_obstacle_words(locking, laggard));
        return;
    }
    struct way_words words = way_out_describe(locking, &way);
    const struct manifest *manifest = locking->pypi->manifest;
    report_warning("%s: %s:\n  %s\n  to get %s, %s; then run `bundle lock %s --update %s`",
                   manifest_where(manifest, words.line), fact, text_join(&words.reasons, "\n  "),
                   wheel_choice_find(&way.choice, laggard->name)->version,
                   text_join(&words.changes, ", and "), text_shell_quote(manifest->path),
                   laggard->name);
}

void image_wheels_report(struct locking *locking)
{
    laggard_list laggards = laggards_find(locking, locking->choice);
    list_each (laggard, &laggards)
        laggard_report(locking, laggard);
    stack_choice_report(locking->pypi->manifest, locking->pypi->lock);
}
