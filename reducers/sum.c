/* Add up the integers of each key. The integer is the last field, and the key is the rest.
 *
 *     cc -O2 -o sum sum.c
 */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct group {
    char *key; /* with its tab, so the size is 0 only before the first line */
    size_t size;
    int64_t total;
};

static _Noreturn void fail(const char *problem, const char *line, const char *end) {
    fprintf(stderr, "sum: %s %.*s\n", problem, (int)(end - line), line);
    exit(1);
}

static char *resize(char *bytes, size_t size) {
    if (!(bytes = realloc(bytes, size))) {
        perror("sum");
        exit(1);
    }
    return bytes;
}

static bool parse_integer(const char *text, const char *end, int64_t *number) {
    int sign = text < end && *text == '-' ? -1 : 1;
    if (text < end && (*text == '-' || *text == '+'))
        text++;
    if (text == end)
        return false;
    for (*number = 0; text < end; text++)
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, sign * (*text - '0'), number))
            return false;
    return true;
}

static void print_group(const struct group *group) {
    if (group->size > 0) {
        fwrite(group->key, 1, group->size, stdout);
        printf("%" PRId64 "\n", group->total);
    }
}

static void add_line(struct group *group, const char *line, const char *end) {
    const char *value = end;
    while (value > line && value[-1] != '\t')
        value--;
    size_t size = (size_t)(value - line);
    int64_t number;
    if (size == 0 || !parse_integer(value, end, &number))
        fail("expected key<TAB>integer, got", line, end);

    if (size != group->size || memcmp(line, group->key, size) != 0) {
        print_group(group);
        *group = (struct group){memcpy(resize(group->key, size), line, size), size, 0};
    }
    if (__builtin_add_overflow(group->total, number, &group->total))
        fail("the total is too large at", line, end);
}

int main(void) {
    struct group group = {0};
    size_t capacity = 1 << 16, held = 0, got; /* `held` bytes of an unfinished line come first */
    char *buffer = resize(NULL, capacity);

    while ((got = fread(buffer + held, 1, capacity - held, stdin)) > 0) {
        char *line = buffer, *limit = buffer + held + got, *end;
        for (; (end = memchr(line, '\n', (size_t)(limit - line))); line = end + 1)
            add_line(&group, line, end);
        held = (size_t)(limit - line);
        memmove(buffer, line, held);
        if (held == capacity)
            buffer = resize(buffer, capacity *= 2);
    }
    if (held > 0)
        add_line(&group, buffer, buffer + held);
    print_group(&group);
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) {
        perror("sum");
        return 1;
    }
    free(buffer);
    free(group.key);
    return 0;
}
