/*
 * The only code that differs between instruction sets. Everything else is written once, over
 * these primitives and the compiler's vector extensions.
 */
#ifndef MLPEEK_SIMD_H
#define MLPEEK_SIMD_H

#include "isa.h"

#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX2__)
#define LANES 8
#else
#define LANES 4
#endif

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define DOUBLE_LANES (LANES / 2)
#define INLINE static inline __attribute__((always_inline))
#define UNROLLED_FOR(...) _Pragma("GCC unroll 16") for (__VA_ARGS__)
#define VECTOR(bytes) __attribute__((vector_size(bytes)))

/* As wide as the machine's registers. */
typedef float floats VECTOR(LANES * 4);
typedef int32_t ints VECTOR(LANES * 4);
typedef uint32_t uints VECTOR(LANES * 4);
typedef double doubles VECTOR(LANES * 4);
typedef int64_t longs VECTOR(LANES * 4);

/* Quants are unpacked 16 at a time on every machine. */
typedef uint8_t u8x16 VECTOR(16);
typedef int8_t i8x16 VECTOR(16);
typedef uint16_t u16x8 VECTOR(16);
typedef uint32_t u32x4 VECTOR(16);
typedef uint64_t u64x2 VECTOR(16);

#define DEFINE_LOAD(name, type)               \
    INLINE type name(const void *source)      \
    {                                         \
        type value;                           \
        memcpy(&value, source, sizeof value); \
        return value;                         \
    }

DEFINE_LOAD(load_u16, uint16_t)
DEFINE_LOAD(load_u32, uint32_t)
DEFINE_LOAD(load_u64, uint64_t)
DEFINE_LOAD(load_f32, float)
DEFINE_LOAD(load_bytes, u8x16)
DEFINE_LOAD(load_floats, floats)
DEFINE_LOAD(load_doubles, doubles)

INLINE void store_floats(float *target, floats values)
{
    memcpy(target, &values, sizeof values);
}

INLINE floats splat(float value)
{
    return value - (floats){0}; /* Adding zero would lose the sign of -0. */
}

