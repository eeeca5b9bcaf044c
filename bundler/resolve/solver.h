/* Choosing packages that meet a request. */
#ifndef BUNDLE_RESOLVE_SOLVER_H
#define BUNDLE_RESOLVE_SOLVER_H

#include "resolve/request.h"

/* A package's own demand. */
struct fact {
    const struct package *package;
    const char *spec;
    bool is_constraint;
    bool is_unmet; /* nothing on offer matches it */
};

/* Demands that cannot all hold. */
struct conflict {
    LIST(const struct requirement *) requirements;
    LIST(const struct virtual_package *) virtuals;
    LIST(struct fact) facts;
    text_list frameworks; /* whose CPU builds were ruled out */
};

struct outcome {
    bool solved;
    struct map chosen; /* names to packages, the virtual ones too */
    struct conflict conflict;
};

/*
 * CPU builds are ruled out, unless the request asks for one. Then they are only avoided, except
 * for those of `cuda_only`.
 */
struct outcome solver_run(struct catalog *catalog, const struct request *request,
                          const text_list *cuda_only);

#endif
