/* A tree made real, so that programs can run in it. */
#ifndef BUNDLE_COMPILE_ROOT_H
#define BUNDLE_COMPILE_ROOT_H

#include "sandbox/sandbox.h"
#include "tree/tree.h"

/*
 * A sealed sandbox on a read-only root of hard links, with PATH, HOME, the locale and the other
 * variables that make steps reproducible. Add mounts, argv and a log to a copy (root_step).
 */
int root_open(struct store *store, const struct tree *tree, struct sandbox *root,
              struct error *err);
struct sandbox root_step(const struct sandbox *root);

/* Runs a step with a log_path. A failure reads "WHAT failed", its first error, the log's path. */
int step_run(const struct sandbox *step, const char *what, struct error *err);

/* Writes a sealed tree into `dir` as private, writable copies. */
int tree_copy_out(const struct tree *tree, const char *dir, struct error *err);

#endif
