/* Reads archives with libarchive, within limits, and hands their entries to extract.c. */
#include "fetch/unpack.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <sys/param.h>
#include <zstd.h>

#include "base/files.h"
#include "base/parallel.h"
#include "fetch/deflated.h"

#define RATIO_VARIABLE "BUNDLE_UNPACK_RATIO"

enum {
    READ_SIZE = 256 * KIB,
    /* An archive may unpack to this much plus so many times its size. Real ones stay under 50. */
    FREE_ALLOWANCE = 256 * MIB,
    DEFAULT_RATIO = 200,
    ENTRY_COST = 512,
    WIDE_WINDOW = 64 * MIB, /* only one archive that needs as much is unpacked at a time */
};

struct unpacking {
    struct extraction *extraction;
    entry_filter *wanted;
    bool is_root_file_system;
    int zip_fd; /* -1 unless the entries are those of a zip */
    uint64_t allowance, spent;
};

static void archive_drop(struct archive **archive)
{
    archive_read_free(*archive);
}

static int fail_reading(struct archive *archive, struct error *err)
{
    const char *why = archive_error_string(archive);
    return fail(err, "it is damaged or no archive: %s", why ? why : "it ends early");
}

/* Returns 1, 0 at the end, or -1. */
static int entry_next(struct archive *archive, struct archive_entry **entry, struct error *err)
{
    int status = archive_read_next_header(archive, entry);
    if (status == ARCHIVE_EOF)
        return 0;
    /* A name that is not ASCII draws a warning, and is passed on as it stands. */
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || !archive_entry_pathname(*entry))
        return fail_reading(archive, err);
    return 1;
}

static int allowance_spend(struct unpacking *unpacking, uint64_t size, struct error *err)
{
    if (size <= unpacking->allowance - unpacking->spent) {
        unpacking->spent += size;
        return 0;
    }
    fail(err, "it unpacks to more than %s, the limit for an archive of its size",
         text_size(unpacking->allowance));
    return fail_hint(err, "if you trust it, set " RATIO_VARIABLE " above its default of %d",
                     DEFAULT_RATIO);
}

static int hole_fill(struct extraction *extraction, uint64_t until, struct error *err)
{
    static char zeros[64 * KIB];
    while (extraction->open_file.size < until) {
        size_t size = MIN(sizeof zeros, until - extraction->open_file.size);
        if (extract_file_append(extraction, zeros, size, err) < 0)
            return -1;
    }
    return 0;
}

static int contents_unpack(struct unpacking *unpacking, struct archive *archive,
                           struct archive_entry *entry, struct error *err)
{
    struct extraction *extraction = unpacking->extraction;
    uint64_t declared = archive_entry_size(entry);
    struct deflated_member member = {
        .fd = unpacking->zip_fd, .offset = archive_filter_bytes(archive, 0), .size = declared};
    if (member.fd >= 0 && deflated_member_find(&member))
        return deflated_member_extract(&member, extraction, err);
    const void *bytes;
    size_t size;
    la_int64_t offset;
    int status;
    while ((status = archive_read_data_block(archive, &bytes, &size, &offset)) == ARCHIVE_OK) {
        if ((uint64_t)offset > declared || size > declared - offset)
            return fail(err, "\"%s\" holds more data than it declares", extraction->open_file.path);
        if (hole_fill(extraction, offset, err) < 0 ||
            extract_file_append(extraction, bytes, size, err) < 0)
            return -1;
    }
    return status == ARCHIVE_EOF ? hole_fill(extraction, declared, err)
                                 : fail_reading(archive, err);
}

static const char *link_target(const struct unpacking *unpacking, const char *path,
                               const char *target)
{
    if (!unpacking->is_root_file_system || target[0] != '/')
        return target;
    target += strspn(target, "/");
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        target = path_join("..", target);
    return target;
}

