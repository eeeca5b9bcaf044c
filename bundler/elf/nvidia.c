#include "elf/nvidia.h"

#include "base/files.h"

static const char *const toolkit_libraries[] = {
    "libcublas*", "libcudart*", "libcudnn*",    "libcudss*",      "libcufft*",    "libcufile*",
    "libcupti*",  "libcurand*", "libcusolver*", "libcusparse*",   "libcutensor*", "libnpp*",
    "libnvblas*", "libnvcomp*", "libnvfatbin*", "libnvinfer*",    "libnvjpeg*",   "libnvJitLink*",
    "libnvperf*", "libnvrtc*",  "libnvshmem*",  "libnvToolsExt*", "libnvvm*",     "cuobjdump",
    "nvdisasm",   "ptxas*",     NULL,
};

static const char *const driver_libraries[] = {
    "libcuda.so*",    "libcudadebugger.so*", "libnvcuvid.so*",
    "libnvoptix.so*", "libnvidia-*.so*",     NULL,
};

static const char *const driver_symbols[] = {
    "cu[A-Z]*", "cudbg*", "cuvid*", "nvml*", "NvEncodeAPI*", "NvFBC*", "NvOF*", NULL,
};

static const char *const nvidia_wheels[] = {"nvidia[-_.]*", NULL};
static const char *const nvidia_licences[] = {"*nvidia*", "*cudnn*", "*cutensor*", NULL};

bool nvidia_owns(const struct entry *entry)
{
    const struct owner *owner = entry->owner;
    if (text_matches_any(path_name(entry->path), toolkit_libraries))
        return true;
    if (owner->kind != OWNER_PACKAGE)
        return false;
    return text_matches_any(text_lower(owner->name), nvidia_wheels) ||
           (owner->license && text_matches_any(text_lower(owner->license), nvidia_licences));
}

bool driver_has_library(const char *name)
{
    return text_matches_any(name, driver_libraries);
}

bool driver_has_symbol(const char *name)
{
    return text_matches_any(name, driver_symbols);
}
