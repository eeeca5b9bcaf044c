#include "image/file/spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"

#define BUFFER_SIZE (4 * MIB)
#define ALIGNMENT (64 * KIB) /* O_DIRECT wants whole blocks of the device */

/* Beyond this, the page cache only costs time and pushes out what the build will read next. */
#define MAX_BUFFERED (512 * MIB)

/* A file system without O_DIRECT refuses the flag, and is written in the ordinary way. */
static void direct_set(const struct spool *spool, bool is_direct)
{
    int flags = fcntl(spool->output.fd, F_GETFL);
    fcntl(spool->output.fd, F_SETFL, is_direct ? flags | O_DIRECT : flags & ~O_DIRECT);
}

int spool_open(struct spool *spool, const char *path, struct error *err)
{
    if (output_open(&spool->output, path, err) < 0)
        return -1;
    direct_set(spool, true);
    spool->memory = buffer_new(2 * BUFFER_SIZE + ALIGNMENT);
    spool->filling = spool->memory + (ALIGNMENT - (uintptr_t)spool->memory % ALIGNMENT);
    spool->writing = spool->filling + BUFFER_SIZE;
    return 0;
}

void spool_mark_remakable(struct spool *spool, uint64_t size)
{
    spool->output.skips_sync = !path_exists(spool->output.path);
    direct_set(spool, !spool->output.skips_sync || size > MAX_BUFFERED);
}

static int buffer_write(void *context, struct error *err)
{
    struct spool *spool = context;
    off_t start = lseek(spool->output.fd, 0, SEEK_CUR);
    if (fd_write(spool->output.fd, spool->writing, BUFFER_SIZE) == 0)
        return 0;
    /* O_DIRECT says only EINVAL, be it for a size limit or a file system's rules of its own. */
    direct_set(spool, false);
    lseek(spool->output.fd, start, SEEK_SET);
    return output_write(&spool->output, spool->writing, BUFFER_SIZE, err);
}

static int buffers_swap(struct spool *spool, struct error *err)
{
    if (task_finish(&spool->writer, err) < 0)
        return -1;
    char *full = spool->filling;
    spool->filling = spool->writing;
    spool->writing = full;
    task_start(&spool->writer, buffer_write, spool);
    return 0;
}

int spool_write(struct spool *spool, const void *bytes, size_t size, struct error *err)
{
    for (size_t done = 0; done < size;) {
        size_t used = spool->size % BUFFER_SIZE;
        size_t part = MIN(size - done, BUFFER_SIZE - used);
        memcpy(spool->filling + used, (const char *)bytes + done, part);
        done += part;
        spool->size += part;
        if (used + part == BUFFER_SIZE && buffers_swap(spool, err) < 0)
            return -1;
    }
    return 0;
}

int spool_commit(struct spool *spool, struct error *err)
{
    if (task_finish(&spool->writer, err) < 0)
        return -1;
    direct_set(spool, false);
    if (output_write(&spool->output, spool->filling, spool->size % BUFFER_SIZE, err) < 0)
        return -1;
    return output_commit(&spool->output, err);
}

void spool_drop(struct spool *spool)
{
    task_drop(&spool->writer);
    output_drop(&spool->output);
    free(spool->memory);
}
