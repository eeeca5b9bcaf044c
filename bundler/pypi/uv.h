/* Asking uv. It reads indexes and wheels' metadata, and never builds or runs a package. */
#ifndef BUNDLE_PYPI_UV_H
#define BUNDLE_PYPI_UV_H

#include "lock/stack.h"
#include "pypi/uv_root.h"
#include "python/metadata.h"
#include "python/requirements.h"

struct uv {
    const struct manifest *manifest;
    const struct fetcher *fetcher;
    const struct lock *lock;
    const struct requirements *requirements; /* for its indexes and local wheels */
    bool refresh;          /* ask the indexes again, however fresh their last answer */
    pthread_mutex_t mutex; /* several threads of a build may ask where files are */
    struct uv_root root;   /* opened on first use */

    /* What uv is told of source releases that it could only learn by building them. */
    distribution_list releases;
    struct map has_wheel; /* answers of uv_sources.c, as "yes" or "no" */
};

/* Where uv gets the pages of the indexes. */
enum uv_pages {
    PAGES_AS_USUAL,
    PAGES_FRESH, /* from the indexes, also for a follow-up */
    PAGES_CACHED /* only from its cache; it passes over a project that has none there */
};

struct uv_question {
    const char *what; /* for errors: "the PyPI packages" */
    text_list wanted, constraints;
    distribution_list present;  /* there already, at these versions */
    package_refs preferred;     /* versions to keep where they fit */
    text_list released_only;    /* projects of which no pre-release will do */
    const char *python, *glibc; /* in place of the lock's, or NULL */
    bool is_follow_up;          /* so the indexes' last answers will do */
    enum uv_pages pages;
    text_list wheels_only;     /* projects of which no source release will do */
    text_list excluded;        /* projects to leave out, whoever requires them */
    bool without_dependencies; /* and only wheels, unless `source` is set */
    bool source;               /* the one wanted project's source release, in place of wheels */
};

struct uv_file {
    struct package package; /* its hash and size are zero where the index gives none */
    const char *url;
};

struct uv_answer {
    LIST(struct uv_file) chosen; /* for each project, a wheel or else its source release */
    LIST(struct uv_file) all;    /* with the other files that would do */
    text_list present_used;      /* the names of those present that were asked for */
    const char *dir;             /* of the question's files */
    const char *unread; /* after a failure: "NAME==VERSION" of the source that uv would build */
};

/* err->kind is ERROR_UNSOLVABLE when the requirements cannot be met, as against a failure to ask.
 */
int uv_ask(struct uv *uv, const struct uv_question *question, struct uv_answer *answer,
           struct error *err);

/* One run of uv. uv_ask repeats it until the source releases are settled. */
int uv_ask_once(struct uv *uv, const struct uv_question *question, struct uv_answer *answer,
                struct error *err);

/* What uv is told of that source release, for the caller to correct; NULL if nothing yet. */
struct distribution *uv_release_find(struct uv *uv, const char *name, const char *version);

/* Asks an answered question again, for lines of "NAME==VERSION  # via PARENT, PARENT". */
int uv_ask_for_parents(struct uv *uv, const struct uv_question *question,
                       const struct uv_answer *answer, text_list *lines, struct error *err);

/* Chooses again among its files, for an older glibc; or returns a project that has none for it. */
const char *uv_answer_narrow(struct uv_answer *answer, const char *glibc);

/* Reads the pylock.toml that uv wrote in `dir`. */
int uv_answer_read(const struct uv *uv, const struct uv_question *question, const char *dir,
                   struct uv_answer *answer, struct error *err);

#endif
