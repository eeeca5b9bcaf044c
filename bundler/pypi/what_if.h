/* Finding which of the target's limits keep a release out, by asking uv again without them. */
#ifndef BUNDLE_PYPI_WHAT_IF_H
#define BUNDLE_PYPI_WHAT_IF_H

#include "pypi/wheel_search.h"

/* A project that the manifest names, and of which the index has a newer release than was chosen. */
struct laggard {
    const char *name, *chosen, *newest; /* all NULL: no choice was possible, and any will do */
    bool depends_on_python;
};
typedef LIST(struct laggard) laggard_list;

/* Whether it leaves uv a choice of releases. */
bool requirement_is_open(const char *requirement);

/* A constraint for that version or a later one. */
const char *version_floor(const char *name, const char *version);

/* As "NAME VERSION": conda's Python packages that uv's refusal mentions. */
text_list conda_packages_named_in(const struct locking *locking, const char *refusal);

/* It leaves out what keeps its pin. */
laggard_list laggards_find(struct locking *locking, const struct wheel_choice *choice);

/* Limits that differ as little as possible from the target's, and what uv chooses under them. */
struct way_out {
    struct wheel_limits limits;
    struct wheel_choice choice;
    struct misfit misfit; /* that calls for the other CUDA */
};

/* By changing only what the manifest leaves open. Both return whether they found one. */
bool way_out_find_open(struct locking *locking, const struct laggard *laggard, struct way_out *way);

/* By any change. */
bool way_out_find(struct locking *locking, const struct laggard *laggard, struct way_out *way);

/* Conda specs for the versions that the way out gives conda's Python packages. */
text_list way_out_conda_limits(const struct locking *locking, const struct way_out *way);

#endif
