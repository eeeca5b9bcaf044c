/* Stands in for libcuda, NVML, libibverbs and NCCL. Variables named FAKE_* say what it reports. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NOT_SUPPORTED = 3,
    UUID_BYTES = 16,
    MEMORY_KILOHERTZ = 36,
    MEMORY_BUS_BITS = 37,
    CAPABILITY_MAJOR = 75,
};

static int setting(const char *name, int usual)
{
    const char *value = getenv(name);
    return value ? atoi(value) : usual;
}

int cuInit(unsigned flags)
{
    (void)flags;
    while (setting("FAKE_INIT_HANGS", 0))
        pause();
    return setting("FAKE_INIT_ERROR", 0);
}

int cuDriverGetVersion(int *version)
{
    *version = setting("FAKE_CUDA", 12090);
    return 0;
}

int cuGetErrorString(int error, const char **text)
{
    (void)error;
    *text = "the driver's words";
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = setting("FAKE_GPUS", 1);
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = setting("FAKE_FIRST_GPU", 0) + ordinal;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    (void)device;
    snprintf(name, (size_t)size, "Test GPU");
    return 0;
}

int cuDeviceGetUuid(unsigned char *uuid, int device)
{
    memset(uuid, device, UUID_BYTES);
    return 0;
}

int cuDeviceGetPCIBusId(char *id, int size, int device)
{
    if (!getenv("FAKE_FIRST_BUS"))
        return NOT_SUPPORTED;
    snprintf(id, (size_t)size, "0000:%02X:00.0", setting("FAKE_FIRST_BUS", 0) + device);
    return 0;
}

/* The memory is rated at 2000 GB/s. */
int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    (void)device;
    int capability = setting("FAKE_CAPABILITY", 90);
    if (attribute == MEMORY_KILOHERTZ)
        *value = 2000000;
    else if (attribute == MEMORY_BUS_BITS)
        *value = 4000;
    else
        *value = attribute == CAPABILITY_MAJOR ? capability / 10 : capability % 10;
    return 0;
}

int nvmlInit_v2(void)
{
    return setting("FAKE_NVML_ERROR", 0);
}

const char *nvmlErrorString(int error)
{
    (void)error;
    return "NVML's words";
}

/* Only GPU 1 is ever ill: the handle of any other is NULL. */
int nvmlDeviceGetHandleByUUID(const char *uuid, void **gpu)
{
    static char ill;
    *gpu = strcmp(uuid, "GPU-01010101-0101-0101-0101-010101010101") == 0 ? &ill : NULL;
    return 0;
}

static int illness(const void *gpu, const char *name)
{
    return gpu ? setting(name, 0) : 0;
}

int nvmlDeviceGetTotalEccErrors(void *gpu, int type, int period, unsigned long long *count)
{
    (void)type, (void)period;
    *count = (unsigned long long)illness(gpu, "FAKE_ECC_ERRORS");
    return 0;
}

int nvmlDeviceGetRemappedRows(void *gpu, int *corrected, int *uncorrected, int *pending,
                              int *failed)
{
    *corrected = *uncorrected = 0;
    *pending = illness(gpu, "FAKE_REMAP_PENDING");
    *failed = illness(gpu, "FAKE_REMAP_FAILED");
    return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *gpu, unsigned long long *reasons)
{
    *reasons = (unsigned long long)illness(gpu, "FAKE_THROTTLE");
    return 0;
}

int nvmlDeviceGetNvLinkState(void *gpu, int link, int *active)
{
    *active = link >= illness(gpu, "FAKE_LINKS_DOWN");
    return link < 18 ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxPcieLinkWidth(void *gpu, int *lanes)
{
    (void)gpu;
    *lanes = 16;
    return 0;
}

int nvmlDeviceGetCurrPcieLinkWidth(void *gpu, int *lanes)
{
    *lanes = 16 - illness(gpu, "FAKE_LANES_LOST");
    return 0;
}

int ncclGetVersion(int *version)
{
    *version = 0;
    return 0;
}

void *ibv_get_device_list(int *count)
{
    *count = setting("FAKE_VERBS_DEVICES", 0);
    return count;
}
