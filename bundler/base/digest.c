#include "base/digest.h"

#include <openssl/evp.h>
#include <string.h>

#include "base/files.h"

static EVP_MD_CTX *context_of(struct hasher *hasher)
{
    return (EVP_MD_CTX *)hasher;
}

struct hasher *hasher_new(void)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL))
        abort();
    return (struct hasher *)context;
}

void hasher_drop(struct hasher **hasher)
{
    EVP_MD_CTX_free(context_of(*hasher));
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size)
{
    EVP_DigestUpdate(context_of(hasher), bytes, size);
}

struct digest hasher_finish(struct hasher *hasher)
{
    struct digest digest;
    EVP_DigestFinal_ex(context_of(hasher), digest.bytes, NULL);
    EVP_DigestInit_ex(context_of(hasher), NULL, NULL);
    return digest;
}

struct digest hasher_peek(struct hasher *hasher)
{
    scoped(hasher_drop) struct hasher *copy = hasher_new();
    if (!EVP_MD_CTX_copy_ex(context_of(copy), context_of(hasher)))
        abort();
    return hasher_finish(copy);
}

void hasher_add_number(struct hasher *hasher, uint64_t number)
{
    hasher_add(hasher, &number, sizeof number);
}

void hasher_add_text(struct hasher *hasher, const char *text)
{
    hasher_add_number(hasher, text ? strlen(text) : UINT64_MAX);
    if (text)
        hasher_add(hasher, text, strlen(text));
}

void hasher_add_digest(struct hasher *hasher, const struct digest *digest)
{
    hasher_add(hasher, digest->bytes, DIGEST_SIZE);
}

struct digest digest_of(const void *bytes, size_t size)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add(hasher, bytes, size);
    return hasher_finish(hasher);
}

struct digest digest_for(const char *purpose, const struct digest *subject)
{
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    hasher_add_text(hasher, purpose);
    hasher_add_digest(hasher, subject);
    return hasher_finish(hasher);
}

int digest_of_file(const char *path, struct digest *digest, uint64_t *size, struct error *err)
{
    scoped(fd_drop) int fd = file_open(path, err);
    if (fd < 0)
        return -1;
    scoped(hasher_drop) struct hasher *hasher = hasher_new();
    char block[128 * KIB];
    *size = 0;
    for (ssize_t got; (got = fd_read(fd, block, sizeof block)) != 0; *size += got) {
        if (got < 0)
            return fail_errno(err, "cannot read %s", path);
        hasher_add(hasher, block, got);
    }
    *digest = hasher_finish(hasher);
    return 0;
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return memcmp(a->bytes, b->bytes, DIGEST_SIZE) == 0;
}

char *digest_hex(const struct digest *digest)
{
    static const char digits[] = "0123456789abcdef";
    char *hex = keep(DIGEST_HEX_LENGTH + 1);
    for (size_t i = 0; i < DIGEST_SIZE; i++) {
        hex[2 * i] = digits[digest->bytes[i] >> 4];
        hex[2 * i + 1] = digits[digest->bytes[i] & 15];
    }
    return hex;
}

bool digest_parse(const char *hex, struct digest *digest)
{
    size_t size = 0;
    return hex && strlen(hex) == DIGEST_HEX_LENGTH &&
           OPENSSL_hexstr2buf_ex(digest->bytes, DIGEST_SIZE, &size, hex, '\0');
}
