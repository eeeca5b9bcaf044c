/* All extraction of archives, which are not trusted. */
#ifndef BUNDLE_STORE_UNPACK_H
#define BUNDLE_STORE_UNPACK_H

#include "base/error.h"

/* Unpacks a .conda, wheel, zip, .deb or any tar into `dir`. `name` tells which, and is quoted. */
int unpack_file(const char *path, const char *name, const char *dir, struct error *err);

#endif
