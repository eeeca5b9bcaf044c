/* The command table, for man and for shells. */
#ifndef BUNDLE_CLI_GENERATE_H
#define BUNDLE_CLI_GENERATE_H

#include <stdio.h>

void man_page_print(FILE *out);
void bash_completion_print(FILE *out);
void zsh_completion_print(FILE *out);

#endif
