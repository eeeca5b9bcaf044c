/*
 * Lets tests/image drive the archive code without a build:
 *
 *     image_tool pack|ahead FILE gzip|zstd|none JOBS [KIND NAME DIR]...   each DIR is placed at /
 *     image_tool root|tree FILE DIR
 *     image_tool measure OLD NEW
 */
#include <inttypes.h>

#include "base/parallel.h"
#include "base/report.h"
#include "image/delta/delta.h"
#include "image/file/spec.h"
#include "image/oci/read.h"
#include "image/oci/write.h"

static size_t choice(const char *word, const char *choices)
{
    text_list names = text_split(choices, " ");
    for (size_t i = 0; i < names.count; i++) {
        if (text_equal(word, names.items[i]))
            return i;
    }
    abort();
}

static int tree_make(struct tree *tree, char **words, struct error *err)
{
    for (; *words; words += 3) {
        struct owner *owner = keep_array(struct owner, 1);
        owner->kind = choice(words[0], "base package extension compiled files metadata");
        owner->name = words[1];
        if (tree_add_host(NULL, tree, owner, "/", words[2], err) < 0)
            return -1;
    }
    return tree_seal(tree, err);
}

static int pack(bool is_ahead, char **words, struct error *err)
{
    struct tree tree = {0};
    struct image_spec spec = {
        .tree = &tree,
        .name = "localhost/sample",
        .tag = "1.0",
        .compression = choice(words[1], "gzip zstd none"),
    };
    text_list_add(&spec.env, "GREETING=a \"b\"");
    parallel_set_jobs(strtoul(words[2], NULL, 10));
    struct store *store = store_open(err);
    if (!store || tree_make(&tree, words + 3, err) < 0)
        return -1;
    if (is_ahead)
        return oci_pack_ahead(store, &tree, spec.compression, err);
    struct image_summary summary;
    return oci_write(store, &spec, words[0], &summary, err);
}

static int unpack(bool wants_tree, char **words, struct error *err)
{
    scoped(oci_archive_drop) struct oci_archive archive = {0};
    if (oci_open(&archive, words[0], err) < 0)
        return -1;
    if (!wants_tree)
        return oci_unpack_root(&archive, keep_array(struct tree, archive.image.layers.count),
                               words[1], err);
    struct tree tree;
    if (oci_unpack_tree(&archive, words[1], &tree, err) < 0)
        return -1;
    list_each (entry, &tree.entries) {
        if (entry->type == FILE_REGULAR)
            printf("%s %s\n", digest_hex(&entry->content.digest), entry->path);
    }
    return 0;
}

static int measure(char **words, struct error *err)
{
    uint64_t size = 0;
    if (delta_measure(words[0], words[1], &size, err) < 0)
        return -1;
    printf("%" PRIu64 "\n", size);
    return 0;
}

static int run(const char *action, char **words, struct error *err)
{
    if (text_equal(action, "pack") || text_equal(action, "ahead"))
        return pack(text_equal(action, "ahead"), words, err);
    if (text_equal(action, "root") || text_equal(action, "tree"))
        return unpack(text_equal(action, "tree"), words, err);
    return measure(words, err);
}

int main(int argc, char **argv)
{
    struct error err = {0};
    if (argc < 4)
        return EXIT_USAGE;
    if (run(argv[1], argv + 2, &err) == 0)
        return EXIT_DONE;
    report_error(&err);
    return EXIT_FAILED;
}
