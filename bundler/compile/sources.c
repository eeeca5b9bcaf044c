#include "compile/sources.h"

#include <string.h>

#include "base/embedded.h"
#include "base/files.h"

#define LARGEST_SOURCE (256 * MIB)
#define BLANKS " \t"

static const char *const header_suffixes[] = {".h",   ".hh",  ".hpp", ".hxx",
                                              ".cuh", ".inc", ".inl", ".def"};

struct scanned {
    bool exists;
    struct source_file file;
    text_list candidates; /* the paths at which its includes may be */
};

/* Hidden directories hold keys and tokens rather than headers. */
static bool is_readable(const struct source_set *set, const char *path)
{
    struct stat status;
    list_each (dir, &set->host_dirs)
        if (path_is_under(path, *dir) && !strstr(path + strlen(*dir), "/."))
            return stat(path, &status) == 0 && S_ISREG(status.st_mode);
    return false;
}

struct header_search {
    const char *dir;
    text_list *found;
};

static int header_visit(void *context, const char *path, const struct stat *status,
                        struct error *err)
{
    (void)status, (void)err;
    const struct header_search *search = context;
    for (size_t i = 0; i < COUNT_OF(header_suffixes); i++)
        if (text_ends(path, header_suffixes[i]))
            list_push(search->found, path_join(search->dir, path));
    return path_name(path)[0] == '.' ? WALK_SKIP : 0;
}

/* `#include MACRO` could mean any header within reach. */
static void candidates_add_all(const text_list *dirs, text_list *candidates)
{
    list_each (dir, dirs)
        dir_walk(*dir, header_visit, &(struct header_search){*dir, candidates}, &(struct error){0});
}

/* What follows "#include" on this line, or NULL. */
static const char *include_operand(const char *line)
{
    line += strspn(line, BLANKS);
    if (*line != '#')
        return NULL;
    line = text_after(line + 1 + strspn(line + 1, BLANKS), "include");
    if (line && text_starts(line, "_next"))
        line += strlen("_next");
    return line ? line + strspn(line, BLANKS) : NULL;
}

static void includes_scan(const struct source_set *set, struct scanned *scanned)
{
    text_list dirs = {0};
    list_push(&dirs, path_parent(scanned->file.path));
    text_list_extend(&dirs, set->include_dirs.items);
    const char *line = scanned->file.content.bytes;
    line += text_mark_size(line, scanned->file.content.size);
    for (; *line; line += strcspn(line, "\r\n"), line += strspn(line, "\r\n")) {
        const char *operand = include_operand(line);
        if (operand && (*operand == '"' || *operand == '<')) {
            const char *name = keep_copy(operand + 1, strcspn(operand + 1, "\">\r\n"));
            list_each (dir, &dirs)
                list_push(&scanned->candidates, path_normalize(path_join(*dir, name)));
        } else if (operand && set->host_dirs.count) {
            candidates_add_all(&dirs, &scanned->candidates);
        }
    }
}

static const struct scanned *file_scan(struct source_set *set, const char *path, struct error *err)
{
    struct scanned *scanned = map_get(&set->seen, path);
    if (scanned)
        return scanned;
    scanned = keep(sizeof *scanned);
    map_put(&set->seen, path, scanned);
    const char *text = set->host_dirs.count ? NULL : embedded_text(path + 1);
    size_t size = text ? strlen(text) : 0;
    if (is_readable(set, path) && !(text = file_read(path, LARGEST_SOURCE, &size, err)))
        return NULL;
    if (text) {
        scanned->exists = true;
        scanned->file = (struct source_file){
            path, {.bytes = text, .size = size, .digest = digest_of(text, size)}};
        includes_scan(set, scanned);
    }
    return scanned;
}

int sources_gather(struct source_set *set, const char *path, source_list *files, struct error *err)
{
    struct map queued = {0};
    list_each (file, files)
        map_put(&queued, file->path, file->path);
    text_list queue = {0};
    list_push(&queue, path);
    for (size_t i = 0; i < queue.count; i++) {
        const char *next = queue.items[i];
        if (map_get(&queued, next))
            continue;
        map_put(&queued, next, next);
        const struct scanned *scanned = file_scan(set, next, err);
        if (!scanned)
            return -1;
        if (scanned->exists)
            list_push(files, scanned->file);
        text_list_extend(&queue, scanned->candidates.items);
    }
    return 0;
}
