#include "NrmShots.h"

#include <charconv>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop::nrm {
namespace {

constexpr std::string_view signature = "rtloop-shots 1 ";
/// Half of this lasts 84 s at the highest rate, and 47 hours at 50 Hz.
constexpr std::uint64_t shotsReserved = std::uint64_t{1} << 24;

/// Writes `text`, and returns whether the disk has it. With no text it flushes a folder.
bool writeThrough(const std::string& path, const std::string& text) {
    const int file =
        open(path.c_str(), O_CLOEXEC | O_NONBLOCK | (text.empty() ? O_RDONLY : O_WRONLY | O_CREAT | O_TRUNC), 0666);
    if (file < 0)
        return false;
    errno = ENOSPC; // what a short write means
    const bool done = (text.empty() || write(file, text.data(), text.size()) == static_cast<ssize_t>(text.size())) &&
                      fsync(file) == 0;
    close(file);
    return done;
}

} // namespace

void ShotCounter::avoid(std::uint64_t highest, std::uint64_t bound) noexcept {
    if (counts_ && highest < first_)
        return;
    first_ = std::max({first_, highest + 1, bound, counts_ ? wanted + 1 : 0});
    wanted = first_;
    counts_ = false;
}

std::uint64_t ShotCounter::at(std::uint64_t cycle) noexcept {
    if (!counts_)
        firstCycle_ = cycle;
    counts_ = true;
    // The small addend keeps rounding from putting a shot one cycle late.
    const std::uint64_t shot = first_ + static_cast<std::uint64_t>((cycle - firstCycle_) * shotsPerCycle_ + 1e-6);
    wanted.store(shot, std::memory_order_relaxed);
    return shot < reserved ? shot : 0;
}

ShotFile::ShotFile(std::string path) : path_(std::move(path)) {
    // Opening a FIFO would otherwise wait for ever.
    const int file = open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 && errno == ENOENT)
        return;
    char buffer[128];
    const ssize_t length = file < 0 ? -1 : read(file, buffer, sizeof buffer);
    const int cause = errno;
    if (file >= 0)
        close(file);
    if (length < 0)
        throw Error("shotFile=" + path_ + " cannot be read: " + std::strerror(cause));
    const std::string_view text = trimmed({buffer, static_cast<std::size_t>(length)});
    const std::string_view digits = text.substr(std::min(text.size(), signature.size()));
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), firstFree_);
    if (text.substr(0, signature.size()) != signature || error != std::errc() || end != digits.end() ||
        firstFree_ >= shotLimit)
        throw Error("shotFile=" + path_ + " holds something else, and is left as it is. Accepted: one line, \"" +
                    std::string(signature) + "N\", where N is above every shot that has been used.");
}

std::uint64_t ShotFile::reserveBeyond(std::uint64_t shot) {
    if (shot + shotsReserved / 2 < firstFree_)
        return firstFree_;
    const std::uint64_t limit = std::min(shot + shotsReserved, shotLimit - 1);
    const std::string draft = path_ + ".new";
    if (!writeThrough(draft, std::string(signature) + std::to_string(limit) + "\n") ||
        std::rename(draft.c_str(), path_.c_str()) != 0 ||
        !writeThrough(path_.substr(0, path_.rfind('/') + 1) + ".", ""))
        throw Error("shotFile=" + path_ + " cannot be written: " + std::strerror(errno));
    return firstFree_ = limit;
}

} // namespace rtloop::nrm
