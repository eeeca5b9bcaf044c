/* The manifest's [[files]]. */
#ifndef BUNDLE_PIPELINE_USER_FILES_H
#define BUNDLE_PIPELINE_USER_FILES_H

#include "pipeline/project.h"
#include "tree/tree.h"

/* Adds them to `files`. A file sent to a directory of the sealed `packages` lands inside it. */
int user_files_gather(const struct project *project, const struct tree *packages,
                      const char *output, struct tree *files, struct error *err);

/* A link that works on the host may lead to something that the image lacks. */
void user_files_warn_of_broken_links(const struct tree *image);

#endif
