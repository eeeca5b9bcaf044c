/* The record of what an image holds: what `inspect` and `diff` show, and the SBOM's source. */
#ifndef BUNDLE_PIPELINE_RECORD_H
#define BUNDLE_PIPELINE_RECORD_H

#include "pipeline/project.h"
#include "tree/tree.h"

/* Of a sealed tree. docs/inspect.md describes its members. */
json_t *record_make(const struct project *project, const struct tree *tree);

/* SPDX 2.3. */
json_t *sbom_make(const json_t *record);

#endif
