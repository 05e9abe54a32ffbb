/* Locates the fields in the JSON of a CDXJ line, or declines it. formats/cdxj.py defines this. */
#ifndef CDXTALLY_JSON_LINE_H
#define CDXTALLY_JSON_LINE_H

#include "dialect.h"

#define QUOTE_LIMIT 128
#define DEPTH_LIMIT 16

/* The strings are found first, by their quotes. What lies between them is then checked byte by
 * byte, and the control character that ends the line ends every check. */
typedef struct {
    const char **quote, **last; /* quote[1] is the position after the next quote */
    uint64_t escaped;           /* a bit for each string to come */
} Strings;

HOT int hex4(const char *at) {
    int value = 0;
    for (int i = 0; i < 4; i++) {
        if (!is_digit(at[i]) && (unsigned char)((at[i] | 32) - 'a') > 5) return -1;
        value = value << 4 | (is_digit(at[i]) ? at[i] - '0' : (at[i] | 32) - 'a' + 10);
    }
    return value;
}

HOT bool is_escape(const char *at) {
    return at[1] == '/' || (at[1] == 'u' ? hex4(at + 2) >= 0 : memchr("\"\\bfnrt", at[1], 7) != NULL);
}

/* Declines control characters and lone surrogates. */
RARE bool unescape(Arena *arena, Span *text) {
    char *start = arena_room(arena, text->size), *out = start;
    for (Span rest = *text; start;) {
        size_t plain = find_padded(rest, '\\');
        out = put_padded(out, (Span){rest.at, plain});
        if (plain == rest.size) break;
        const char *at = rest.at + plain;
        int code = at[1] == 'u' ? hex4(at + 2) : at[1] >= 'a' ? 0 : at[1];
        at += at[1] == 'u' ? 6 : 2;
        if (code >> 10 == 0x36 && at[0] == '\\' && at[1] == 'u' && hex4(at + 2) >> 10 == 0x37)
            code = 0x10000 + ((code & 1023) << 10 | (hex4(at + 2) & 1023)), at += 6;
        if (code < ' ' || code >> 11 == 0x1B) return false;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        *out++ = (char)(more ? 0xFF80 >> more | code >> 6 * more : code);
        while (more--) *out++ = (char)(0x80 | (code >> 6 * more & 63));
        rest = span(at, rest.at + rest.size);
    }
    if (start) *text = span(start, arena->at = out);
    return start;
}

HOT const char *blanks(const char *at) {
    while (*at == ' ') at++;
    return at;
}

HOT const char *digits(const char *at) {
    while (is_digit(*at)) at++;
    return at;
}

/* Each of these returns where its value ends, or NULL. */
HOT const char *skip_string(const char *at, Strings *strings) {
    if (strings->last - strings->quote < 2 || strings->quote[1] != at + 1) return NULL;
    strings->escaped >>= 1;
    return *(strings->quote += 2);
}

HOT const char *skip_number(const char *at) {
    at += *at == '-';
    if (!is_digit(*at)) return NULL;
    at = *at == '0' ? at + 1 : digits(at);
    return *at == '.' && is_digit(at[1]) ? digits(at + 1) : at;
}

RARE const char *skip_value(const char *at, Strings *strings, int depth) {
    if (*at == '"') return skip_string(at, strings);
    if (!memcmp(at, "null", 4) || !memcmp(at, "true", 4)) return at + 4;
    if (!memcmp(at, "false", 5)) return at + 5;
    if (*at != '[' && *at != '{') return skip_number(at);
    char close = *at == '[' ? ']' : '}';
    if (depth == DEPTH_LIMIT) return NULL;
    if (*blanks(at + 1) == close) return blanks(at + 1) + 1;
    do {
        at = blanks(at + 1);
        if (close == '}') {
            if (!(at = skip_string(at, strings)) || *at != ':') return NULL;
            at = blanks(at + 1);
        }
        if (!(at = skip_value(at, strings, depth + 1))) return NULL;
    } while (*(at = blanks(at)) == ',');
    return *at == close ? at + 1 : NULL;
}

