/*
 * Each package has one cached result. It holds the trimmed copies, named by the digests of their
 * originals, and a DIGEST.note for each file that was left alone because it was not understood.
 */
#include "trim/trim.h"

#include <string.h>

#include "base/files.h"
#include "base/parallel.h"
#include "base/report.h"
#include "elf/nvidia.h"
#include "store/formats.h"
#include "tree/reading.h"
#include "trim/plan.h"

#define NOTE_SUFFIX ".note"
#define MAX_NOTE_LENGTH KIB

struct package_job {
    struct store *store;
    const gpu_target_list *targets;
    const struct owner *owner;
    bool allowed;
    LIST(struct entry *) entries;
    uint64_t size;
    struct result result;
};
typedef LIST(struct package_job) job_list;

static int file_trim(const struct package_job *job, const struct content *content, const char *dir,
                     struct error *err)
{
    scoped(binary_drop) struct binary binary = {0};
    struct trim_plan plan;
    if (binary_open(content, &binary, err) < 0 ||
        trim_plan_make(&binary, job->targets, &plan, err) < 0)
        return -1;
    if (!plan.dropped && !plan.unrecognised)
        return 0;
    /* The copy gets a digest of its own, so damage that went into it would never be seen again. */
    if (content_verify(job->store, content, err) < 0)
        return -1;
    const char *path = path_join(dir, digest_hex(&content->digest));
    if (plan.unrecognised)
        return file_write(text_format("%s" NOTE_SUFFIX, path), plan.unrecognised,
                          strlen(plan.unrecognised), 0644, err);
    return trim_plan_write(&plan, &binary, path, err);
}

static int package_make(void *context, const char *dir, struct error *err)
{
    const struct package_job *job = context;
    list_each (entry, &job->entries)
        if (file_trim(job, &(*entry)->content, dir, err) < 0)
            return fail_context(err, "trimming %s", (*entry)->path);
    return 0;
}

static struct digest package_key(const struct package_job *job)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, TRIMMED_FORMAT);
    hasher_add_number(hasher, job->targets->count);
    list_each (target, job->targets) {
        hasher_add_number(hasher, target->arch);
        hasher_add_number(hasher, target->with_ptx);
    }
    list_each (entry, &job->entries)
        hasher_add_digest(hasher, &(*entry)->content.digest);
    return hasher_finish(hasher);
}

static int package_trim(void *context, size_t index, struct error *err)
{
    struct package_job *job = &((job_list *)context)->items[index];
    if (job->entries.count == 0)
        return 0;
    struct digest key = package_key(job);
    return store_result(job->store, AREA_DERIVED, &key, package_make, job, &job->result, err);
}

static int entry_update(struct entry *entry, const struct result *result, struct error *err)
{
    const char *name = digest_hex(&entry->content.digest);
    const struct stored_file *copy = result_find(result, name);
    const struct stored_file *note = result_find(result, text_format("%s" NOTE_SUFFIX, name));
    if (copy) {
        entry->untrimmed = keep_copy(&entry->content.digest, sizeof(struct digest));
        entry->content = (struct content){
            .file = path_join(result->dir, name), .size = copy->size, .digest = copy->digest};
    } else if (note) {
        const char *reason =
            file_read(path_join(result->dir, note->path), MAX_NOTE_LENGTH, NULL, err);
        if (!reason)
            return -1;
        report_note("%s (%s) is not trimmed: %s", entry->path, entry->owner->name, reason);
    }
    return 0;
}

static struct package_job *job_for(job_list *jobs, const struct owner *owner)
{
    list_each (job, jobs)
        if (job->owner == owner)
            return job;
    list_push(jobs, (struct package_job){.owner = owner,
                                         .allowed = licence_allows_trimming(owner->license)});
    return &jobs->items[jobs->count - 1];
}

static int job_compare_largest_first(const void *a, const void *b)
{
    const struct package_job *first = a, *second = b;
    return (first->size < second->size) - (first->size > second->size);
}

static job_list jobs_collect(struct tree *tree)
{
    job_list jobs = {0};
    list_each (entry, &tree->entries) {
        if (entry->owner->kind != OWNER_PACKAGE || !binary_is_likely(entry) ||
            !entry->content.file || entry->untrimmed)
            continue;
        struct package_job *job = job_for(&jobs, entry->owner);
        if (job->allowed && !nvidia_owns(entry)) {
            list_push(&job->entries, entry);
            job->size += entry->content.size;
        }
    }
    list_sort(&jobs, job_compare_largest_first);
    return jobs;
}

int tree_trim(struct store *store, struct tree *tree, const gpu_target_list *targets,
              struct error *err)
{
    assert_sealed(tree);
    job_list jobs = jobs_collect(tree);
    list_each (job, &jobs) {
        job->store = store;
        job->targets = targets;
    }
    if (parallel_for(jobs.count, package_trim, &jobs, err) < 0)
        return -1;
    list_each (job, &jobs)
        list_each (entry, &job->entries)
            if (entry_update(*entry, &job->result, err) < 0)
                return -1;
    return 0;
}
