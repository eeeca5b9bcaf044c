#include "base/files.h"
#include "tree/tree.h"
#include "unit.h"

static const struct owner first = {.kind = OWNER_PACKAGE, .name = "first"};
static const struct owner second = {.kind = OWNER_PACKAGE, .name = "second"};

static const char *paths_of(struct entry_span span)
{
    text_list paths = {0};
    list_each (entry, &span)
        list_push(&paths, entry->path);
    return text_join(&paths, " ");
}

static const char *sealed_paths(struct tree *tree)
{
    struct error err = {0};
    return tree_seal(tree, &err) < 0 ? err.message : paths_of(tree_below(tree, "/"));
}

static void sealing_sorts_and_adds_parents(void **state)
{
    (void)state;
    struct tree tree = {0};
    tree_add_text(&tree, &first, "/b/c/d", 0644, "");
    tree_add_text(&tree, &first, "/b.txt", 0644, "");
    tree_add_dir(&tree, &first, "/", 0755);
    tree_add_text(&tree, &first, "/b0", 0644, "");
    assert_string_equal(sealed_paths(&tree), "/b /b.txt /b/c /b/c/d /b0");
    assert_string_equal(paths_of(tree_below(&tree, "/b")), "/b/c /b/c/d");
}

static void paths_through_links_become_real_whatever_the_order(void **state)
{
    (void)state;
    struct tree tree = {0};
    tree_add_dir(&tree, &first, "/p/lib64", 0755);
    tree_add_text(&tree, &first, "/p/lib64/inner/a", 0644, "");
    tree_add_link(&tree, &first, "/p/lib64/inner", "../share");
    tree_add_link(&tree, &second, "/p/lib64", "lib");
    assert_string_equal(sealed_paths(&tree), "/p /p/lib /p/lib/inner /p/lib64 /p/share /p/share/a");
    assert_string_equal(tree_resolve(&tree, "/p/lib64/inner/a")->path, "/p/share/a");
    assert_int_equal(tree_find(&tree, "/p/lib64/inner")->type, FILE_LINK);
    assert_int_equal(tree.clashes.count, 0);
}

static void links_cannot_lead_above_the_root(void **state)
{
    (void)state;
    struct tree tree = {0};
    tree_add_link(&tree, &first, "/out", "../../../etc");
    tree_add_text(&tree, &second, "/out/passwd", 0644, "");
    assert_string_equal(sealed_paths(&tree), "/etc /etc/passwd /out");
}

static void only_different_bytes_clash(void **state)
{
    (void)state;
    struct tree tree = {0};
    tree_add_text(&tree, &first, "/same", 0644, "x");
    tree_add_text(&tree, &first, "/differs", 0644, "x");
    tree_add_dir(&tree, &first, "/tmp", 01777);
    tree_add_text(&tree, &second, "/same", 0644, "x");
    tree_add_text(&tree, &second, "/differs", 0644, "y");
    tree_add_dir(&tree, &second, "/tmp", 0755);
    assert_string_equal(sealed_paths(&tree), "/differs /same /tmp");
    assert_int_equal(tree.clashes.count, 1);
    assert_string_equal(tree.clashes.items[0].path, "/differs");
    assert_ptr_equal(tree_find(&tree, "/differs")->owner, &second);
    assert_int_equal(tree_find(&tree, "/tmp")->mode, 01777);
}

static void impossible_trees_are_named(void **state)
{
    (void)state;
    struct tree blocked = {0}, looped = {0};
    tree_add_text(&blocked, &first, "/a", 0644, "");
    tree_add_text(&blocked, &second, "/a/b", 0644, "");
    assert_string_equal(sealed_paths(&blocked),
                        "second needs a directory at /a, where first has a file");
    tree_add_link(&looped, &first, "/a", "a");
    tree_add_text(&looped, &second, "/a/b", 0644, "");
    assert_string_equal(sealed_paths(&looped), "/a/b of second lies behind a loop of links");
}

static void a_sealed_copy_outlives_changes(void **state)
{
    (void)state;
    struct tree tree = {0};
    tree_add_text(&tree, &first, "/b", 0644, "old");
    sealed_paths(&tree);
    const struct tree copy = tree;
    tree_add_text(&tree, &first, "/a", 0644, "");
    tree_add_text(&tree, &first, "/b", 0644, "new");
    assert_string_equal(sealed_paths(&tree), "/a /b");
    assert_string_equal(paths_of(tree_below(&copy, "/")), "/b");
    assert_string_equal(tree_find(&copy, "/b")->content.bytes, "old");
}

static const char *random_path(unsigned *seed)
{
    const char *const names[] = {"a", "a.b", "b", "c", "d"}, *path = "/";
    for (int depth = 1 + rand_r(seed) % 3; depth > 0; depth--)
        path = path_join(path, names[rand_r(seed) % COUNT_OF(names)]);
    return path;
}

static bool has_path(const struct entry *entry, const void *path)
{
    return text_equal(entry->path, path);
}

static void random_change(struct tree *tree, unsigned *seed)
{
    const struct owner *owner = rand_r(seed) % 2 ? &first : &second;
    const char *path = random_path(seed);
    int kind = rand_r(seed) % 8;
    if (kind == 0)
        tree_add_link(tree, owner, path, random_path(seed));
    else if (kind < 3)
        tree_add_dir(tree, owner, path, rand_r(seed) % 2 ? 0755 : 0700);
    else if (kind < 6)
        tree_add_text(tree, owner, path, 0644, owner->name);
    else
        tree_remove_if(tree, has_path, path);
}

static const char *sealed_description(struct tree *tree)
{
    text_list lines = {0};
    text_list_add(&lines, sealed_paths(tree));
    if (tree->needs_sealing)
        return lines.items[0];
    list_each (entry, &tree->entries) {
        assert_ptr_equal(tree_find(tree, entry->path), entry);
        list_push(&lines, text_format("%d %o %s", entry->type, entry->mode, entry->owner->name));
    }
    list_each (clash, &tree->clashes)
        list_push(&lines, clash->path);
    return text_join(&lines, "\n");
}

static void sealing_again_gives_what_sealing_once_would(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 2000; trial++) {
        struct tree tree = {0};
        for (unsigned seed = trial, round = 0; round < 8 && !tree.needs_sealing; round++) {
            for (int changes = 1 + rand_r(&seed) % 3; changes > 0; changes--)
                random_change(&tree, &seed);
            struct tree fresh = {0};
            tree_add_tree(&fresh, &tree);
            fresh.sealed_count = 0;
            assert_string_equal(sealed_description(&tree), sealed_description(&fresh));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sealing_sorts_and_adds_parents),
        cmocka_unit_test(paths_through_links_become_real_whatever_the_order),
        cmocka_unit_test(links_cannot_lead_above_the_root),
        cmocka_unit_test(only_different_bytes_clash),
        cmocka_unit_test(impossible_trees_are_named),
        cmocka_unit_test(a_sealed_copy_outlives_changes),
        cmocka_unit_test(sealing_again_gives_what_sealing_once_would),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
