#include "elf/fatbin.h"

#include <inttypes.h>
#include <string.h>

#define CONTAINER_MAGIC 0xba55ed50
#define CONTAINER_VERSION 1
#define ENTRY_VERSION 0x0101
#define FLAG_ARCH_SPECIFIC 0x100000   /* sm_90a */
#define FLAG_FAMILY_SPECIFIC 0x200000 /* sm_100f */
#define HIGHEST_ARCH 9999

/* Cubins without functions take up to 1,700 bytes; those with one, from about as many. */
#define SMALL_CUBIN_SIZE (2 * KIB)
#define SYMBOL_SECTION ".symtab"
#define FUNCTION_SECTION_PREFIX ".text."

/* How every entry starts; `header_size` tells how much more follows. */
struct entry_header {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t compressed_size, extra_offset;
    uint16_t isa_minor, isa_major;
    uint32_t arch;
    uint32_t name_offset, name_size;
    uint64_t flags, reserved, uncompressed_size;
};

static int unrecognised(struct fatbin *fatbin, const char *what, uint64_t offset)
{
    fatbin->unrecognised = text_format("%s at offset 0x%" PRIx64, what, offset);
    return 0;
}

/* NULL when the entry is sound and fits in `room` bytes. */
static const char *entry_fault(const struct entry_header *header, uint64_t room)
{
    if (header->version != ENTRY_VERSION)
        return "an entry of an unknown version";
    if (header->kind != FATBIN_PTX && header->kind != FATBIN_CUBIN && header->kind != FATBIN_LTO_IR)
        return text_format("an entry of the unknown kind %u", header->kind);
    if (header->header_size < sizeof *header || header->header_size > room ||
        header->payload_size > room - header->header_size)
        return "an entry of an impossible size";
    if (header->arch == 0 || header->arch > HIGHEST_ARCH)
        return "an entry for an impossible GPU";
    return NULL;
}

static struct fatbin_entry entry_from(const struct entry_header *header, uint64_t offset)
{
    struct gpu_code code = {.arch = (int)header->arch, .ptx = header->kind == FATBIN_PTX};
    if (header->flags & FLAG_ARCH_SPECIFIC)
        code.suffix = 'a';
    else if (header->flags & FLAG_FAMILY_SPECIFIC)
        code.suffix = 'f';
    return (struct fatbin_entry){
        .offset = offset,
        .size = header->header_size + header->payload_size,
        .kind = header->kind,
        .code = code,
        .isa_major = header->isa_major,
        .isa_minor = header->isa_minor,
    };
}

static int cubin_check_empty(const struct binary *binary, const struct entry_header *header,
                             struct fatbin_entry *entry, struct error *err)
{
    char cubin[SMALL_CUBIN_SIZE];
    size_t size = header->payload_size;
    if (size > sizeof cubin || header->uncompressed_size > sizeof cubin)
        return 0;
    if (binary_read(binary, entry->offset + header->header_size, cubin, size, err) < 0)
        return -1;
    bool names_visible = memmem(cubin, size, SYMBOL_SECTION, strlen(SYMBOL_SECTION));
    bool has_function =
        memmem(cubin, size, FUNCTION_SECTION_PREFIX, strlen(FUNCTION_SECTION_PREFIX));
    entry->empty = !has_function && (names_visible || header->compressed_size > 0);
    return 0;
}

static int entries_read(const struct binary *binary, struct fatbin_container *container,
                        struct fatbin *fatbin, struct error *err)
{
    uint64_t at = container->offset + sizeof(struct fatbin_header);
    uint64_t end = container->offset + container->size;
    while (at < end) {
        struct entry_header header;
        if (end - at < sizeof header)
            return unrecognised(fatbin, "an incomplete entry", at);
        if (binary_read(binary, at, &header, sizeof header, err) < 0)
            return -1;
        const char *fault = entry_fault(&header, end - at);
        if (fault)
            return unrecognised(fatbin, fault, at);
        struct fatbin_entry entry = entry_from(&header, at);
        if (entry.kind == FATBIN_CUBIN && cubin_check_empty(binary, &header, &entry, err) < 0)
            return -1;
        list_push(&container->entries, entry);
        at += entry.size;
    }
    return 0;
}

/* Moves *at past the container that starts there. */
static int container_read(const struct binary *binary, uint64_t *at, uint64_t end,
                          struct fatbin *fatbin, struct error *err)
{
    struct fatbin_header header;
    if (end - *at < sizeof header)
        return unrecognised(fatbin, "an incomplete container", *at);
    if (binary_read(binary, *at, &header, sizeof header, err) < 0)
        return -1;
    if (header.magic != CONTAINER_MAGIC)
        return unrecognised(fatbin, "data that is no container", *at);
    if (header.version != CONTAINER_VERSION || header.header_size != sizeof header)
        return unrecognised(fatbin, "a container of an unknown version", *at);
    if (header.entries_size > end - *at - sizeof header)
        return unrecognised(fatbin, "a container larger than its section", *at);

    struct fatbin_container container = {.offset = *at,
                                         .size = sizeof header + header.entries_size};
    if (entries_read(binary, &container, fatbin, err) < 0)
        return -1;
    list_push(&fatbin->containers, container);
    *at += container.size;
    return 0;
}

int fatbin_read(const struct binary *binary, uint64_t offset, uint64_t size, struct fatbin *fatbin,
                struct error *err)
{
    uint64_t at = offset, end = offset + size;
    while (at < end && !fatbin->unrecognised) {
        if (binary_skip_zeros(binary, &at, end, err) < 0)
            return -1;
        if (at < end && container_read(binary, &at, end, fatbin, err) < 0)
            return -1;
    }
    return 0;
}

int fatbin_of_binary(const struct binary *binary, struct fatbin *fatbin, struct error *err)
{
    *fatbin = (struct fatbin){0};
    if (!binary_is_linked(binary))
        return 0;
    list_each (section, &binary->sections) {
        const GElf_Shdr *header = &section->header;
        if (text_equal(section->name, FATBIN_SECTION) &&
            fatbin_read(binary, header->sh_offset, header->sh_size, fatbin, err) < 0)
            return -1;
    }
    return 0;
}

int fatbin_of_content(const struct content *content, struct fatbin *fatbin, struct error *err)
{
    scoped(binary_drop) struct binary binary = {0};
    if (binary_open(content, &binary, err) < 0)
        return -1;
    return fatbin_of_binary(&binary, fatbin, err);
}

const struct fatbin_entry *fatbin_container_pick(const struct fatbin_container *container,
                                                 enum fatbin_kind kind, int arch)
{
    const struct fatbin_entry *best = NULL;
    list_each (entry, &container->entries)
        if (entry->kind == kind && gpu_code_runs_on(entry->code, arch) &&
            (!best || entry->code.arch > best->code.arch))
            best = entry;
    return best;
}

bool fatbin_container_is_empty(const struct fatbin_container *container)
{
    list_each (entry, &container->entries)
        if (!entry->empty)
            return false;
    return true;
}

bool fatbin_has_cubin(const struct fatbin *fatbin, int arch)
{
    list_each (container, &fatbin->containers)
        if (!fatbin_container_is_empty(container) &&
            fatbin_container_pick(container, FATBIN_CUBIN, arch))
            return true;
    return false;
}
