/* Filling the directory that crosses the air gap. */
#ifndef BUNDLE_STORE_GATHER_H
#define BUNDLE_STORE_GATHER_H

#include "store/supply.h"

struct gathering {
    uint64_t files, bytes;
    uint64_t copied_files, copied_bytes; /* the others were there already */
};

/* Makes `dir` hold every file of the lock, fit for supply.from_dir. Other files in it stay. */
int gather_locked(const struct supply *supply, const struct lock *lock, const char *dir,
                  struct gathering *gathering, struct error *err);

#endif
