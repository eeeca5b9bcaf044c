#include "compile/post_link.h"

#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/platform.h"
#include "base/report.h"
#include "compile/root.h"

/* The result holds what the scripts wrote, and the paths that they removed, one a line. */
#define WRITTEN_DIR "written"
#define REMOVED_LIST "removed"
#define MESSAGES_PATH IMAGE_PREFIX "/.messages.txt"

static const struct owner post_link_owner = {.kind = OWNER_COMPILED, .name = "post-link scripts"};

struct post_link {
    struct store *store;
    const struct tree *tree;
    package_refs packages;
    bool is_for_image; /* the build roots run the same scripts again, quietly */
    struct digest key;
    struct sandbox root;
    const char *written_dir;
};

static const char *script_path(const struct package *package)
{
    return text_format(IMAGE_PREFIX "/bin/.%s-post-link.sh", package->name);
}

static int script_run(const struct post_link *job, const struct package *package, struct error *err)
{
    struct sandbox step = root_step(&job->root);
    text_list_add(&step.env, "PREFIX=" IMAGE_PREFIX, "CONDA_PREFIX=" IMAGE_PREFIX,
                  text_format("PKG_NAME=%s", package->name),
                  text_format("PKG_VERSION=%s", package->version),
                  text_format("PKG_BUILDNUM=%d", package->build_number));
    text_list_add(&step.argv, "bash", script_path(package));
    if (job->is_for_image)
        report_step("Running the post-link script of %s", package->name);
    if (step_prepare(&step, job->store, package->name, &job->key, NULL, err) < 0)
        return -1;
    int exit_code = sandbox_run(&step, err);
    if (exit_code <= 0)
        return exit_code;
    step_fail(&step, text_format("the post-link script of %s", package->name), exit_code, err);
    if (err->hint)
        return -1;
    return fail_hint(err,
                     "scripts run with no network, and cannot change files of %s and more; "
                     "choose a version of %s that needs neither",
                     text_size(LARGE_FILE_SIZE), package->name);
}

static bool is_unchanged(const struct entry *entry, const char *path, const struct stat *status)
{
    if (S_ISDIR(status->st_mode))
        return entry->type == FILE_DIRECTORY;
    if (S_ISLNK(status->st_mode))
        return text_equal(entry->target, link_read(path, &(struct error){0}));
    return entry->type == FILE_REGULAR &&
           (entry->content.size >= LARGE_FILE_SIZE ||
            (status->st_mtime == IMAGE_TIMESTAMP && (status->st_mode & 07777) == entry->mode));
}

static int change_collect(void *context, const char *relative, const struct stat *status,
                          struct error *err)
{
    const struct post_link *job = context;
    const char *inside = path_join("/", relative), *path = path_join(job->root.root, relative);
    const struct entry *entry = map_get(&job->tree->by_path, inside);
    if (text_equal(inside, MESSAGES_PATH) && S_ISREG(status->st_mode)) {
        const char *message = file_read(path, MIB, NULL, err);
        if (message && *message && job->is_for_image)
            report_note("from a post-link script: %s", text_trim(message));
        return 0;
    }
    if (entry && is_unchanged(entry, path, status))
        return 0;
    const char *kept = path_join(job->written_dir, relative);
    if (dir_make(S_ISDIR(status->st_mode) ? kept : path_parent(kept), err) < 0)
        return -1;
    if ((S_ISREG(status->st_mode) || S_ISLNK(status->st_mode)) && rename(path, kept) < 0)
        return fail_errno(err, "cannot keep %s", inside);
    return 0;
}

static int removals_record(const struct post_link *job, const char *list_path, struct error *err)
{
    text_list removed = {0};
    struct stat status;
    list_each (entry, &job->tree->entries)
        if (lstat(path_join(job->root.root, entry->path), &status) < 0)
            list_push(&removed, entry->path);
    const char *text = text_join(&removed, "\n");
    return file_write(list_path, text, strlen(text), 0644, err);
}

static int post_link_make(void *context, const char *dir, struct error *err)
{
    struct post_link *job = context;
    if (root_open_private(job->store, job->tree, &job->root, err) < 0)
        return -1;
    list_each (package, &job->packages)
        if (script_run(job, *package, err) < 0)
            return -1;
    job->written_dir = path_join(dir, WRITTEN_DIR);
    if (removals_record(job, path_join(dir, REMOVED_LIST), err) < 0 ||
        dir_walk(job->root.root, change_collect, job, err) < 0)
        return -1;
    path_remove(job->root.root);
    return 0;
}

static bool is_listed(const struct entry *entry, const void *paths)
{
    return map_get(paths, entry->path) != NULL;
}

static int changes_apply(struct tree *tree, const struct result *changes, struct error *err)
{
    const char *text = file_read(path_join(changes->dir, REMOVED_LIST), GIB, NULL, err);
    if (!text)
        return -1;
    struct map gone = {0};
    text_list removed = text_split(text, "\n");
    list_each (path, &removed)
        map_put(&gone, *path, *path);

    struct tree written = {0};
    list_each (file, &changes->files) {
        const char *path = text_after(file->path, WRITTEN_DIR);
        const struct entry *earlier = path ? map_get(&tree->by_path, path) : NULL;
        if (!path || !*path ||
            (earlier && earlier->type == FILE_DIRECTORY && file->type == FILE_DIRECTORY))
            continue;
        map_put(&gone, path, path);
        tree_add_stored(&written, earlier ? earlier->owner : &post_link_owner, path, changes, file);
    }
    tree_remove_if(tree, is_listed, &gone);
    tree_add_tree(tree, &written);
    return tree_seal(tree, err);
}

int post_link_run(struct store *store, const struct lock *lock, enum environment env,
                  struct tree *tree, struct error *err)
{
    struct post_link job = {.store = store, .tree = tree, .is_for_image = env == ENV_RUN};
    package_refs packages = lock_select(lock, PACKAGE_CONDA, env);
    list_each (package, &packages)
        if (tree_find(tree, script_path(*package)))
            list_push(&job.packages, *package);
    if (job.packages.count == 0)
        return 0;

    job.key = tree_step_key(job.is_for_image ? "post-link" : "post-link in a build root", tree);
    struct result changes;
    if (store_result(store, AREA_DERIVED, &job.key, post_link_make, &job, &changes, err) < 0)
        return -1;
    return changes_apply(tree, &changes, err);
}
