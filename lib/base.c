#include "isa.h"

#include <mlpeek/base.h>
#include <string.h>

static const char *const isa_names[] = {"baseline", "avx2", "avx512"};
static int runnable_count;
int mlpeek_isa_index;

static int count_runnable(void)
{
#ifdef __x86_64__
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("f16c") || !__builtin_cpu_supports("bmi2"))
        return 1;
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512dq") ||
        !__builtin_cpu_supports("avx512vl"))
        return 2;
#endif
    return ISA_COUNT;
}

__attribute__((constructor)) static void choose_fastest(void)
{
    runnable_count = count_runnable();
    mlpeek_isa_index = runnable_count - 1;
}

int mlpeek_abi(void)
{
    return MLPEEK_ABI;
}

const char *mlpeek_isa_name(int index)
{
    return index >= 0 && index < ISA_COUNT && index < runnable_count ? isa_names[index] : NULL;
}

const char *mlpeek_isa(void)
{
    return isa_names[mlpeek_isa_index];
}

bool mlpeek_isa_select(const char *name)
{
    for (int index = 0; mlpeek_isa_name(index); index++) {
        if (strcmp(name, mlpeek_isa_name(index)) == 0) {
            mlpeek_isa_index = index;
            return true;
        }
    }
    return false;
}
