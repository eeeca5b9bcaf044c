#include "install/relocate.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/platform.h"
#include "install/prefix.h"
#include "store/formats.h"
#include "tree/reading.h"

#define DEFAULT_PLACEHOLDER "/opt/anaconda1anaconda2anaconda3"
#define MAX_PATH_LIST_SIZE (256 * MIB)
#define WINDOW_SIZE (16 * MIB)

struct relocation {
    struct store *store;
    const struct result *unpacked;
    const char *dir;
};

static int text_relocate(const struct content *content, const char *to, mode_t mode,
                         const char *placeholder, struct error *err)
{
    const char *text = content_read(content, err);
    if (!text)
        return -1;
    struct text_stream replaced;
    prefix_replace_text(text, content->size, placeholder, IMAGE_PREFIX,
                        text_stream_open(&replaced));
    text_stream_close(&replaced);
    return file_write(to, replaced.bytes, replaced.size, mode, err);
}

static int binary_relocate(const struct content *content, const char *to, mode_t mode,
                           const char *placeholder, struct error *err)
{
    if (strlen(placeholder) < strlen(IMAGE_PREFIX))
        return fail(err, "its placeholder %s is too short to become " IMAGE_PREFIX, placeholder);
    if (content_write(content, to, mode, err) < 0)
        return -1;
    size_t size = content->size;
    scoped(fd_drop) int fd = open(to, O_RDWR | O_CLOEXEC);
    char *bytes = fd < 0 ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (bytes == MAP_FAILED)
        return fail_errno(err, "cannot rewrite %s", to);
    for (size_t at = 0; at < size; at += WINDOW_SIZE) {
        prefix_replace_binary(bytes + at, size - at, WINDOW_SIZE, placeholder, IMAGE_PREFIX);
        madvise(bytes + at, MIN(WINDOW_SIZE, size - at), MADV_DONTNEED);
    }
    munmap(bytes, size);
    return 0;
}

static int file_relocate(const struct relocation *job, const char *path, const char *placeholder,
                         const char *file_mode, struct error *err)
{
    const struct stored_file *file = path ? result_find(job->unpacked, path) : NULL;
    if (!file || file->type != FILE_REGULAR || file->size == 0 || !*placeholder)
        return 0;
    /* The copy gets a hash of its own, so this is the last chance to see damage. */
    struct content content = content_of_stored(job->unpacked, file);
    if (content_verify(job->store, &content, err) < 0)
        return -1;

    const char *to = path_join(job->dir, path);
    int result = text_equal(file_mode, "binary")
                     ? binary_relocate(&content, to, file->mode, placeholder, err)
                     : text_relocate(&content, to, file->mode, placeholder, err);
    return result < 0 ? fail_context(err, "%s", path) : 0;
}

static int relocate_by_paths_json(const struct relocation *job, const char *list_path,
                                  struct error *err)
{
    size_t size = 0;
    const char *text = file_read(list_path, MAX_PATH_LIST_SIZE, &size, err);
    if (!text)
        return -1;
    if (!strstr(text, "\"prefix_placeholder\""))
        return 0;
    json_auto_t *list = json_parse(text, size, "info/paths.json", err);
    if (!list)
        return -1;
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(list, "paths"), index, item) {
        const char *placeholder = json_text_at(item, "prefix_placeholder");
        if (placeholder && file_relocate(job, json_text_at(item, "_path"), placeholder,
                                         json_text_at(item, "file_mode"), err) < 0)
            return -1;
    }
    return 0;
}

/* Older packages: each line is PATH, or PLACEHOLDER MODE PATH; paths may be in double quotes. */
static int relocate_by_has_prefix(const struct relocation *job, const char *list_path,
                                  struct error *err)
{
    const char *text = file_read(list_path, MAX_PATH_LIST_SIZE, NULL, err);
    if (!text)
        return -1;
    text_list lines = text_split(text, "\r\n");
    list_each (line, &lines) {
        text_list words = text_split(*line, " \"");
        const char *placeholder = DEFAULT_PLACEHOLDER, *file_mode = "text", *path = *line;
        if (words.count >= 3 &&
            (text_equal(words.items[1], "text") || text_equal(words.items[1], "binary"))) {
            placeholder = words.items[0];
            file_mode = words.items[1];
            path = strstr(strchr(*line, ' '), file_mode) + strlen(file_mode);
        }
        text_list unquoted = text_split(text_trim(path), "\"");
        if (unquoted.count &&
            file_relocate(job, unquoted.items[0], placeholder, file_mode, err) < 0)
            return -1;
    }
    return 0;
}

static int relocation_make(void *context, const char *dir, struct error *err)
{
    struct relocation *job = context;
    job->dir = dir;
    const struct stored_file *list = result_find(job->unpacked, "info/paths.json");
    if (list && list->type == FILE_REGULAR)
        return relocate_by_paths_json(job, path_join(job->unpacked->dir, list->path), err);
    list = result_find(job->unpacked, "info/has_prefix");
    if (list && list->type == FILE_REGULAR)
        return relocate_by_has_prefix(job, path_join(job->unpacked->dir, list->path), err);
    return 0;
}

int package_relocate(struct store *store, const struct package *package,
                     const struct result *unpacked, struct result *relocated, struct error *err)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, RELOCATED_FORMAT);
    hasher_add_text(hasher, UNPACKED_FORMAT);
    hasher_add_digest(hasher, &package->sha256);
    struct digest key = hasher_finish(hasher);
    struct relocation job = {.store = store, .unpacked = unpacked};
    return store_result(store, AREA_DERIVED, &key, relocation_make, &job, relocated, err);
}
