// Add up the integers of each key. The integer is the last field, and the key is the rest.
//
//     c++ -std=c++17 -O2 -o sum sum.cpp
#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>

[[noreturn]] static void fail(std::string_view problem, std::string_view line = "") {
    std::cerr << "sum: " << problem << line << '\n';
    std::exit(1);
}

static std::optional<std::int64_t> parse_integer(std::string_view text) {
    if (text.size() > 1 && text[0] == '+' && text[1] != '-')
        text.remove_prefix(1);  // from_chars knows only the minus sign
    std::int64_t number;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
        return std::nullopt;
    return number;
}

int main() {
    std::ios::sync_with_stdio(false);
    std::cin.tie(nullptr);  // or every read flushes the output

    std::string current;  // a key with its tab, so empty only before the first line
    std::int64_t total = 0;
    auto print_group = [&] {
        if (!current.empty())
            std::cout << current << total << '\n';
    };

    for (std::string line; std::getline(std::cin, line);) {
        auto key = std::string_view(line).substr(0, line.rfind('\t') + 1);
        auto number = parse_integer(std::string_view(line).substr(key.size()));
        if (key.empty() || !number)
            fail("expected key<TAB>integer, got ", line);
        if (key != current) {
            print_group();
            current = key;
            total = 0;
        }
        if (__builtin_add_overflow(total, *number, &total))
            fail("the total is too large at ", line);
    }
    print_group();
    if (std::cin.bad() || !std::cout.flush())
        fail("cannot read the input or write the output");
}
