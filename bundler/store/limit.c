#include "store/limit.h"

#include "base/files.h"
#include "base/quantity.h"
#include "base/report.h"
#include "store/clean.h"
#include "store/inventory.h"
#include "store/layout.h"

#define LIMIT_FILE "limit"
#define DEFAULT_LIMIT "40G"

static int limit_parse(const char *text, const char *what, uint64_t *bytes, struct error *err)
{
    const char *word = text_lower(text_trim(text));
    *bytes = NO_LIMIT;
    if (text_equal(word, "none") ||
        size_parse(text_equal(word, "default") ? DEFAULT_LIMIT : text_trim(text), what, bytes,
                   err) == 0)
        return 0;
    return fail_hint(err, "%s; or `none`, or `default`", err->hint);
}

int store_limit_read(const struct store *store, uint64_t *bytes, struct error *err)
{
    const char *chosen = getenv(LIMIT_VARIABLE);
    if (chosen && *chosen)
        return limit_parse(chosen, LIMIT_VARIABLE, bytes, err);
    const char *path = store_path(store, LIMIT_FILE);
    const char *saved = file_read(path, KIB, NULL, &(struct error){0});
    if (limit_parse(saved ? saved : DEFAULT_LIMIT, path, bytes, err) == 0)
        return 0;
    return fail_hint(err, "remove that file, and set the limit with `bundle cache limit SIZE`");
}

int store_limit_save(struct store *store, const char *text, struct error *err)
{
    if (limit_parse(text, "the limit", &(uint64_t){0}, err) < 0)
        return -1;
    return store_note_write(store, LIMIT_FILE, text_format("%s\n", text), err);
}

static void outcome_report(const struct clean_outcome *outcome, uint64_t limit, bool has_grown)
{
    if (outcome->removed.bytes)
        report_note("removed the least recently used %s from the cache, whose limit is %s",
                    text_size(outcome->removed.bytes), text_size(limit));
    if (outcome->left.bytes <= limit || !has_grown)
        return;
    if (outcome->lacks_locks)
        report_warning("the cache holds %s, more than its limit of %s, and its file system has no "
                       "locks to tell what is in use; run `bundle cache clean --max-size SIZE` "
                       "when no other command does",
                       text_size(outcome->left.bytes), text_size(limit));
    else
        report_note("the cache stays at %s, over its limit of %s, since that much is in use; "
                    "`bundle cache limit SIZE` sets the limit",
                    text_size(outcome->left.bytes), text_size(limit));
}

void store_limit_prepare(struct store *store)
{
    if (!store_has_grown())
        return;
    struct inventory inventory = inventory_take(store);
    inventory_save(store, &inventory);
}

void store_limit_apply(void)
{
    struct store *store = store_used_here();
    struct clean_policy policy = {.has_size = true, .needs_locks = true};
    struct error err = {0};
    if (!store || store_limit_read(store, &policy.max_bytes, &err) < 0)
        return;
    bool has_grown = store_has_grown();
    if (!has_grown && inventory_saved_bytes(store) <= policy.max_bytes)
        return;
    struct clean_outcome outcome;
    if (store_clean(store, &policy, &outcome, &err) < 0)
        report_warning("%s; %s", err.message, err.hint);
    outcome_report(&outcome, policy.max_bytes, has_grown);
}
