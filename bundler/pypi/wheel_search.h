/* Asking uv for the image's wheels until it names none that the target cannot load. */
#ifndef BUNDLE_PYPI_WHEEL_SEARCH_H
#define BUNDLE_PYPI_WHEEL_SEARCH_H

#include "pypi/locking.h"

/* What the target sets, or might. */
struct wheel_limits {
    int cuda; /* the major */
    const char *python, *glibc;
    const char *nccl_ceiling; /* the first release that is too new, or NULL */
    const char *floor;        /* constraints that spare uv a search through old releases, or NULL */
    bool conda_may_move;      /* its Python packages, other than frameworks */
};

/* A wheel that something would load, and that is for another CUDA. */
struct misfit {
    const struct package *wheel; /* NULL for none */
    int cuda;
    const char *evidence; /* "its libx.so needs libcudart.so.13"; NULL if its name tells */
    const char *chain;
};

struct wheel_choice {
    struct uv_question question;
    struct uv_answer answer;
    package_refs wheels; /* the answer's chosen files */
    struct misfit first_misfit;
};

struct wheel_limits wheel_limits_of(const struct locking *locking);

/* The newest that the manifest allows; with NULL, the newest of all. */
const char *glibc_newest(const struct manifest *manifest, const char *at_least);

/* Returns the oldest glibc that all its projects have files for, and chooses those files. */
const char *wheel_choice_narrow(struct wheel_choice *choice, const char *at_least);

struct uv_question image_question(const struct locking *locking, const struct wheel_limits *limits);

/* For the newest wheels of what the caller adds to `wanted`, whatever they require. */
struct uv_question newest_releases_question(const struct locking *locking, const char *python,
                                            const char *glibc);

/* Sets `first_misfit` upon failure too. err->kind is as for uv_ask. */
int wheels_search(struct locking *locking, const struct wheel_limits *limits,
                  struct wheel_choice *choice, struct error *err);

/* uv_ask, but a question that was asked before gets the same answer. */
int wheels_ask(struct locking *locking, const struct uv_question *question,
               struct uv_answer *answer, struct error *err);

/*
 * Answers the question from uv's cache, for wheels_ask to find, if that gives only files of
 * `expected`. An index that lets nothing be cached is slow to ask again.
 */
void wheels_confirm(struct locking *locking, struct uv_question question,
                    const struct uv_answer *expected);

const struct package *wheel_choice_find(const struct wheel_choice *choice, const char *name);

/* The requirement by which the manifest asks for that project, or NULL. */
const char *wheel_choice_named(const struct wheel_choice *choice, const char *name);

#endif
