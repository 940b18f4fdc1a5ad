/*
 * Each *.simd.c file is compiled once per instruction set, with ISA defined as the set's name.
 * Callers keep the variants of a function in an array, indexed by mlpeek_isa_index.
 */
#ifndef MLPEEK_ISA_H
#define MLPEEK_ISA_H

#ifdef __x86_64__
#define ISA_VARIANTS(name) name##_baseline, name##_avx2, name##_avx512
#define FOR_EACH_ISA(name) name, name, name
#define ISA_COUNT 3
#else
#define ISA_VARIANTS(name) name##_baseline
#define FOR_EACH_ISA(name) name
#define ISA_COUNT 1
#endif

#define JOIN_NAMES(name, isa) name##_##isa
#define EXPAND_AND_JOIN(name, isa) JOIN_NAMES(name, isa)
#define VARIANT(name) EXPAND_AND_JOIN(name, ISA)

extern int mlpeek_isa_index;

#endif
