// Joins Target.h to libFuzzer. It lies in an archive, so a target may define these two functions itself.
#include <cstdint>
#include <fstream>

#include "Target.h"

/// Puts the examples and the pieces into the corpus, which is the last argument.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
    int number = 0;
    for (const auto* texts : {&fuzz::examples, &fuzz::pieces})
        for (const std::string& text : *texts)
            std::ofstream((*arguments)[*count - 1] + ("/seed" + std::to_string(number++))) << text;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    fuzz::tryInput({data, data + size});
    return 0;
}
