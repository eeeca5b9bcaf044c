/* The size to which the store is cut back, least recently used first, when a command ends. */
#ifndef BUNDLE_STORE_LIMIT_H
#define BUNDLE_STORE_LIMIT_H

#include "store/store.h"

#define LIMIT_VARIABLE "BUNDLE_CACHE_LIMIT"
#define NO_LIMIT UINT64_MAX

/* From LIMIT_VARIABLE; else what was saved in the store, for all its users; else the default. */
int store_limit_read(const struct store *store, uint64_t *bytes, struct error *err);

/* A size, "none" or "default". */
int store_limit_save(struct store *store, const char *text, struct error *err);

/* Measures what this command has added so far, which store_limit_apply then need not. */
void store_limit_prepare(struct store *store);

/*
 * Applies it to the store that this process used, if any, sparing all that it or another running
 * command has used. No other thread may be running. It warns rather than fails.
 */
void store_limit_apply(void);

#endif
