#include "pipeline/essence.h"

#include <string.h>

#include "base/files.h"
#include "base/platform.h"
#include "image/file/spec.h"

enum {
    MAX_FIRST_LINE_LENGTH = 255 /* the kernel reads no more */
};

/* The loader, Python or the self-test may read these unasked. */
static const char *const system_files[] = {"/etc/*",
                                           IMAGE_PREFIX "/etc/*",
                                           IMAGE_PREFIX "/lib/*",
                                           IMAGE_PREFIX "/share/*",
                                           "*.so",
                                           "*.so.*",
                                           "*.conf",
                                           "*.cfg",
                                           NULL};

/* These hold the hashes of the user's files. */
static const char *const listings[] = {IMAGE_RECORD_PATH, IMAGE_SBOM_PATH, "*.sha256", NULL};

/* NULL for a program, or a file that cannot be read. */
static const char *script_first_line(const struct content *content)
{
    char start[MAX_FIRST_LINE_LENGTH + 1] = "";
    scoped(fd_drop) int fd = content->file ? file_open(content->file, &(struct error){0}) : -1;
    if (fd < 0 || fd_read(fd, start, MAX_FIRST_LINE_LENGTH) < 0 || text_starts(start, "\177ELF"))
        return NULL;
    return text_starts(start, "#!") ? keep_copy(start, strcspn(start, "\n")) : "";
}

/* NULL if all of it counts. */
static const char *essence_of(const struct entry *entry)
{
    if (entry->type != FILE_REGULAR)
        return NULL;
    if (entry->owner->kind == OWNER_METADATA)
        return text_matches_any(entry->path, listings) ? "" : NULL;
    if (entry->owner->kind != OWNER_FILES || text_matches_any(entry->path, system_files))
        return NULL;
    return entry->mode & S_IXUSR ? script_first_line(&entry->content) : "";
}

struct tree tree_essence(const struct tree *tree)
{
    assert_sealed(tree);
    struct tree copy = {.entries = tree->entries, .clashes = tree->clashes};
    copy.entries.items = keep_copy(tree->entries.items, tree->entries.count * sizeof(struct entry));
    copy.entries.capacity = copy.entries.count;
    map_reset(&copy.by_path, copy.entries.count);
    list_each (entry, &copy.entries) {
        const char *essence = essence_of(entry);
        if (essence)
            entry->content = content_of_text(essence);
        map_put_new(&copy.by_path, entry->path, entry);
    }
    return copy;
}
