/* Downloads over http, https and file URLs: retried, and honouring proxies and .netrc. */
#ifndef BUNDLE_NET_HTTP_H
#define BUNDLE_NET_HTTP_H

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* What lets a server answer "unchanged". Members may be NULL. */
struct http_validators {
    const char *etag, *last_modified;
    long max_age_seconds;
};

enum http_outcome {
    HTTP_FETCHED,
    HTTP_UNCHANGED,
    HTTP_NOT_FOUND
};

/* For a file of unknown hash, such as a channel's index. Returns an http_outcome or -1. */
int http_get(const char *url, const char *to_path, uint64_t size_limit,
             struct http_validators *validators, struct error *err);

/* The size of what `url` names, without downloading it. */
int http_size(const char *url, uint64_t *size, struct error *err);

/* Without user, password and /t/TOKEN/: the only form that may be printed or stored. */
const char *url_without_secrets(const char *url);

#endif
