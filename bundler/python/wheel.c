#include "python/wheel.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/files.h"
#include "base/platform.h"
#include "install/python.h"

#define PYTHON_SHEBANG "#!python"

static const char *const unwanted_files[] = {
    "*/__pycache__/*", /* dated bytecode, which the image's fixed times would void */
    "__pycache__/*",
    NULL,
};
static const char *const replaced_info[] = {"RECORD", "RECORD.jws", "RECORD.p7s", "INSTALLER",
                                            NULL};

int wheel_open(const struct result *contents, const char *file, struct wheel *wheel,
               struct error *err)
{
    *wheel = (struct wheel){.contents = *contents};
    size_t found = 0;
    list_each (each, &contents->files) {
        if (each->type == FILE_REGULAR && text_ends(each->path, ".dist-info/METADATA") &&
            strchr(each->path, '/') == strrchr(each->path, '/')) {
            wheel->info_dir = path_parent(each->path);
            found++;
        }
    }
    if (found != 1)
        return fail(err, "%s is not a wheel: it has %zu .dist-info/METADATA files", file, found);
    const char *metadata = text_format("%s/%s/METADATA", contents->dir, wheel->info_dir);
    if (distribution_read(metadata, &wheel->distribution, err) < 0)
        return -1;
    if (!wheel->distribution.name || !wheel->distribution.version)
        return fail(err, "the METADATA of %s lacks its Name or Version", file);
    return 0;
}

/* Where the files of NAME.data/KIND/ go. NULL for an unknown kind. */
static const char *data_dir(const struct wheel *wheel, const char *kind, const char *site_packages)
{
    if (text_equal(kind, "purelib") || text_equal(kind, "platlib"))
        return site_packages;
    if (text_equal(kind, "scripts"))
        return IMAGE_PREFIX "/bin";
    if (text_equal(kind, "headers"))
        return text_format(IMAGE_PREFIX "/include/%s/%s", path_name(path_parent(site_packages)),
                           wheel->distribution.name);
    return text_equal(kind, "data") ? IMAGE_PREFIX : NULL;
}

/* Scripts may be large programs, so only those that ask for Python are read whole. */
static int script_adapt(struct entry *script, struct error *err)
{
    script->mode = 0755;
    char start[sizeof PYTHON_SHEBANG] = "";
    scoped(fd_drop) int fd = file_open(script->content.file, err);
    if (fd < 0)
        return -1;
    if (fd_read(fd, start, strlen(PYTHON_SHEBANG)) < 0)
        return fail_errno(err, "cannot read %s", script->content.file);
    if (!text_equal(start, PYTHON_SHEBANG))
        return 0;
    const char *text = content_read(&script->content, err);
    if (!text)
        return -1;
    script->content =
        content_of_text(text_format("#!" IMAGE_PREFIX "/bin/python%s", text + strcspn(text, "\n")));
    return 0;
}

static int data_place(const struct wheel *wheel, const struct stored_file *file,
                      const struct owner *owner, const char *site_packages, struct tree *files,
                      struct error *err)
{
    const char *below = strchr(file->path, '/') + 1;
    const char *rest = strchr(below, '/');
    const char *kind = rest ? keep_copy(below, rest - below) : "";
    const char *dir = data_dir(wheel, kind, site_packages);
    if (!dir)
        return fail(err, "%s has %s, for which wheels define no place", owner->name, file->path);
    tree_add_stored(files, owner, path_join(dir, rest + 1), &wheel->contents, file);
    if (file->type == FILE_REGULAR && text_equal(kind, "scripts"))
        return script_adapt(&files->entries.items[files->entries.count - 1], err);
    return 0;
}

static int entry_points_place(const struct wheel *wheel, const struct owner *owner,
                              struct tree *files, struct error *err)
{
    const char *path = path_join(wheel->info_dir, "entry_points.txt");
    const struct stored_file *file = result_find(&wheel->contents, path);
    if (!file || file->type != FILE_REGULAR)
        return 0;
    const char *text =
        file_read(path_join(wheel->contents.dir, path), METADATA_SIZE_LIMIT, NULL, err);
    if (!text)
        return -1;
    bool programs = false;
    text_list lines = text_split(text, "\r\n");
    list_each (each, &lines) {
        const char *line = text_trim(*each);
        if (*line == '[')
            programs = text_equal(line, "[console_scripts]") || text_equal(line, "[gui_scripts]");
        else if (programs && *line && !strchr("#;", *line) &&
                 python_add_entry_point(files, owner, line, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_wanted(const struct wheel *wheel, const struct stored_file *file)
{
    if (file->type == FILE_DIRECTORY || text_matches_any(file->path, unwanted_files))
        return false;
    return !path_is_under(file->path, wheel->info_dir) ||
           !text_matches_any(file->path + strlen(wheel->info_dir) + 1, replaced_info);
}

static bool is_data(const char *path)
{
    const char *suffix = strstr(path, ".data/");
    return suffix && suffix + strlen(".data") == strchr(path, '/');
}

int wheel_place(const struct wheel *wheel, const struct owner *owner, const char *site_packages,
                struct tree *files, struct error *err)
{
    list_each (file, &wheel->contents.files) {
        if (!is_wanted(wheel, file))
            continue;
        if (!is_data(file->path))
            tree_add_stored(files, owner, path_join(site_packages, file->path), &wheel->contents,
                            file);
        else if (data_place(wheel, file, owner, site_packages, files, err) < 0)
            return -1;
    }
    return entry_points_place(wheel, owner, files, err);
}

/* RECORD is CSV, with paths from site-packages. */
static void record_write_path(FILE *record, const char *path, const char *site_packages)
{
    const char *dir = site_packages, *up = "";
    for (; !path_is_under(path, dir); dir = path_parent(dir))
        up = text_format("../%s", up);
    const char *quote = strpbrk(path, ",\"\r\n") ? "\"" : "";
    fprintf(record, "%s%s", quote, up);
    for (const char *at = path + strlen(dir) + 1; *at; at++) {
        if (*at == '"')
            fputc_unlocked('"', record);
        fputc_unlocked(*at, record);
    }
    fputs(quote, record);
}

/* Its digests are base64 for URLs, without padding. */
static void record_write_content(FILE *record, const struct content *content)
{
    unsigned char base64[DIGEST_HEX_LENGTH];
    EVP_EncodeBlock(base64, content->digest.bytes, DIGEST_SIZE);
    fputs(",sha256=", record);
    for (const unsigned char *at = base64; *at != '='; at++)
        fputc_unlocked(*at == '+' ? '-' : *at == '/' ? '_' : *at, record);
    fprintf(record, ",%" PRIu64 "\n", content->size);
}

void wheel_record(const struct wheel *wheel, const struct owner *owner, const char *site_packages,
                  struct tree *files)
{
    const char *info_dir = path_join(site_packages, wheel->info_dir);
    tree_add_text(files, owner, path_join(info_dir, "INSTALLER"), 0644, "bundle\n");
    struct text_stream text;
    FILE *record = text_stream_open(&text);
    list_each (entry, &files->entries) {
        record_write_path(record, entry->path, site_packages);
        if (entry->type == FILE_REGULAR)
            record_write_content(record, &entry->content);
        else
            fputs(",,\n", record);
    }
    fprintf(record, "%s/RECORD,,\n", wheel->info_dir);
    tree_add_text(files, owner, path_join(info_dir, "RECORD"), 0644, text_stream_close(&text));
}
