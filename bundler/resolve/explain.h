/* Saying why a request cannot be met, in the manifest's own words. These return -1. */
#ifndef BUNDLE_RESOLVE_EXPLAIN_H
#define BUNDLE_RESOLVE_EXPLAIN_H

#include "resolve/solver.h"

/* For a requirement that no package on offer matches. */
int explain_missing(const struct manifest *manifest, struct catalog *catalog,
                    const struct requirement *requirement, struct error *err);

int explain_conflict(const struct manifest *manifest, struct catalog *catalog,
                     const struct conflict *conflict, struct error *err);

#endif
