/* A hash table from bytes to a zeroed value of fixed size. It needs no GIL. */
#ifndef CDXTALLY_TABLE_H
#define CDXTALLY_TABLE_H

#include "native.h"

typedef struct {
    uint32_t hash, entry;
} Slot;

/* Entries lie end to end in `words`: the key's size, the value, the key. An entry is known by
 * its position, which is never 0 and stays valid when the table grows. */
typedef struct {
    Slot *slots;
    uint64_t *words;
    size_t slot_count, entry_count, used, room, value_words;
} Table;

static inline uint64_t *table_value(const Table *table, uint32_t entry) {
    return table->words + entry;
}

static inline Span table_key(const Table *table, uint32_t entry) {
    return (Span){(const char *)(table->words + entry + table->value_words), table->words[entry - 1]};
}

/* Entries in the order they were added: start from 0, and stop at 0. */
static inline uint32_t table_next(const Table *table, uint32_t entry) {
    size_t next = entry ? entry + table->value_words + (table->words[entry - 1] + 7) / 8 : 0;
    return next < table->used ? (uint32_t)next + 1 : 0;
}

static inline size_t table_memory(const Table *table) {
    return table->used * sizeof(uint64_t) + table->slot_count * sizeof(Slot);
}

static inline void table_clear(Table *table) {
    free(table->slots);
    free(table->words);
    *table = (Table){.value_words = table->value_words};
}

/* Like `table_clear`, but a small table keeps its memory for the next entries. */
static inline void table_empty(Table *table) {
    if (table_memory(table) > 1 << 20) table_clear(table);
    if (table->slots) memset(table->slots, 0, table->slot_count * sizeof(Slot));
    table->entry_count = table->used = 0;
}

HOT uint32_t hash_of(Span key) {
    const uint64_t odd = 0x9E3779B97F4A7C15u;
    uint64_t hash = key.size, last = 0;
    for (size_t i = 0; i + 8 < key.size; i += 8) /* no product waits for the one before */
        hash = (hash << 23 | hash >> 41) + load8(key.at + i) * odd;
    if (key.size >= 8) last = load8(key.at + key.size - 8);
    else
        for (size_t i = 0; i < key.size; i++) last = last << 8 | (unsigned char)key.at[i];
    hash = (hash ^ last) * odd;
    return (uint32_t)((hash ^ hash >> 32) * odd >> 32);
}

HOT uint32_t table_find_hashed(const Table *table, Span key, uint32_t hash) {
    if (!table->slot_count) return 0;
    for (size_t at = hash;; at++) {
        Slot slot = table->slots[at & (table->slot_count - 1)];
        if (!slot.entry || (slot.hash == hash && equal(key, table_key(table, slot.entry))))
            return slot.entry;
    }
}

HOT uint32_t table_find(const Table *table, Span key) {
    return table_find_hashed(table, key, hash_of(key));
}

static inline void table_place(Slot *slots, size_t count, Slot slot) {
    size_t at = slot.hash;
    while (slots[at & (count - 1)].entry) at++;
    slots[at & (count - 1)] = slot;
}

/* Adds a key that is not there yet. 0 if memory or positions ran out. */
static inline uint32_t table_add(Table *table, Span key) {
    size_t words = 1 + table->value_words + (key.size + 7) / 8;
    if (table->used + words >= UINT32_MAX) return 0;
    if (table->used + words > table->room) {
        size_t room = 2 * (table->used + words) + 256;
        uint64_t *grown = realloc(table->words, room * sizeof(uint64_t));
        if (!grown) return 0;
        table->words = grown;
        table->room = room;
    }
    if (4 * (table->entry_count + 1) > table->slot_count) { /* sparse, so that probes are short */
        size_t count = table->slot_count ? 2 * table->slot_count : 2048;
        Slot *slots = calloc(count, sizeof(Slot));
        if (!slots) return 0;
        for (size_t i = 0; i < table->slot_count; i++)
            if (table->slots[i].entry) table_place(slots, count, table->slots[i]);
        free(table->slots);
        table->slots = slots;
        table->slot_count = count;
    }
    uint32_t entry = (uint32_t)table->used + 1;
    table->words[entry - 1] = key.size;
    memset(table->words + entry, 0, table->value_words * sizeof(uint64_t));
    memcpy(table->words + entry + table->value_words, key.at, key.size);
    table->used += words;
    table->entry_count++;
    table_place(table->slots, table->slot_count, (Slot){hash_of(key), entry});
    return entry;
}

HOT uint32_t table_get(Table *table, Span key) {
    uint32_t entry = table_find(table, key);
    return entry ? entry : table_add(table, key);
}

#endif