INLINE floats blend(ints mask, floats if_set, floats if_clear)
{
    return (floats)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

INLINE doubles blend_doubles(longs mask, doubles if_set, doubles if_clear)
{
    return (doubles)((mask & (longs)if_set) | (~mask & (longs)if_clear));
}

INLINE doubles magnitudes(doubles values)
{
    return (doubles)((longs)values & INT64_MAX);
}

INLINE longs are_numbers(doubles values)
{
    return values <= __builtin_inf();
}

INLINE double add_double_lanes(doubles vector)
{
    double total = 0;
    UNROLLED_FOR (int lane = 0; lane < DOUBLE_LANES; lane++)
        total += vector[lane];
    return total;
}

INLINE ints lane_numbers(void)
{
    static const int32_t numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return (ints)load_floats(numbers);
}

/* Sign-extends bytes `first` to `first + LANES`. */
INLINE ints widen_bytes(u8x16 bytes, int first)
{
#if LANES == 16
    (void)first;
    return (ints)_mm512_cvtepi8_epi32((__m128i)bytes);
#elif LANES == 8
    __m128i all = (__m128i)bytes;
    return (ints)_mm256_cvtepi8_epi32(first ? _mm_unpackhi_epi64(all, all) : all);
#else
    u16x8 pairs = (u16x8)(first < 8 ? __builtin_shufflevector(bytes, bytes, 0, 0, 1, 1, 2, 2, 3, 3,
                                                              4, 4, 5, 5, 6, 6, 7, 7)
                                    : __builtin_shufflevector(bytes, bytes, 8, 8, 9, 9, 10, 10, 11,
                                                              11, 12, 12, 13, 13, 14, 14, 15, 15));
    return (ints)(first % 8 ? __builtin_shufflevector(pairs, pairs, 4, 4, 5, 5, 6, 6, 7, 7)
                            : __builtin_shufflevector(pairs, pairs, 0, 0, 1, 1, 2, 2, 3, 3)) >>
           24;
#endif
}

/* Zero-extends LANES 16-bit numbers. */
INLINE uints load_words(const void *source)
{
#if LANES == 16
    return (uints)_mm512_cvtepu16_epi32(_mm256_loadu_si256(source));
#elif LANES == 8
    return (uints)_mm256_cvtepu16_epi32(_mm_loadu_si128(source));
#else
    u16x8 words = (u16x8)(u64x2){load_u64(source), 0};
    return (uints)__builtin_shufflevector(words, (u16x8){0}, 0, 8, 1, 9, 2, 10, 3, 11);
#endif
}

/* Converts half-precision bit patterns with no help from the machine. */
INLINE floats convert_halves(uints halves)
{
    ints magnitude = (ints)(halves & 0x7fff);
    ints rebiased = (magnitude << 13) + (112 << 23);
    floats normal = (floats)(rebiased | ((magnitude >= 0x7c00) & 0x7f800000));
    floats subnormal = __builtin_convertvector(magnitude, floats) * 0x1p-24F;
    return (floats)((uints)blend(magnitude < 0x400, subnormal, normal) | (halves >> 15 << 31));
}

INLINE floats load_halves(const void *source)
{
#if LANES == 16
    return _mm512_cvtph_ps(_mm256_loadu_si256(source));
#elif LANES == 8
    return _mm256_cvtph_ps(_mm_loadu_si128(source));
#else
    return convert_halves(load_words(source));
#endif
}

/* The half-precision number with these bits, in every lane. */
INLINE floats splat_half(uint16_t bits)
{
#if LANES == 16
    return _mm512_cvtph_ps(_mm256_set1_epi16((short)bits));
#elif LANES == 8
    return _mm256_cvtph_ps(_mm_set1_epi16((short)bits));
#else
    return convert_halves(bits + (uints){0});
#endif
}

/* table[index] for each of 16 indexes below 16. */
INLINE u8x16 lookup(u8x16 table, u8x16 indexes)
{
#if LANES > 4
    return (u8x16)_mm_shuffle_epi8((__m128i)table, (__m128i)indexes);
#else
    u8x16 found = {0};
    UNROLLED_FOR (int i = 0; i < 16; i++)
        found[i] = table[indexes[i] & 15];
    return found;
#endif
}

/* Byte i is all ones where bit i is set. */
INLINE u8x16 spread_bits(uint16_t bits)
{
#if LANES == 16
    return (u8x16)_mm_movm_epi8(bits);
#else
    const u8x16 own_bit = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    u8x16 both = (u8x16)(bits + (u16x8){0});
    u8x16 copies =
        __builtin_shufflevector(both, both, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);
    return (u8x16)((copies & own_bit) == own_bit);
#endif
}

/* Negates byte i where bit i is set. */
INLINE u8x16 negate_where(uint16_t bits, u8x16 bytes)
{
#if LANES == 16
    return (u8x16)_mm_mask_sub_epi8((__m128i)bytes, bits, _mm_setzero_si128(), (__m128i)bytes);
#else
    u8x16 mask = spread_bits(bits);
    return (bytes ^ mask) - mask;
#endif
}

/* Converts LANES / 2 floats. */
INLINE doubles load_as_doubles(const float *source)
{
#if LANES == 16
    return _mm512_cvtps_pd(_mm256_loadu_ps(source));
#elif LANES == 8
    return _mm256_cvtps_pd(_mm_loadu_ps(source));
#else
    return (doubles){source[0], source[1]};
#endif
}

/* Adds 1 to `counts` in each lane whose value is zero. */
INLINE ints count_zeros(ints counts, floats values)
{
#if LANES == 16
    __mmask16 zeros = _mm512_cmpeq_ps_mask(values, _mm512_setzero_ps());
    return (ints)_mm512_mask_add_epi32((__m512i)counts, zeros, (__m512i)counts,
                                       _mm512_set1_epi32(1));
#else
    return counts - (values == 0);
#endif
}

#if LANES == 16
#define lesser _mm512_min_ps
#define greater _mm512_max_ps
#define lesser_doubles _mm512_min_pd
#define greater_doubles _mm512_max_pd
#elif LANES == 8
#define lesser _mm256_min_ps
#define greater _mm256_max_ps
#define lesser_doubles _mm256_min_pd
#define greater_doubles _mm256_max_pd
#elif defined(__x86_64__)
#define lesser _mm_min_ps
#define greater _mm_max_ps
#define lesser_doubles _mm_min_pd
#define greater_doubles _mm_max_pd
#else
#define lesser(a, b) blend((a) < (b), (a), (b))
#define greater(a, b) blend((a) > (b), (a), (b))
#define lesser_doubles(a, b) blend_doubles((a) < (b), (a), (b))
#define greater_doubles(a, b) blend_doubles((a) > (b), (a), (b))
#endif

#endif
