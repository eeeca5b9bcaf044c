/*
 * Which entries go into which layer. A layer's contents depend on its own owners alone, so adding
 * or changing one package leaves the other layers as they were.
 */
#ifndef BUNDLE_IMAGE_OCI_LAYER_PLAN_H
#define BUNDLE_IMAGE_OCI_LAYER_PLAN_H

#include "image/compress/compressor.h"
#include "tree/tree.h"

/* The name of the OWNER_COMPILED that holds the packages' bytecode. */
#define OWNER_NAME_BYTECODE "bytecode"

#define LAYER_KIND_WEIGHTS "weights"

struct layer_plan {
    const char *kind; /* "base", "packages", "wheels", "extensions", "bytecode", ... */
    bool holds_packages;
    bool holds_weights; /* and only those: it is neither compressed nor stored */
    enum effort effort;
    text_list owners;                   /* "nccl 2.26.5.1", sorted */
    LIST(const struct entry *) entries; /* sorted, with all of their parents */
    uint64_t size;                      /* of its files */
};
typedef LIST(struct layer_plan) layer_plan_list;

/* Lowest first; none is empty. */
layer_plan_list layers_plan(const struct tree *tree);

/* Whether it has Python modules but no bytecode yet, which will join it. */
bool layer_awaits_bytecode(const struct layer_plan *layer);

#endif
