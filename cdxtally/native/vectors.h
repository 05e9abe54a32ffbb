/* Sixteen bytes at a time, in the compiler's own vector type. Only `bits_of` knows the processor. */
#ifndef CDXTALLY_VECTORS_H
#define CDXTALLY_VECTORS_H

#include "native.h"
#if defined(__aarch64__) && defined(__ARM_NEON) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HAS_NEON
#include <arm_neon.h>
#endif

typedef uint8_t Vector __attribute__((vector_size(16)));
typedef int8_t Matches __attribute__((vector_size(16))); /* what comparing vectors gives */

HOT Vector load16(const char *at) {
    Vector text;
    memcpy(&text, at, 16);
    return text;
}

#if defined(HAS_NEON)
/* NEON cannot gather one bit from each byte. Give each byte its bit's value, and add neighbours. */
HOT uint8x16_t weighted(Matches found) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    return vandq_u8((uint8x16_t)found, weights);
}
#endif

/* A bit for each byte that matched. */
HOT uint64_t bits_of(Matches found) {
#if defined(__SSE2__)
    return (uint32_t)_mm_movemask_epi8((__m128i)found);
#elif defined(HAS_NEON)
    uint8x16_t sums = weighted(found);
    for (int i = 0; i < 3; i++) sums = vpaddq_u8(sums, sums);
    return vgetq_lane_u16(vreinterpretq_u16_u8(sums), 0);
#else
    uint64_t bits = 0;
    for (int i = 0; i < 16; i++) bits |= (uint64_t)(found[i] & 1) << i;
    return bits;
#endif
}

HOT uint64_t bits_of_four(Matches a, Matches b, Matches c, Matches d) {
#if defined(HAS_NEON)
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(weighted(a), weighted(b)), vpaddq_u8(weighted(c), weighted(d)));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
#else
    return bits_of(a) | bits_of(b) << 16 | bits_of(c) << 32 | bits_of(d) << 48;
#endif
}

HOT Matches within(Vector text, uint8_t first, uint8_t last) {
    return (Vector)(text - first) <= (uint8_t)(last - first);
}

/* The bits that stand for the first `size` bytes of a vector. */
HOT uint64_t first_bits(size_t size) { return size < 16 ? (1u << size) - 1 : 0xFFFF; }

#endif