HOT int field_named(const Dialect *dialect, Span name) {
    uint32_t members = name.size < NAME_LIMIT ? dialect->members_by_size[name.size] : 0;
    for (; members; members &= members - 1) {
        const Member *member = &dialect->members[__builtin_ctz(members)];
        if (word_of(name, name.at + SLACK) == member->start &&
            (name.size <= 8 || same(name.at, member->name, name.size)))
            return member->field;
    }
    return UNKNOWN;
}

/* OpenWayback's `warcfile:NAME#OFFSET`. */
HOT void take_reference(Span reference, Span *field) {
    const char *end = reference.at + reference.size, *offset = end;
    if (!STARTS(reference, "warcfile:")) return;
    while (is_digit(offset[-1])) offset--;
    if (offset == end || offset[-1] != '#') return;
    field[FILENAME] = span(reference.at + 9, offset - 1);
    field[OFFSET] = span(offset, end);
}

RARE bool join_others(Arena *arena, const Span *others, int count, size_t size, Span *joined) {
    char *start = arena_room(arena, size + 2 * (size_t)count), *out = start;
    if (!start) return false;
    for (int i = 0; i < count; i++) out = put_padded(put(out, (Span){", ", 2}), others[i]);
    *joined = span(start, arena->at = out);
    return true;
}

/* A JSON object that ends the line. Returns the line's end. */
HOT const char *json_fields(const Dialect *dialect, Arena *arena, const char *at, const char *end, Span *field) {
    const char *after[QUOTE_LIMIT + CUT_SLACK], *stop = at, *open = at;
    Strings strings = {after, after, 0};
    while ((stop = find_cuts(stop, end, '"', '\\', &strings.last, after + QUOTE_LIMIT)) && *stop == '\\') {
        if (!is_escape(stop) || strings.last - after >= QUOTE_LIMIT) return NULL;
        strings.escaped |= (uint64_t)1 << (strings.last - after) / 2;
        stop += 2;
    }
    if (!stop || !dialect->member_count || strings.last - after >= QUOTE_LIMIT) return NULL;
    for (int i = 0; i <= REFERENCE; i++) field[i] = DASH;
    Span others[QUOTE_LIMIT / 2];
    int other_count = 0;
    unsigned seen = 0;
    do {
        const char *start = at + 1 + (at[1] == ' ');
        if (strings.escaped & 1 || !(at = skip_string(start, &strings)) || *at != ':') return NULL;
        int named = field_named(dialect, span(start + 1, at - 1));
        const char *from = at + 1 + (at[1] == ' ');
        Span value;
        if (__builtin_expect(*from == '"', 1)) {
            bool escaped = strings.escaped & 1;
            if (!(at = skip_string(from, &strings))) return NULL;
            value = span(from + 1, at - 1);
            if (escaped && named != UNKNOWN) {
                Span plain = value;
                if (!unescape(arena, &plain)) return NULL;
                value = plain;
            }
        } else if (named == UNKNOWN) {
            Strings inner = strings; /* so that `strings` can stay in registers */
            if (!(at = skip_value(from, &inner, 0))) return NULL;
            strings = inner;
        } else if (!memcmp(from, "null", 4)) {
            at = from + 4, value = DASH;
        } else {
            if (!(at = skip_number(from))) return NULL;
            value = span(from, at);
        }
        if (named == UNKNOWN) {
            others[other_count++] = span(start, at);
            continue;
        }
        if (seen >> named & 1) return NULL;
        seen |= 1u << named;
        field[named] = value;
    } while (*at == ',');
    if (*(at = blanks(at)) != '}' || blanks(at + 1) != stop) return NULL;
    if (seen >> REFERENCE & 1 && is_dash(field[FILENAME])) take_reference(field[REFERENCE], field);
    field[OTHERS] = (Span){BLANK, 0};
    if (dialect->keeps_others && !join_others(arena, others, other_count, (size_t)(at - open), &field[OTHERS])) return NULL;
    return stop;
}

#endif
