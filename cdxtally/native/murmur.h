/* The hash of texts that sketches and ledgers store. */
#ifndef CDXTALLY_MURMUR_H
#define CDXTALLY_MURMUR_H

#include "column.h"

HOT uint64_t rotated(uint64_t word, int bits) { return word << bits | word >> (64 - bits); }

HOT uint64_t mixed(uint64_t word) {
    word = (word ^ word >> 33) * 0xFF51AFD7ED558CCDu;
    word = (word ^ word >> 33) * 0xC4CEB9FE1A85EC53u;
    return word ^ word >> 33;
}

/* The first half of MurmurHash3's 128-bit hash for 64-bit machines. */
HOT uint64_t murmur(Span text, uint64_t seed) {
    const uint64_t first = 0x87C37B91114253D5u, second = 0x4CF5AD432745937Fu;
    uint64_t a = seed, b = seed, words[2];
    Span rest = text;
    for (; rest.size >= 16; rest = after(rest, 16)) {
        put_words(words, 2, (Span){rest.at, 16}, rest.at + SLACK);
        a = (rotated(a ^ rotated(words[0] * first, 31) * second, 27) + b) * 5 + 0x52DCE729;
        b = (rotated(b ^ rotated(words[1] * second, 33) * first, 31) + a) * 5 + 0x38495AB5;
    }
    put_words(words, 2, rest, rest.at + SLACK);
    a ^= rotated(words[0] * first, 31) * second ^ text.size;
    b ^= rotated(words[1] * second, 33) * first ^ text.size;
    a += b;
    return mixed(a) + mixed(a + b);
}

#endif
