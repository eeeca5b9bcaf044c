/* Reading back an OCI archive that `bundle` wrote. Nothing in it is trusted. */
#ifndef BUNDLE_IMAGE_OCI_READ_H
#define BUNDLE_IMAGE_OCI_READ_H

#include "image/file/format.h"
#include "image/file/members.h"
#include "image/oci/blob_source.h"
#include "tree/tree.h"

struct oci_archive {
    struct image_file file;
    struct oci_image image; /* name, environment, layers and what each holds */
    struct members members;
};

/*
 * `scoped(oci_archive_drop) struct oci_archive archive = {0};`
 * Checks the structure, the manifest and the config. Layers are checked when they are read.
 */
int oci_open(struct oci_archive *archive, const char *path, struct error *err);
void oci_archive_drop(struct oci_archive *archive);

/* Its layers, as they lie in the file. The reader checks their digests. */
struct blob_source oci_archive_blobs(const struct oci_archive *archive);
uint64_t oci_archive_offset_of(const struct oci_archive *archive, const struct oci_blob *layer);

/*
 * A top-level file such as "lock.json": checked, kept and NUL-terminated. NULL on failure, with
 * err->kind ERROR_NOT_FOUND if the image has none. `size` may be NULL.
 */
const char *oci_read_file(const struct oci_archive *archive, const char *name, size_t *size,
                          struct error *err);

/*
 * Both unpack the layers in parallel, check their digests, and drop setuid and setgid bits. They
 * refuse names that are absolute, hold "..", repeat or pass through a link; anything but files,
 * directories and links; and more data than declared. `dir` exists and is empty; after a failure
 * the caller removes it.
 *
 * The first makes `dir` the image's root. Links keep their targets, so follow none from outside.
 * It lists each layer in `layers`. Where the caller has listed one, it links those files instead.
 * The second gives a sealed tree, in which each layer is an owner, and keeps the bytes in `dir`.
 */
int oci_unpack_root(const struct oci_archive *archive, struct tree *layers, const char *dir,
                    struct error *err);
int oci_unpack_tree(const struct oci_archive *archive, const char *dir, struct tree *tree,
                    struct error *err);

/* The JSON in `blob`, checked; without a blob, in the member named `title`. */
json_t *oci_read_document(const struct oci_archive *archive, const char *title,
                          const struct oci_blob *blob, struct error *err);

#endif
