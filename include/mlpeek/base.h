/* What the other mlpeek headers share: errors, the ABI number and the instruction set. */
#ifndef MLPEEK_BASE_H
#define MLPEEK_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MLPEEK_API extern "C" __attribute__((visibility("default")))
#else
#define MLPEEK_API __attribute__((visibility("default")))
#endif

/* Grows with every change to a public struct or signature. */
#define MLPEEK_ABI 4

/* The MLPEEK_ABI that the loaded library was built with. */
MLPEEK_API int mlpeek_abi(void);

enum mlpeek_code {
    MLPEEK_OK,
    MLPEEK_UNREADABLE, /* detail: an address in the target that could not be read */
    MLPEEK_INVALID,    /* the arguments contradict each other */
    MLPEEK_TOO_LARGE,  /* detail: the limit that was passed */
    MLPEEK_CANCELLED,  /* the progress callback asked to stop */
    MLPEEK_SYSTEM,     /* detail: errno */
};

/* Functions that can fail return this, and put their result in the last parameter. */
struct mlpeek_error {
    enum mlpeek_code code;
    uint64_t detail;
};

/* The name of the index'th instruction set that this CPU can run, slowest first; then NULL. */
MLPEEK_API const char *mlpeek_isa_name(int index);

/* The instruction set in use. The fastest one is chosen when the library is loaded. */
MLPEEK_API const char *mlpeek_isa(void);

/* Forces an instruction set; false if this CPU lacks it. No other call may be running. */
MLPEEK_API bool mlpeek_isa_select(const char *name);

#endif
