#include "pypi/look_ahead.h"

#include "pypi/what_if.h"

static bool keeps_its_version(const struct locking *locking, const char *name)
{
    list_each (pinned, &locking->preferred)
        if (text_equal((*pinned)->name, name))
            return true;
    return distribution_find(&locking->conda_run, name) != NULL;
}

/* Constraints, one to a line, or NULL. */
static const char *floors_at_newest(struct locking *locking, const struct wheel_limits *limits)
{
    struct uv_question question = newest_releases_question(locking, limits->python, limits->glibc);
    list_each (wanted, &locking->pypi->requirements.wanted)
        if (requirement_is_open(*wanted) && !keeps_its_version(locking, requirement_name(*wanted)))
            list_push(&question.wanted, *wanted);
    struct uv_answer newest;
    if (wheels_ask(locking, &question, &newest, &(struct error){0}) < 0)
        return NULL;
    text_list floors = {0};
    list_each (file, &newest.chosen)
        list_push(&floors, version_floor(file->package.name, file->package.version));
    return floors.count ? text_join(&floors, "\n") : NULL;
}

text_list look_ahead(struct locking *locking, struct wheel_limits limits)
{
    limits.floor = floors_at_newest(locking, &limits);
    struct way_out way = {.choice.question = image_question(locking, &limits)};
    struct error refusal = {0};
    if (wheels_ask(locking, &way.choice.question, &way.choice.answer, &refusal) == 0) {
        locking->pypi->foreseen = way.choice.answer;
        return (text_list){0};
    }
    limits.conda_may_move = true;
    if (!conda_packages_named_in(locking, refusal.message).count ||
        wheels_search(locking, &limits, &way.choice, &refusal) < 0)
        return (text_list){0};
    locking->pypi->foreseen = way.choice.answer;
    return way_out_conda_limits(locking, &way);
}
