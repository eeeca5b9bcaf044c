/* The bytes of an entry, wherever they are. */
#include <string.h>

#include "base/files.h"
#include "tree/tree.h"

struct content content_of_text(const char *text)
{
    size_t size = strlen(text);
    return (struct content){.bytes = text, .size = size, .digest = digest_of(text, size)};
}

struct content content_of_stored(const struct result *result, const struct stored_file *file)
{
    return (struct content){
        .file = path_join(result->dir, file->path), .size = file->size, .digest = file->digest};
}

int content_write(const struct content *content, const char *path, mode_t mode, struct error *err)
{
    if (content->file)
        return file_copy(content->file, path, mode, err);
    return file_write(path, content->bytes, content->size, mode, err);
}

const char *content_read(const struct content *content, struct error *err)
{
    if (content->file)
        return file_read(content->file, content->size, NULL, err);
    return keep_copy(content->bytes, content->size);
}
