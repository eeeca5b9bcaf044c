/* The files in which an image describes itself. */
#ifndef BUNDLE_PIPELINE_METADATA_H
#define BUNDLE_PIPELINE_METADATA_H

#include "pipeline/assembly.h"
#include "pipeline/project.h"

/* The last change to the tree, which is sealed before and after. */
int metadata_add(const struct project *project, struct assembly *image, struct error *err);

#endif
