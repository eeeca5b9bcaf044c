/* Finding changes to a manifest that make it resolve, by trying them. */
#ifndef BUNDLE_RESOLVE_ADVICE_H
#define BUNDLE_RESOLVE_ADVICE_H

#include "resolve/resolve.h"

/* Gives the error of a failed resolution its hint, unless it has one. Returns -1. */
int advice_give(const struct resolution *failed, struct error *err);

#endif
