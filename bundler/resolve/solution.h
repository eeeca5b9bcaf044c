/* From a request to the packages of each environment. */
#ifndef BUNDLE_RESOLVE_SOLUTION_H
#define BUNDLE_RESOLVE_SOLUTION_H

#include "resolve/solver.h"

/* Adds the packages to `lock` and returns true, or sets `conflict`. */
bool solution_find(struct catalog *catalog, const struct request *request, struct lock *lock,
                   struct conflict *conflict);

/* The first requirement through which the image gets that package, or NULL. */
const struct requirement *solution_blame(struct catalog *catalog, const struct request *request,
                                         const struct lock *lock, const char *name);

#endif
