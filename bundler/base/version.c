#include "base/version.h"

const char *program_name = "bundle";
