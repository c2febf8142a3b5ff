/* Print `LongValueSum:word<TAB>1` for each word, for `-reducer aggregate`. */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#define PREFIX "LongValueSum:"
enum { BLOCK = 1 << 15 };

int main(void) {
    static char in[BLOCK], out[sizeof PREFIX * BLOCK];
    bool in_word = false;
    size_t size;

    while ((size = fread(in, 1, sizeof in, stdin)) > 0) {
        char *end = out;
        for (size_t i = 0; i < size; i++) {
            bool is_space = in[i] == ' ' || (in[i] >= '\t' && in[i] <= '\r');
            if (!is_space) {
                if (!in_word)
                    end = (char *)memcpy(end, PREFIX, strlen(PREFIX)) + strlen(PREFIX);
                *end++ = in[i];
            } else if (in_word) {
                end = (char *)memcpy(end, "\t1\n", 3) + 3;
            }
            in_word = !is_space;
        }
        fwrite(out, 1, (size_t)(end - out), stdout);
    }
    if (in_word)
        fputs("\t1\n", stdout);
    return ferror(stdin) || fflush(stdout) != 0 || ferror(stdout);
}
