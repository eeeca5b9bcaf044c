/* How fast one GPU copies and computes, and how fast GPUs copy to each other. Every result is
 * verified. Replies carry the rate in units of 10^9 a second, and the number of wrong values. */
#include "worker/pattern.h"
#include "worker/spin.h"
#include "worker/worker.h"

#include <stdlib.h>

enum {
    MEMORY_BYTES = 512 * MIB, /* far more than any GPU's cache */
    LINK_BYTES = 64 * MIB,
    REPEATS = 5,
};

static const double GIGA = 1e9;

static void host_memory_drop(void **memory)
{
    if (*memory)
        cudaFreeHost(*memory);
}

static bool copy_timed(void *to, const void *from, size_t bytes, double *rate)
{
    SCOPED(stopwatch_drop) struct stopwatch stopwatch = {0};
    double seconds;
    TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, NULL));
    if (!stopwatch_start(&stopwatch))
        return false;
    for (int i = 0; i < REPEATS; i++)
        TRY_CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, NULL));
    if (!stopwatch_stop(&stopwatch) || !stopwatch_read(&stopwatch, &seconds))
        return false;
    *rate = (double)bytes * REPEATS / seconds / GIGA;
    return true;
}

static bool allocate_filled(void **memory, size_t bytes, struct pattern data)
{
    TRY_CUDA(cudaMalloc(memory, bytes));
    TRY_CUDA(pattern_fill(*memory, bytes / sizeof(float), data));
    TRY_CUDA(cudaDeviceSynchronize());
    return true;
}

static bool allocate_poisoned(void **memory, size_t bytes)
{
    TRY_CUDA(cudaMalloc(memory, bytes));
    TRY_CUDA(pattern_poison(*memory, bytes));
    TRY_CUDA(cudaDeviceSynchronize());
    return true;
}

bool serve_memory(const struct message *request)
{
    (void)request;
    SCOPED(device_memory_drop) void *from = NULL;
    SCOPED(device_memory_drop) void *to = NULL;
    struct pattern data = pattern_plain(1);
    unsigned long long wrong;
    double rate;
    if (!allocate_filled(&from, MEMORY_BYTES, data) || !allocate_poisoned(&to, MEMORY_BYTES) ||
        !copy_timed(to, from, MEMORY_BYTES, &rate))
        return false;
    TRY_CUDA(pattern_count_wrong(to, MEMORY_BYTES / sizeof(float), data, &wrong));
    reply("speed\tread and written\t%f\t%llu", 2 * rate, wrong);
    return true;
}

bool serve_host_copy(const struct message *request)
{
    (void)request;
    SCOPED(device_memory_drop) void *device = NULL;
    SCOPED(host_memory_drop) void *host = NULL;
    struct pattern data = pattern_plain(2);
    unsigned long long wrong;
    double to_host, to_device;
    TRY_CUDA(cudaMallocHost(&host, LINK_BYTES));
    if (!allocate_filled(&device, LINK_BYTES, data) ||
        !copy_timed(host, device, LINK_BYTES, &to_host))
        return false;
    TRY_CUDA(pattern_poison(device, LINK_BYTES));
    if (!copy_timed(device, host, LINK_BYTES, &to_device))
        return false;
    TRY_CUDA(pattern_count_wrong(device, LINK_BYTES / sizeof(float), data, &wrong));
    reply("speed\tto the GPU\t%f\t%llu", to_device, wrong);
    reply("speed\tto the host\t%f\t0", to_host);
    return true;
}

bool serve_compute(const struct message *request)
{
    (void)request;
    static float results[SPIN_THREADS];
    SCOPED(device_memory_drop) void *memory = NULL;
    SCOPED(stopwatch_drop) struct stopwatch stopwatch = {0};
    double seconds;
    if (!allocate_poisoned(&memory, sizeof results))
        return false;
    TRY_CUDA(spin_launch(memory));
    if (!stopwatch_start(&stopwatch))
        return false;
    for (int i = 0; i < REPEATS; i++)
        TRY_CUDA(spin_launch(memory));
    if (!stopwatch_stop(&stopwatch) || !stopwatch_read(&stopwatch, &seconds))
        return false;
    TRY_CUDA(cudaMemcpy(results, memory, sizeof results, cudaMemcpyDeviceToHost));

    size_t wrong = 0;
    for (size_t i = 0; i < SPIN_THREADS; i++)
        wrong += results[i] != SPIN_CHAINS * SPIN_STEPS;
    double operations = 2.0 * SPIN_THREADS * SPIN_CHAINS * SPIN_STEPS * REPEATS;
    reply("speed\tin fp32\t%f\t%zu", operations / seconds / GIGA, wrong);
    return true;
}

/* Without peer access the driver copies through host memory, which must be right as well. */
static bool copy_between(int source, int target, unsigned seed)
{
    SCOPED(device_memory_drop) void *from = NULL;
    SCOPED(device_memory_drop) void *to = NULL;
    struct pattern data = pattern_plain(seed);
    unsigned long long wrong;
    double rate;
    int direct = 0;
    if (source != target)
        TRY_CUDA(cudaDeviceCanAccessPeer(&direct, source, target));

    TRY_CUDA(cudaSetDevice(target));
    if (!allocate_poisoned(&to, LINK_BYTES))
        return false;
    TRY_CUDA(cudaSetDevice(source));
    if (direct)
        TRY_CUDA(cudaDeviceEnablePeerAccess(target, 0));
    if (!allocate_filled(&from, LINK_BYTES, data) || !copy_timed(to, from, LINK_BYTES, &rate))
        return false;
    if (direct) /* A GPU can have only so many peers at once. */
        TRY_CUDA(cudaDeviceDisablePeerAccess(target));
    TRY_CUDA(cudaSetDevice(target));
    TRY_CUDA(pattern_count_wrong(to, LINK_BYTES / sizeof(float), data, &wrong));
    reply("peer\t%d\t%d\t%d\t%f\t%llu", source, target, direct, rate, wrong);
    return true;
}

/* peers COUNT. The whole matrix, with its diagonal. */
bool serve_peers(const struct message *request)
{
    int count = atoi(request->field[0]);
    for (int source = 0; source < count; source++) {
        for (int target = 0; target < count; target++) {
            reply_doing(text_format("the copy from GPU %d to GPU %d", source, target));
            if (!copy_between(source, target, (unsigned)(source * count + target)))
                return false;
        }
    }
    return true;
}
