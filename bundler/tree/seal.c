/* Sealing: turns the entries added so far into a file system that all engines unpack alike. */
#include <string.h>

#include "base/files.h"
#include "tree/tree.h"

enum {
    MAX_REDIRECTIONS = 16
};

static bool same_thing(const struct entry *a, const struct entry *b)
{
    if (a->type != b->type)
        return false;
    if (a->type == FILE_LINK)
        return text_equal(a->target, b->target);
    return a->type == FILE_DIRECTORY || digest_equal(&a->content.digest, &b->content.digest);
}

static bool are_directories(const struct entry *a, const struct entry *b)
{
    return a->type == FILE_DIRECTORY && b->type == FILE_DIRECTORY;
}

/* A directory yields to a link, and its contents then follow the link, as on a real disk. */
static void entry_overlay(struct tree *tree, struct entry *earlier, const struct entry *later)
{
    if (later->type == FILE_DIRECTORY && earlier->type != FILE_REGULAR)
        return;
    bool link_over_dir = earlier->type == FILE_DIRECTORY && later->type == FILE_LINK;
    if (!link_over_dir && earlier->owner != later->owner && !same_thing(earlier, later))
        list_push(&tree->clashes, (struct clash){later->path, earlier->owner, later->owner});
    *earlier = *later;
}

/* Spare capacity costs no memory until it is written, and saves copying the entries later. */
static struct tree tree_with_room(size_t count)
{
    struct tree tree = {.entries = {keep_array(struct entry, 2 * count), 0, 2 * count}};
    map_reset(&tree.by_path, count);
    return tree;
}

static void entry_append(struct tree *roomy, const struct entry *entry)
{
    struct entry *place = &roomy->entries.items[roomy->entries.count++];
    *place = *entry;
    map_put_new(&roomy->by_path, place->path, place);
}

/* Fills a new array, so that copies of the tree stay whole. True if a file or link met one. */
static bool merge_repeats(struct tree *tree)
{
    struct tree merged = tree_with_room(tree->entries.count);
    bool has_overlaid = false;
    list_each (entry, &tree->entries) {
        struct entry *earlier = map_get(&merged.by_path, entry->path);
        if (earlier) {
            has_overlaid |= !are_directories(earlier, entry);
            entry_overlay(tree, earlier, entry);
        } else {
            entry_append(&merged, entry);
        }
    }
    tree->entries = merged.entries;
    tree->by_path = merged.by_path;
    return has_overlaid;
}

static bool has_parent(const char *path, const char *parent)
{
    size_t length = path_name(path) - 1 - path;
    return parent && strncmp(path, parent, length) == 0 && parent[length] == '\0';
}

/* Moves entries whose path goes through a link. Returns how many, or -1. */
static int redirect_through_links(struct tree *tree, struct error *err)
{
    int moved = 0;
    const char *parent = NULL, *real_parent = NULL;
    struct map real_paths = {0};
    list_each (entry, &tree->entries) {
        if (!has_parent(entry->path, parent)) {
            parent = path_parent(entry->path);
            real_parent = map_get(&real_paths, parent);
            if (!real_parent && !(real_parent = tree_real_path(tree, parent)))
                return fail(err, "%s of %s lies behind a loop of links", entry->path,
                            entry->owner->name);
            map_put(&real_paths, parent, real_parent);
        }
        if (!text_equal(parent, real_parent)) {
            entry->path = path_join(real_parent, path_name(entry->path));
            moved++;
        }
    }
    return moved;
}

static int add_missing_parents(struct tree *tree, struct error *err)
{
    struct tree parents = {0};
    struct map added = {0};
    const char *checked = NULL;
    list_each (entry, &tree->entries) {
        if (has_parent(entry->path, checked))
            continue;
        checked = path_parent(entry->path);
        for (const char *dir = checked; dir[1] && !map_get(&added, dir); dir = path_parent(dir)) {
            const struct entry *found = map_get(&tree->by_path, dir);
            if (found && found->type != FILE_DIRECTORY)
                return fail(err, "%s needs a directory at %s, where %s has a file",
                            entry->owner->name, dir, found->owner->name);
            if (found)
                break;
            tree_add_dir(&parents, entry->owner, dir, 0755);
            map_put(&added, dir, dir);
        }
    }
    tree_add_tree(tree, &parents);
    return 0;
}

static int entry_compare(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->path, ((const struct entry *)b)->path);
}

static bool is_the_root(const struct entry *entry, const void *unused)
{
    (void)unused;
    return entry->path[1] == '\0';
}

static int seal_whole(struct tree *tree, struct error *err)
{
    tree->sealed_count = 0;
    for (int round = 0, moved = 1; moved > 0; round++) {
        if (round == MAX_REDIRECTIONS)
            return fail(err, "links to directories are nested more than %d deep", round);
        merge_repeats(tree);
        if ((moved = redirect_through_links(tree, err)) < 0)
            return -1;
    }
    if (map_get(&tree->by_path, "/"))
        tree_remove_if(tree, is_the_root, NULL);
    if (add_missing_parents(tree, err) < 0)
        return -1;
    list_sort(&tree->entries, entry_compare);
    map_reset(&tree->by_path, tree->entries.count);
    list_each (entry, &tree->entries)
        map_put_new(&tree->by_path, entry->path, entry);
    return 0;
}

/*
 * A build seals its tree a dozen times, mostly after adding files that replace nothing and lie
 * behind no link. Those are sorted apart and merged in. For any others, this changes nothing.
 */
static bool seal_plain_additions(struct tree *tree)
{
    const struct entry *old = tree->entries.items, *old_end = old + tree->sealed_count;
    struct tree added = {.entries = {.items = tree->entries.items + tree->sealed_count,
                                     .count = tree->entries.count - tree->sealed_count}};
    struct error ignored = {0};
    if (merge_repeats(&added) || map_get(&added.by_path, "/") ||
        redirect_through_links(&added, &ignored) != 0 || add_missing_parents(&added, &ignored) < 0)
        return false;
    list_sort(&added.entries, entry_compare);

    struct tree merged = tree_with_room(tree->sealed_count + added.entries.count);
    list_each (entry, &added.entries) {
        int order = 1;
        while (old < old_end && (order = entry_compare(old, entry)) < 0)
            entry_append(&merged, old++);
        if (order != 0)
            entry_append(&merged, entry);
        else if (!are_directories(old, entry))
            return false;
    }
    while (old < old_end)
        entry_append(&merged, old++);
    tree->entries = merged.entries;
    tree->by_path = merged.by_path;
    return true;
}

int tree_seal(struct tree *tree, struct error *err)
{
    if (!tree->needs_sealing)
        return 0;
    if (!(tree->sealed_count && seal_plain_additions(tree)) && seal_whole(tree, err) < 0)
        return -1;
    tree->sealed_count = tree->entries.count;
    tree->needs_sealing = false;
    return 0;
}
