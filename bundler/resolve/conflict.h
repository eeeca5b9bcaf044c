/* Demands that cannot all hold. */
#ifndef BUNDLE_RESOLVE_CONFLICT_H
#define BUNDLE_RESOLVE_CONFLICT_H

#include "resolve/request.h"

/* A package's own demand. */
struct fact {
    const struct package *package;
    const char *spec;
    bool is_constraint;
    bool is_unmet; /* nothing on offer matches it */
};

struct conflict {
    LIST(const struct requirement *) requirements;
    LIST(struct fact) facts;
    text_list frameworks;                          /* whose CPU builds were ruled out */
    LIST(const struct virtual_package *) virtuals; /* set by conflict_narrow */
};

/*
 * The solver's proof rules out every version of every package. This leaves the facts about those
 * that a user would expect to be chosen.
 */
void conflict_narrow(struct conflict *conflict, const struct request *request,
                     struct catalog *catalog);

#endif
