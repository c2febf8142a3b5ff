/* Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace.
 *
 *     cc -O2 -o words words.c
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 1 << 16 };

static bool is_space(char byte) { return byte == ' ' || (byte >= '\t' && byte <= '\r'); }

int main(void) {
    static char in[BLOCK], out[3 * BLOCK]; /* one byte of input prints at most three */
    bool in_word = false;                  /* a word may span any number of blocks */
    size_t size;

    while ((size = fread(in, 1, sizeof in, stdin)) > 0) {
        char *end = out;
        for (size_t i = 0; i < size; i++) {
            if (!is_space(in[i])) {
                *end++ = in[i];
                in_word = true;
            } else if (in_word) {
                memcpy(end, "\t1\n", 3);
                end += 3;
                in_word = false;
            }
        }
        fwrite(out, 1, (size_t)(end - out), stdout);
    }
    if (in_word)
        fputs("\t1\n", stdout);
    if (ferror(stdin) || fflush(stdout) != 0 || ferror(stdout)) {
        perror("words");
        return 1;
    }
    return 0;
}
