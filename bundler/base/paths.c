#include <string.h>
#include <unistd.h>

#include "base/files.h"

char *path_join(const char *dir, const char *name)
{
    size_t dir_length = strlen(dir);
    while (dir_length > 0 && dir[dir_length - 1] == '/')
        dir_length--;
    name += strspn(name, "/");
    size_t name_length = strlen(name);
    char *path = keep(dir_length + name_length + 2);
    char *slash = mempcpy(path, dir, dir_length);
    *slash = '/';
    memcpy(slash + 1, name, name_length + 1);
    return path;
}

char *path_parent(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return text_copy(".");
    return keep_copy(path, slash == path ? 1 : slash - path);
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool part_is(const char *part, size_t length, const char *name)
{
    return length == strlen(name) && memcmp(part, name, length) == 0;
}

char *path_normalize(const char *absolute)
{
    char *normal = keep(strlen(absolute) + 2), *end = normal;
    for (const char *part = absolute; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (part_is(part, length, "..")) {
            char *slash = memrchr(normal, '/', end - normal);
            end = slash ? slash : normal;
        } else if (!part_is(part, length, ".")) {
            *end++ = '/';
            end = mempcpy(end, part, length);
        }
        part += length;
    }
    if (end == normal)
        *end++ = '/';
    *end = '\0';
    return normal;
}

char *path_absolute(const char *path)
{
    scoped(buffer_drop) char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    return path_normalize(path_join(here ? here : "/", path));
}

bool path_is_under(const char *path, const char *dir)
{
    const char *rest = text_after(path, dir);
    return rest && (*rest == '\0' || *rest == '/' || text_ends(dir, "/"));
}

bool path_is_confined(const char *path)
{
    if (path[0] == '/' || path[0] == '\0')
        return false;
    for (const char *part = path; *(part += strspn(part, "/"));) {
        size_t length = strcspn(part, "/");
        if (part_is(part, length, ".."))
            return false;
        part += length;
    }
    return true;
}

bool path_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool path_is_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}
