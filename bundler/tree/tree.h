/* A root file system as a sorted list of entries. The bytes stay where they are. */
#ifndef BUNDLE_TREE_TREE_H
#define BUNDLE_TREE_TREE_H

#include <assert.h>

#include "base/map.h"
#include "lock/lock.h"
#include "store/store.h"

#define TREE_MAX_BYTES ((size_t)2 * 1000 * 1000 * 1000 * 1000)

enum owner_kind {
    OWNER_BASE,      /* the skeleton: /etc, /bin, /tmp */
    OWNER_PACKAGE,   /* a locked conda package or wheel; glibc is its sysroot package's */
    OWNER_EXTENSION, /* a wheel built from an [[extension]] */
    OWNER_COMPILED,  /* the operators, the self-test, a [[kernel]] */
    OWNER_FILES,     /* a [[files]] entry */
    OWNER_MODEL,     /* a [[model]]; its version is the commit */
    OWNER_METADATA,  /* what describes the rest: the loader's cache, hashes, the SBOM */
};

struct owner {
    enum owner_kind kind;
    const char *name;
    const char *version, *license; /* may be NULL */
    const struct package *package; /* the locked file behind it, or NULL */
};

static inline bool owner_is_users(const struct owner *owner)
{
    return owner->kind == OWNER_FILES || owner->kind == OWNER_MODEL;
}

const struct owner *owner_of_package(const struct package *package);

/* Any write moves a file's change time, and no program can set it back. */
struct file_stamp {
    dev_t device;
    ino_t inode;
    struct timespec changed, modified;
};

struct content {
    const char *file;  /* in the store, or the user's; NULL for bytes in memory */
    const void *bytes; /* small generated files */
    uint64_t size;
    struct digest digest;
    struct crc crc;
    const struct file_stamp *stamp; /* of a user's file, which may be saved again at any time */
};

struct entry {
    const char *path; /* absolute and normalized */
    enum file_type type;
    mode_t mode;
    const struct owner *owner;
    struct content content;         /* of a regular file */
    const char *target;             /* of a link */
    const struct digest *untrimmed; /* the hash before trimming altered the file, or NULL */
};

/* Two owners put different things at one path. */
struct clash {
    const char *path;
    const struct owner *replaced, *winner;
};

struct tree {
    LIST(struct entry) entries;
    LIST(struct clash) clashes;
    struct map by_path;
    bool needs_sealing;  /* entries were added or removed since tree_seal */
    size_t sealed_count; /* this many at the start would be a sealed tree by themselves */
};

/* Adding. Of two entries at one path the later wins. Entries may move until tree_seal. */
void tree_add(struct tree *tree, struct entry entry);
void tree_add_dir(struct tree *tree, const struct owner *owner, const char *path, mode_t mode);
void tree_add_link(struct tree *tree, const struct owner *owner, const char *path,
                   const char *target);
void tree_add_text(struct tree *tree, const struct owner *owner, const char *path, mode_t mode,
                   const char *kept_text);
void tree_add_stored(struct tree *tree, const struct owner *owner, const char *path,
                     const struct result *result, const struct stored_file *file);
void tree_add_result(struct tree *tree, const struct owner *owner, const char *dir,
                     const struct result *result); /* all of it, below `dir` */
void tree_add_tree(struct tree *tree, const struct tree *more);

/* Makes room at once. Growing step by step leaves each outgrown array behind in kept memory. */
void tree_reserve(struct tree *tree, size_t more);

/* Takes out the entries for which `unwanted` is true. */
void tree_remove_if(struct tree *tree,
                    bool (*unwanted)(const struct entry *entry, const void *context),
                    const void *context);

/* A file or directory of the user's, placed at `path`. For `store` see tree_hash_host. */
int tree_add_host(struct store *store, struct tree *tree, const struct owner *owner,
                  const char *path, const char *host_path, struct error *err);

/* A directory of the user's with only `paths`, which are relative to it. */
int tree_add_host_listed(struct store *store, struct tree *tree, const struct owner *owner,
                         const char *dir, const char *host_dir, const text_list *paths,
                         struct error *err);

/*
 * Makes the tree readable: sorted by strcmp, each path once, every parent but "/" present as a
 * directory, and no path through a link. Seal it again after adding more; a copy of the
 * struct made while it was sealed stays as it was.
 */
int tree_seal(struct tree *tree, struct error *err);

/* For whatever relies on the order of the entries, or on their parents being there. */
#define assert_sealed(tree) assert(!(tree)->needs_sealing)

/* These see the tree as it was last sealed, which it must have been. NULL when absent. */
const struct entry *tree_find(const struct tree *tree, const char *path);    /* as lstat does */
const struct entry *tree_resolve(const struct tree *tree, const char *path); /* as stat does */
bool tree_has_directory(const struct tree *tree, const char *path);          /* also "/" */

/* Where `path` leads, whether or not anything is there; NULL for a loop of links. */
const char *tree_real_path(const struct tree *tree, const char *path);

/* The entries below `dir`, at any depth; use it with list_each. */
struct entry_span {
    const struct entry *items;
    size_t count;
};
struct entry_span tree_below(const struct tree *tree, const char *dir);

/* Adds what an entry is (path, type, mode, bytes, target) to a cache key. */
void entry_hash(const struct entry *entry, struct hasher *hasher);
struct digest tree_digest(const struct tree *tree);

/* Kept text as a file's content. */
struct content content_of_text(const char *text);
struct content content_of_stored(const struct result *result, const struct stored_file *file);

/* Notes the size and the stamp of `file`, which is the user's; do so before hashing it. */
int content_stamp(struct content *content, struct error *err);

/*
 * Fails if a user's file was saved since it was hashed. Whoever reads one in place calls this
 * before caching the result; content_write and content_read check for themselves.
 */
int content_check_unchanged(const struct content *content, struct error *err);
int tree_check_unchanged(const struct tree *tree, struct error *err);

/* Writes a copy, making missing parents. */
int content_write(const struct content *content, const char *path, mode_t mode, struct error *err);

/* A whole file, kept and NUL-terminated; for small ones. */
const char *content_read(const struct content *content, struct error *err);

/* Exactly `size` bytes, unchecked. A file that is too short counts as damaged. */
int content_read_at(struct store *store, const struct content *content, void *bytes, size_t size,
                    uint64_t offset, struct error *err);

#endif
