#include "install/bytecode.h"

#include <string.h>

#include "base/embedded.h"
#include "base/files.h"
#include "base/parallel.h"
#include "base/platform.h"
#include "base/report.h"
#include "chroot/outline.h"
#include "chroot/step.h"

#define COMPILER_SOURCE "rootfs/build/compile_bytecode.py"

/* Small enough that large packages use all cores and one edit recompiles little. */
enum {
    BATCH_SIZE = 256,
    USERS_BATCH_SIZE = 32
};

/* Packages' layers are packed before their bytecode exists, so it has an owner of its own. */
static const struct owner bytecode_owner = {.kind = OWNER_COMPILED, .name = "bytecode"};

struct batch {
    const struct owner *owner;
    LIST(const struct entry *) sources;
    struct result result;
};

struct bytecode {
    struct store *store;
    const struct tree *tree;
    const struct package *python;
    const char *const *owners; /* patterns; NULL for all */
    LIST(struct batch *) batches;
    struct lazy_root root, users_root;
};

static bool is_among(const struct entry *entry, const char *const *owners)
{
    return !owners || text_matches_any(entry->owner->name, owners);
}

static bool is_bytecode_cache(const struct entry *entry, const void *owners)
{
    return (text_ends(entry->path, "/__pycache__") || strstr(entry->path, "/__pycache__/")) &&
           is_among(entry, owners);
}

int bytecode_remove(struct tree *tree, struct error *err)
{
    tree_remove_if(tree, is_bytecode_cache, NULL);
    return tree_seal(tree, err);
}

static bool needs_bytecode(const struct tree *tree, const struct entry *entry)
{
    return entry->type == FILE_REGULAR && text_ends(entry->path, ".py") &&
           !text_starts(entry->path, IMAGE_PREFIX "/bin/") &&
           !map_get(&tree->by_path, path_join(path_parent(entry->path), "__pycache__"));
}

static void batches_plan(struct bytecode *job)
{
    struct map open_batches = {0};
    list_each (entry, &job->tree->entries) {
        if (!needs_bytecode(job->tree, entry) || !is_among(entry, job->owners))
            continue;
        struct batch *batch = map_get(&open_batches, entry->owner->name);
        if (!batch || batch->sources.count ==
                          (entry->owner->kind == OWNER_FILES ? USERS_BATCH_SIZE : BATCH_SIZE)) {
            batch = keep(sizeof *batch);
            *batch = (struct batch){.owner = entry->owner};
            list_push(&job->batches, batch);
            map_put(&open_batches, entry->owner->name, batch);
        }
        list_push(&batch->sources, entry);
    }
}

static int bytecode_root_open(void *context, struct sandbox *root, struct error *err)
{
    const struct bytecode *job = context;
    report_step("Compiling Python bytecode");
    return root_open_quickly(job->store, job->tree, root, err);
}

static bool is_installed_module(const struct entry *entry, const void *unused)
{
    (void)unused;
    return !owner_is_users(entry->owner) && strstr(entry->path, "/site-packages/");
}

/* Python and the user's files are enough, and an edit then does not wait for a large root. */
static int users_root_open(void *context, struct sandbox *root, struct error *err)
{
    const struct bytecode *job = context;
    struct tree tree = *job->tree;
    tree_remove_if(&tree, is_installed_module, NULL);
    return tree_seal(&tree, err) < 0 ? -1 : root_open_quickly(job->store, &tree, root, err);
}

static int batch_run(void *context, struct sandbox *step, const char *result_dir, struct error *err)
{
    (void)result_dir;
    const struct batch *batch = context;
    text_list_add(&step->argv, IMAGE_PREFIX "/bin/python", "-S", "-c",
                  embedded_text(COMPILER_SOURCE), STEP_OUT);
    list_each (source, &batch->sources)
        list_push(&step->argv, (*source)->path);
    if (step_run(step, text_format("compiling the bytecode of %s", batch->owner->name), err) < 0)
        return -1;
    list_each (source, &batch->sources)
        if (content_check_unchanged(&(*source)->content, err) < 0)
            return -1;
    return 0;
}

static int batch_compile(void *context, size_t index, struct error *err)
{
    struct bytecode *job = context;
    struct batch *batch = job->batches.items[index];
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, embedded_text(COMPILER_SOURCE));
    hasher_add_digest(hasher, &job->python->sha256);
    list_each (source, &batch->sources)
        entry_hash(*source, hasher);
    struct step step = {.name = "bytecode",
                        .area = AREA_OBJECTS,
                        .key = hasher_finish(hasher),
                        .root = owner_is_users(batch->owner) ? &job->users_root : &job->root,
                        .run = batch_run,
                        .context = batch};
    return step_result(job->store, &step, &batch->result, err);
}

static int bytecode_add_for(struct store *store, const struct package *python,
                            const char *const *owners, struct tree *tree, struct error *err)
{
    assert_sealed(tree);
    struct bytecode job = {.store = store,
                           .tree = tree,
                           .python = python,
                           .owners = owners,
                           .root = LAZY_ROOT(bytecode_root_open, &job),
                           .users_root = LAZY_ROOT(users_root_open, &job)};
    if (!job.python)
        return 0;
    batches_plan(&job);
    if (parallel_for(job.batches.count, batch_compile, &job, err) < 0)
        return -1;
    list_each (each, &job.batches) {
        const struct batch *batch = *each;
        const struct owner *owner =
            batch->owner->kind == OWNER_PACKAGE ? &bytecode_owner : batch->owner;
        list_each (file, &batch->result.files)
            if (file->type == FILE_REGULAR)
                tree_add_stored(tree, owner, path_join("/", file->path), &batch->result, file);
    }
    return tree_seal(tree, err);
}

int bytecode_add(struct store *store, const struct lock *lock, struct tree *tree, struct error *err)
{
    return bytecode_add_for(store, lock_find(lock, PACKAGE_CONDA, "python", ENV_RUN), NULL, tree,
                            err);
}

int bytecode_renew_for_building(struct store *store, const struct lock *lock, struct tree *tree,
                                struct error *err)
{
    static const char *const owners[] = {"python", "setuptools", NULL};
    tree_remove_if(tree, is_bytecode_cache, owners);
    if (tree_seal(tree, err) < 0)
        return -1;
    return bytecode_add_for(store, lock_find(lock, PACKAGE_CONDA, "python", ENV_BUILD), owners,
                            tree, err);
}
