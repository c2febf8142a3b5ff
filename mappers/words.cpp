// Print `word<TAB>1` for each word. A word is a run of bytes other than ASCII whitespace.
//
//     c++ -O2 -o words words.cpp
#include <iostream>
#include <string>

int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);  // or every read flushes the output

    for (std::string word; std::cin >> word;)
        std::cout << word << "\t1\n";
    if (std::cin.bad() || !std::cout.flush()) {
        std::cerr << "words: cannot read the input or write the output\n";
        return 1;
    }
}
