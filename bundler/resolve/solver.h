/* Choosing packages that meet a request. */
#ifndef BUNDLE_RESOLVE_SOLVER_H
#define BUNDLE_RESOLVE_SOLVER_H

#include "resolve/conflict.h"

struct outcome {
    bool solved;
    struct map chosen; /* names to packages, the virtual ones too */
    struct conflict conflict;
};

/* All CPU builds are ruled out; or, if the request asks for one, those of `cuda_only`. */
struct outcome solver_run(struct catalog *catalog, const struct request *request,
                          const text_list *cuda_only);

#endif
