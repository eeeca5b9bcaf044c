/* kernels/ and rootfs/, carried inside the executable by scripts/embed.sh. */
#ifndef BUNDLE_BASE_EMBEDDED_H
#define BUNDLE_BASE_EMBEDDED_H

struct embedded_file {
    const char *path; /* as in the repository */
    const char *text;
};

extern const struct embedded_file embedded_files[]; /* sorted; ends with {0} */

/* NULL when there is no such file. */
const char *embedded_text(const char *path);

#endif
