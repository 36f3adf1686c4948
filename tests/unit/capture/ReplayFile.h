#pragma once

#include <cstdio>
#include <unistd.h>

#include "PvRig.h"

namespace rtloop::test {

struct ReplayFile {
    explicit ReplayFile(const Numbers& image) {
        const int file = mkstemp(path);
        testOk1(::write(file, image.data(), image.size() * sizeof(double)) > 0);
        close(file);
    }
    ~ReplayFile() { std::remove(path); }
    std::string option() const { return "file=" + std::string(path) + " "; }

    char path[32] = "/tmp/replayTest-XXXXXX";
};

} // namespace rtloop::test
