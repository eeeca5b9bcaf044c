/*
 * Keeps the static OpenSSL from reaching for the host's libraries, which belong to another glibc.
 * The Makefile has the linker send each call of NAME to __wrap_NAME.
 */
#include <netdb.h>
#include <openssl/crypto.h>
#include <stddef.h>

/* The host's openssl.cnf may ask for providers and engines, such as FIPS, that are not built in. */
__attribute__((constructor)) static void openssl_configuration_ignore(void)
{
    OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void *__wrap_dlopen(const char *path, int flags)
{
    (void)path, (void)flags;
    return NULL;
}

struct hostent *__wrap_gethostbyname(const char *host)
{
    (void)host;
    return NULL;
}

int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                       struct addrinfo **addresses)
{
    (void)host, (void)service, (void)hints, (void)addresses;
    return EAI_FAIL;
}

/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