static int entry_unpack(struct unpacking *unpacking, struct archive *archive,
                        struct archive_entry *entry, struct error *err)
{
    struct extraction *extraction = unpacking->extraction;
    const char *path = extraction_path(archive_entry_pathname(entry), err);
    if (!path || allowance_spend(unpacking, ENTRY_COST, err) < 0 ||
        allowance_spend(unpacking, archive_entry_size(entry), err) < 0)
        return -1;
    if (!*path || (unpacking->wanted && !unpacking->wanted(path)))
        return 0;
    if (archive_entry_hardlink(entry))
        return extract_hard_link(extraction, path, archive_entry_hardlink(entry), err);
    const char *target = archive_entry_symlink(entry);
    switch (archive_entry_filetype(entry)) {
    case AE_IFDIR:
        return extract_dir(extraction, path, err);
    case AE_IFLNK:
        if (!target || !*target)
            return fail(err, "the link \"%s\" has no target", path);
        return extract_symlink(extraction, path, link_target(unpacking, path, target), err);
    case AE_IFREG:
        if (extract_file_start(extraction, path, archive_entry_perm(entry), err) < 0 ||
            contents_unpack(unpacking, archive, entry, err) < 0)
            return -1;
        return extract_file_finish(extraction, err);
    default:
        return fail(err, "\"%s\" is a device node, pipe or socket", path);
    }
}

static int entries_unpack(struct unpacking *unpacking, struct archive *archive, struct error *err)
{
    struct archive_entry *entry;
    int status;
    while ((status = entry_next(archive, &entry, err)) > 0)
        if (parallel_check_cancelled(err) < 0 || entry_unpack(unpacking, archive, entry, err) < 0)
            return -1;
    return status;
}

