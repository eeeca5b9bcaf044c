/*
 * Trying the newest releases first. Where a conda package such as setuptools rules them out, uv
 * would otherwise search through years of older ones, for an answer that is then thrown away.
 */
#ifndef BUNDLE_PYPI_LOOK_AHEAD_H
#define BUNDLE_PYPI_LOOK_AHEAD_H

#include "pypi/wheel_search.h"

/* Returns the conda specs that those releases need, if any, and sets pypi->foreseen. */
text_list look_ahead(struct locking *locking, struct wheel_limits limits);

#endif
