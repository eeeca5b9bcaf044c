/* Using the PyPI part of a lock. Making it is in locking.c. */
#include "pypi/pypi.h"

#include <string.h>

#include "base/files.h"
#include "base/report.h"
#include "extension/scm.h"
#include "extension/source.h"
#include "net/http.h"
#include "pypi/local_files.h"
#include "pypi/located.h"
#include "pypi/stack_choice.h"
#include "python/wheel_rows.h"

int pypi_open(struct pypi *pypi, const struct manifest *manifest, const struct fetcher *fetcher,
              struct lock *lock, struct error *err)
{
    *pypi = (struct pypi){.manifest = manifest, .fetcher = fetcher, .lock = lock};
    pypi->uv = (struct uv){.manifest = manifest,
                           .fetcher = fetcher,
                           .lock = lock,
                           .requirements = &pypi->requirements,
                           .mutex = PTHREAD_MUTEX_INITIALIZER};
    return requirements_read(manifest, &pypi->requirements, err);
}

static const char *first_absent(const text_list *lines, const text_list *from)
{
    list_each (line, lines)
        if (!text_list_has(from, *line))
            return *line;
    return NULL;
}

static const char *difference_of(const struct pypi_section *locked,
                                 const struct pypi_section *expected)
{
    const char *added = first_absent(&expected->asked, &locked->asked);
    const char *removed = first_absent(&locked->asked, &expected->asked);
    if (added || removed)
        return text_format(added ? "\"%s\" is new" : "\"%s\" is gone", added ? added : removed);
    if (!text_equal(text_join(&locked->asked, "\n"), text_join(&expected->asked, "\n")))
        return "indexes or extensions are in another order";
    if (expected->asked.count && !text_equal(locked->conda, expected->conda))
        return "its wheels were chosen around other conda packages";
    if (locked->rows && !text_equal(locked->rows, expected->rows))
        return "its wheels or sources were edited";
    list_each (now, &expected->expansions) {
        const char *line = *now + DIGEST_HEX_LENGTH;
        list_each (then, &locked->expansions)
            if (text_ends(*then, line) && !text_list_has(&locked->expansions, *now) &&
                !text_list_has(&expected->expansions_with_query, *then))
                return text_format("a variable in \"%s\" has another value", text_trim(line));
    }
    return NULL;
}

static const char *file_difference(const struct pypi *pypi, const struct pypi_section *section)
{
    list_each (wheel, &pypi->requirements.local_wheels) {
        const struct package *row = lock_find_file(pypi->lock, wheel->file);
        if (!row && !section->rows)
            return text_format("it lacks %s", wheel->path);
    }
    list_each (locked, &section->extensions) {
        const struct package *row = lock_find_file(pypi->lock, locked->source_file);
        if (locked->is_automatic && row && !row->url &&
            requirements_list_covers(&pypi->requirements.only_binary, row->name) &&
            !requirements_list_covers(&pypi->requirements.no_binary, row->name))
            return text_format("--only-binary rules out %s", row->file);
    }
    list_each (row, &pypi->lock->packages) {
        if (row->kind == PACKAGE_WHEEL && !wheel_row_fits_file_name(row))
            return text_format("it takes %s for %s %s", row->file, row->name, row->version);
        const char *path = local_namesake(pypi->fetcher->store, &pypi->requirements, row);
        if (path && !text_list_has(&section->passed_over, row->file))
            return text_format("%s has changed", path);
    }
    return NULL;
}

void pypi_warn_of_new_bytes(const struct lock *before, const struct lock *after)
{
    list_each (row, &after->packages) {
        const struct package *old = *row->version ? lock_find_file(before, row->file) : NULL;
        if (old && !digest_equal(&old->sha256, &row->sha256))
            report_warning("%s has another SHA-256 than the lock had; taking its new bytes",
                           row->file);
    }
}

static bool has_source(const struct pypi *pypi, const struct locked_extension *locked, size_t index)
{
    if (lock_find_file(pypi->lock, locked->source_file))
        return true;
    if (!locked->is_automatic) {
        const struct origin *source = &pypi->manifest->extensions.items[index].source;
        return source->path || source->url;
    }
    list_each (source, &pypi->requirements.sources)
        if (source->place == SOURCE_ON_HOST && !locked->source_file &&
            text_equal(source_requirement_label(source), locked->source))
            return true;
    return false;
}

/* A lock may have been merged or edited by hand. */
static bool is_whole(const struct pypi *pypi, const struct pypi_section *section)
{
    size_t declared = pypi->manifest->extensions.count;
    for (size_t i = 0; i < section->extensions.count; i++) {
        const struct locked_extension *locked = &section->extensions.items[i];
        if (!locked->source || locked->is_automatic != (i >= declared) ||
            !has_source(pypi, locked, i))
            return false;
        list_each (file, &locked->build_wheels)
            if (!lock_find_file(pypi->lock, *file))
                return false;
    }
    return section->extensions.count >= declared;
}

/* Not a new commit: committing the lock is one. */
static bool has_new_tag(const struct extension *extension, const struct locked_extension *locked)
{
    const char *current = locked->git_description ? scm_describe(extension) : NULL;
    return current && !text_equal(scm_tag(current), scm_tag(locked->git_description));
}

