/* The host's NVIDIA driver, which no image may carry. */
#ifndef BUNDLE_RUN_DRIVER_H
#define BUNDLE_RUN_DRIVER_H

#include "sandbox/sandbox.h"

/* Mounts its libraries at IMAGE_DRIVER_DIR, and nvidia-smi beside them. A host may have none. */
void driver_mount(struct sandbox *sandbox);

#endif
