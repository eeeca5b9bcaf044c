/*
 * An updated image shares most layers with the one before. If that one is unpacked in the store,
 * their files are linked from there, which takes neither the time nor the disk to unpack them.
 */
#ifndef BUNDLE_IMAGE_OCI_REUSE_H
#define BUNDLE_IMAGE_OCI_REUSE_H

#include "image/oci/read.h"

/* oci_unpack_root, for the result in AREA_ROOTS whose key is the digest of the image's manifest. */
int oci_unpack_root_reusing(const struct oci_archive *archive, struct store *store, const char *dir,
                            struct error *err);

#endif
