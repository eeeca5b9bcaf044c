/* Python bytecode that stays valid in a read-only image. */
#ifndef BUNDLE_INSTALL_BYTECODE_H
#define BUNDLE_INSTALL_BYTECODE_H

#include "tree/tree.h"

/* Removes the bytecode that came with the sources: it is tied to their timestamps. */
int bytecode_remove(struct tree *tree, struct error *err);

/* Adds bytecode for every source in the sealed tree that has none. */
int bytecode_add(struct store *store, const struct lock *lock, struct tree *tree,
                 struct error *err);

/* Both, in a build root, for what every build imports: the standard library and setuptools. */
int bytecode_renew_for_building(struct store *store, const struct lock *lock, struct tree *tree,
                                struct error *err);

#endif
