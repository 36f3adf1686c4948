#include "Descriptor.h"

#include <cerrno>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <rtloop/options/Error.h>

namespace rtloop {

Descriptor::Descriptor(int opened, const char* what) : number_(opened) {
    if (const int error = errno; opened < 0)
        throw Error(std::string(what) + ": " + std::strerror(error));
}

Descriptor::~Descriptor() {
    if (number_ >= 0)
        close(number_);
}

std::vector<std::string> entriesOf(int from, const std::string& folder) {
    std::vector<std::string> names;
    const int opened = openat(from, folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR* const listing = opened < 0 ? nullptr : fdopendir(opened);
    if (!listing)
        return names;
    while (const dirent* entry = readdir(listing))
        if (entry->d_name[0] != '.')
            names.emplace_back(entry->d_name);
    closedir(listing);
    return names;
}

std::string contentsOf(int from, const std::string& file) {
    std::string text;
    const int opened = openat(from, file.c_str(), O_RDONLY | O_CLOEXEC);
    if (opened < 0)
        return text;
    char piece[4096];
    for (ssize_t bytes = 0; (bytes = read(opened, piece, sizeof piece)) > 0;)
        text.append(piece, bytes);
    close(opened);
    return text;
}

} // namespace rtloop
