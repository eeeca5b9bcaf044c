/* Opening a GPU, running the operators on it, and the CUDA helpers of the other requests. */
#include "check/operator_checks.h"
#include "worker/pattern.h"
#include "worker/worker.h"

#include <stdlib.h>
#include <string.h>

bool cuda_succeeded(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return true;
    reply_cuda_error("", (int)error,
                     text_format("%.*s: %s (CUDA error %d)", (int)strcspn(call, "("), call,
                                 cudaGetErrorString(error), (int)error));
    cudaGetLastError(); /* Reported once; the next request starts clean. */
    return false;
}

void device_memory_drop(void **memory)
{
    if (*memory)
        cudaFree(*memory);
}

bool stopwatch_start(struct stopwatch *stopwatch)
{
    TRY_CUDA(cudaEventCreate(&stopwatch->start));
    TRY_CUDA(cudaEventCreate(&stopwatch->stop));
    TRY_CUDA(cudaEventRecord(stopwatch->start, NULL));
    return true;
}

bool stopwatch_stop(struct stopwatch *stopwatch)
{
    TRY_CUDA(cudaEventRecord(stopwatch->stop, NULL));
    return true;
}

bool stopwatch_read(struct stopwatch *stopwatch, double *seconds)
{
    float milliseconds;
    TRY_CUDA(cudaEventSynchronize(stopwatch->stop));
    TRY_CUDA(cudaEventElapsedTime(&milliseconds, stopwatch->start, stopwatch->stop));
    *seconds = milliseconds / 1e3;
    return true;
}

void stopwatch_drop(struct stopwatch *stopwatch)
{
    if (stopwatch->start)
        cudaEventDestroy(stopwatch->start);
    if (stopwatch->stop)
        cudaEventDestroy(stopwatch->stop);
}

/* open DEVICE. Launches a kernel, since only that shows whether the image's code suits the GPU. */
bool serve_open(const struct message *request)
{
    SCOPED(device_memory_drop) void *memory = NULL;
    TRY_CUDA(cudaSetDevice(atoi(request->field[0])));
    TRY_CUDA(cudaMalloc(&memory, sizeof(float)));
    TRY_CUDA(pattern_fill(memory, 1, pattern_plain(0)));
    TRY_CUDA(cudaDeviceSynchronize());
    reply("opened");
    return true;
}

bool serve_operators(const struct message *request)
{
    (void)request;
    for (size_t i = 0; i < operator_check_count; i++) {
        const struct operator_check *check = &operator_checks[i];
        char detail[512] = "";
        reply_doing(check->name);
        bool passed = check->run(detail, sizeof detail);
        cudaError_t error = cudaGetLastError();
        if (error != cudaSuccess && !passed)
            reply_cuda_error(check->name, (int)error, detail);
        else
            reply_finding(check->name, passed ? STATUS_PASS : STATUS_FAIL, "", "%s", detail);
    }
    return true;
}
