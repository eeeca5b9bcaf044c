/* Telling NVIDIA's files from the rest. */
#ifndef BUNDLE_ELF_NVIDIA_H
#define BUNDLE_ELF_NVIDIA_H

#include "tree/tree.h"

/* Part of CUDA, cuDNN and the like: by its package, or by its name wherever it was copied. */
bool nvidia_owns(const struct entry *entry);

/* What only the cluster's driver may supply. */
bool driver_has_library(const char *name);
bool driver_has_symbol(const char *name);

#endif
