/* Turning a sealed tree into the file that users carry. */
#ifndef BUNDLE_IMAGE_WRITE_H
#define BUNDLE_IMAGE_WRITE_H

#include "base/platform.h"
#include "manifest/manifest.h"
#include "tree/tree.h"

/* In every tree. An OCI archive repeats them at its top level, under their plain names. */
#define IMAGE_RECORD_PATH IMAGE_METADATA_DIR "/image.json"
#define IMAGE_LOCK_PATH IMAGE_METADATA_DIR "/lock.json"
#define IMAGE_SBOM_PATH IMAGE_METADATA_DIR "/sbom.spdx.json"

struct image_spec {
    const struct tree *tree;
    const char *name, *tag;
    enum compression compression;
    text_list env; /* NAME=value */
};

struct image_summary {
    uint64_t size;
    struct digest digest; /* an OCI archive's manifest; for other formats, the file */
    struct digest id;     /* an OCI archive's config */
    size_t layers;
};

int oci_write(struct store *store, const struct image_spec *spec, const char *path,
              struct image_summary *summary, struct error *err);

/* Caches the layers of the tree's packages, so that packing overlaps the steps before it. */
int oci_pack_ahead(struct store *store, const struct tree *tree, enum compression compression,
                   struct error *err);

#endif