int pypi_state_of(const struct pypi *pypi, const char **why, struct error *err)
{
    struct pypi_section locked = pypi_section_read(pypi->lock);
    struct pypi_section expected =
        pypi_section_expected(pypi->manifest, &pypi->requirements, pypi->lock);
    *why = difference_of(&locked, &expected);
    if (!*why && !is_whole(pypi, &locked))
        *why = "it lacks files that its extensions name";
    if (!*why)
        *why = file_difference(pypi, &locked);
    if (!*why)
        *why = stack_choice_staleness(pypi->manifest, pypi->lock);
    if (*why)
        return PYPI_STALE;
    const struct extension_set set = {.manifest = pypi->manifest, .locked = locked.extensions};
    for (size_t i = 0; i < locked.extensions.count; i++) {
        const struct extension *extension = extension_at(&set, i);
        const char *digest = source_description_digest(extension, err);
        if (!digest)
            return -1;
        if (!text_equal(digest, locked.extensions.items[i].described) ||
            has_new_tag(extension, &locked.extensions.items[i])) {
            *why = text_format("extension %s has changed", locked.extensions.items[i].source);
            return PYPI_SOURCE_EDITED;
        }
    }
    return PYPI_CURRENT;
}

static bool is_download_of(const struct origin *origin, const struct package *package)
{
    return origin->url && digest_equal(&origin->sha256, &package->sha256);
}

/* The lock has a URL without its login, which only the manifest knows. */
static const char *url_in_manifest(const struct pypi *pypi, const struct package *package,
                                   struct error *err)
{
    list_each (extension, &pypi->manifest->extensions) {
        if (is_download_of(&extension->source, package))
            return extension->source.url;
        list_each (vendored, &extension->vendor)
            if (is_download_of(&vendored->origin, package))
                return vendored->origin.url;
    }
    if (package->kind == PACKAGE_SOURCE)
        return located_url(pypi, package, err);
    list_each (url, &pypi->requirements.variable_urls)
        if (text_equal(url->written, package->url))
            return url->expanded;
    list_each (wanted, &pypi->requirements.wanted) {
        const char *url = requirement_url(*wanted);
        if (url && text_equal(url_without_secrets(url), package->url))
            return url;
    }
    return package->url;
}

/* One question holds wheels of different projects, or one source release. */
static struct uv_question next_question(const package_refs *packages, const char *const *urls)
{
    struct uv_question question = {.what = "the locked files", .without_dependencies = true};
    struct map names = {0};
    for (size_t i = 0; i < packages->count && !question.source; i++) {
        const struct package *package = packages->items[i];
        bool is_source = package->kind == PACKAGE_SOURCE;
        if (urls[i] || map_get(&names, package->name) || (is_source && names.count))
            continue;
        map_put(&names, package->name, package);
        list_push(&question.wanted, text_format("%s==%s", package->name, package->version));
        list_push(&question.preferred, package);
        question.source = is_source;
    }
    return question;
}

static const char *url_in_answer(const struct uv_answer *answer, const struct package *package)
{
    list_each (file, &answer->all)
        if (text_equal(file->package.file, package->file))
            return file->url;
    return NULL;
}

static const char *first_unanswered(const struct uv_question *question,
                                    const struct uv_answer *answer)
{
    list_each (asked, &question->preferred)
        if (!url_in_answer(answer, *asked))
            return (*asked)->file;
    return NULL;
}

static int files_find(struct uv *uv, const struct uv_question *question, struct uv_answer *answer,
                      struct error *err)
{
    if (uv_ask(uv, question, answer, err) < 0)
        return -1;
    const char *missing = first_unanswered(question, answer);
    if (!missing)
        return 0;
    fail(err, "the index no longer offers %s", missing);
    err->kind = ERROR_UNSOLVABLE;
    return -1;
}

/* The lock may be newer than the pages of the index that uv has cached. */
static int files_find_afresh_if_needed(struct uv *uv, struct uv_question *question,
                                       struct uv_answer *answer, struct error *err)
{
    if (files_find(uv, question, answer, err) == 0)
        return 0;
    if (err->kind != ERROR_UNSOLVABLE)
        return -1;
    question->pages = PAGES_FRESH;
    if (files_find(uv, question, answer, err) == 0)
        return 0;
    if (err->kind != ERROR_UNSOLVABLE)
        return -1;
    return fail_hint(err, "use the index that the lock was made with, wait for a mirror that is "
                          "behind it, or choose anew with `bundle lock --update`");
}

int pypi_locate(struct pypi *pypi, const package_refs *packages, const char **urls,
                struct error *err)
{
    for (size_t i = 0; i < packages->count; i++)
        if (!urls[i] && packages->items[i]->url &&
            !(urls[i] = url_in_manifest(pypi, packages->items[i], err)))
            return -1;
    for (;;) {
        struct uv_question question = next_question(packages, urls);
        struct uv_answer answer;
        if (!question.wanted.count)
            return 0;
        if (files_find_afresh_if_needed(&pypi->uv, &question, &answer, err) < 0)
            return -1;
        for (size_t i = 0; i < packages->count; i++)
            if (!urls[i])
                urls[i] = url_in_answer(&answer, packages->items[i]);
    }
}