/* Only filters that libarchive has built in: for the others it would run programs. */
static struct archive *tar_reader_new(void)
{
    struct archive *archive = archive_read_new();
    archive_read_support_filter_zstd(archive);
    archive_read_support_filter_gzip(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_format_tar(archive);
    return archive;
}

/* A tar inside another archive. */
struct member {
    struct archive *outer;
    bool started, has_wide_window;
};

/* Decoding takes a window's worth of memory: 8 MiB for most packages, but 128 for PyTorch's. */
static pthread_mutex_t wide_window_mutex = PTHREAD_MUTEX_INITIALIZER;

/* By the frame's header, as in RFC 8878; 0 for what is not zstd. */
static uint64_t zstd_window_size(const unsigned char *bytes, size_t size)
{
    enum {
        DESCRIPTOR_AT = 4,
        SINGLE_SEGMENT = 0x20,
        WINDOW_AT = 5,
        MANTISSA_BITS = 3
    };
    uint64_t content_size = ZSTD_getFrameContentSize(bytes, size);
    if (content_size == ZSTD_CONTENTSIZE_ERROR)
        return 0;
    if (bytes[DESCRIPTOR_AT] & SINGLE_SEGMENT)
        return content_size;
    return MIN(content_size, KIB << (bytes[WINDOW_AT] >> MANTISSA_BITS));
}

static void member_start(struct member *member, const void *bytes, size_t size)
{
    member->started = true;
    member->has_wide_window = zstd_window_size(bytes, size) >= WIDE_WINDOW;
    if (member->has_wide_window)
        pthread_mutex_lock(&wide_window_mutex);
}

static void member_drop(struct member *member)
{
    if (member->has_wide_window)
        pthread_mutex_unlock(&wide_window_mutex);
}

static la_ssize_t member_read(struct archive *inner, void *context, const void **bytes)
{
    struct member *member = context;
    size_t size = 0;
    int status;
    do
        status = archive_read_data_block(member->outer, bytes, &size, &(la_int64_t){0});
    while (status == ARCHIVE_OK && size == 0);
    if (status == ARCHIVE_OK && !member->started)
        member_start(member, *bytes, size);
    if (status == ARCHIVE_OK || status == ARCHIVE_EOF)
        return status == ARCHIVE_OK ? (la_ssize_t)size : 0;
    archive_copy_error(inner, member->outer);
    return -1;
}

static int member_unpack(struct unpacking *unpacking, struct archive *outer, struct error *err)
{
    scoped(member_drop) struct member member = {.outer = outer};
    scoped(archive_drop) struct archive *inner = tar_reader_new();
    if (archive_read_open(inner, &member, NULL, member_read, NULL) != ARCHIVE_OK)
        return fail_reading(inner, err);
    return entries_unpack(unpacking, inner, err);
}

/* A .conda and a .deb are wrappers around tars. */
static int wrapped_unpack(struct unpacking *unpacking, struct archive *outer, struct error *err)
{
    struct archive_entry *member;
    bool has_contents = false;
    int status;
    while ((status = entry_next(outer, &member, err)) > 0) {
        const char *name = archive_entry_pathname(member);
        bool is_contents = text_starts(name, "pkg-") || text_starts(name, "data.tar");
        has_contents |= is_contents;
        if ((is_contents || text_starts(name, "info-")) && member_unpack(unpacking, outer, err) < 0)
            return -1;
    }
    return status == 0 && !has_contents ? fail(err, "it holds no package") : status;
}

/*
 * libarchive converts names to the thread's locale. In the C locale it leaves those of a tar as
 * bytes, but cannot give a zip's UTF-8 names at all.
 */
static int zip_unpack(struct unpacking *unpacking, struct archive *archive, struct error *err)
{
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (!utf8)
        return fail_errno(err, "cannot load the locale C.UTF-8");
    locale_t before = uselocale(utf8);
    int status = entries_unpack(unpacking, archive, err);
    uselocale(before);
    freelocale(utf8);
    return status;
}

static bool is_zip(int fd)
{
    char start[sizeof ZIP_MAGIC] = "";
    fd_read_at(fd, start, strlen(ZIP_MAGIC), 0);
    return text_equal(start, ZIP_MAGIC);
}

static int archive_unpack(struct unpacking *unpacking, int fd, const char *name, struct error *err)
{
    bool is_conda = text_ends(name, ".conda");
    unpacking->is_root_file_system = text_ends(name, ".deb");

    scoped(archive_drop) struct archive *archive = tar_reader_new();
    archive_read_support_format_zip_seekable(archive);
    archive_read_support_format_ar(archive);
    if (is_conda) /* zip's CRC is not checked, since the file's SHA-256 already was */
        archive_read_set_format_option(archive, "zip", "ignorecrc32", "1");
    if (archive_read_open_fd(archive, fd, READ_SIZE) != ARCHIVE_OK)
        return fail_reading(archive, err);
    if (is_conda || unpacking->is_root_file_system)
        return wrapped_unpack(unpacking, archive, err);
    if (!is_zip(fd))
        return entries_unpack(unpacking, archive, err);
    unpacking->zip_fd = fd;
    return zip_unpack(unpacking, archive, err);
}

static int allowance_of(int fd, uint64_t *allowance, struct error *err)
{
    const char *text = getenv(RATIO_VARIABLE);
    char *end = "";
    uint64_t ratio = text && *text ? strtoull(text, &end, 10) : DEFAULT_RATIO;
    if (*end || ratio > MIB)
        return fail_usage(err, RATIO_VARIABLE " must be a whole number up to %zu, not \"%s\"", MIB,
                          text);
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(err, "cannot read it");
    *allowance = FREE_ALLOWANCE + ratio * status.st_size;
    return 0;
}

int unpack_listed(const char *path, const char *name, const char *dir, entry_filter *wanted,
                  stored_files *files, struct error *err)
{
    scoped(fd_drop) int fd = file_open(path, err);
    scoped(extraction_drop) struct extraction extraction = {0};
    struct unpacking unpacking = {.extraction = &extraction, .wanted = wanted, .zip_fd = -1};
    if (fd >= 0 && allowance_of(fd, &unpacking.allowance, err) == 0 &&
        extraction_start(&extraction, dir, err) == 0 &&
        archive_unpack(&unpacking, fd, name, err) == 0 &&
        extraction_finish(&extraction, files, err) == 0)
        return 0;
    if (!err->hint && err->kind == ERROR_BAD_INPUT)
        fail_hint(err, "use another version or build of it, and tell whoever published this one");
    return fail_context(err, "cannot unpack %s", name);
}

int unpack_file(const char *path, const char *name, const char *dir, struct error *err)
{
    return unpack_listed(path, name, dir, NULL, &(stored_files){0}, err);
}
