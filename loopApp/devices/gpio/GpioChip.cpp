#include "GpioChip.h"

#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <glob.h>
#include <linux/gpio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

GpioChip describe(const std::string& path) {
    gpiochip_info info{};
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK);
    const int error = file < 0 || ioctl(file, GPIO_GET_CHIPINFO_IOCTL, &info) != 0 ? errno : 0;
    if (file >= 0)
        close(file);
    return {path, info.name, info.label, info.lines, error};
}

std::string problemWith(const GpioChip& chip) {
    if (chip.error == EACCES)
        return chip.path + " cannot be opened: add the IOC's user to its group, which is usually gpio";
    return chip.path + ": " + (chip.error == ENOTTY ? "not a GPIO chip" : std::strerror(chip.error));
}

} // namespace

std::vector<GpioChip> listGpioChips() {
    std::vector<GpioChip> chips;
    glob_t paths{};
    glob("/dev/gpiochip*", 0, nullptr, &paths);
    for (std::size_t index = 0; index < paths.gl_pathc; ++index) {
        const GpioChip chip = describe(paths.gl_pathv[index]);
        // Raspberry Pi OS keeps an old number as a link to the same chip.
        if (chip.error || chip.path == "/dev/" + chip.name)
            chips.push_back(chip);
    }
    globfree(&paths);
    return chips;
}

std::vector<std::string> describeGpioChips() {
    std::vector<std::string> lines;
    for (const GpioChip& chip : listGpioChips())
        lines.push_back(chip.error ? "chip=" + chip.path + ": " + std::strerror(chip.error)
                                   : "chip=" + chip.label + ": " + chip.path + ", " + std::to_string(chip.lineCount) +
                                         " lines");
    return lines;
}

GpioChip findGpioChip(const std::string& wanted) {
    if (wanted.find('/') != std::string::npos || access(("/dev/" + wanted).c_str(), F_OK) == 0) {
        GpioChip chip = describe(wanted.find('/') == std::string::npos ? "/dev/" + wanted : wanted);
        if (chip.error)
            throw Error(problemWith(chip));
        return chip;
    }
    std::vector<GpioChip> matches;
    std::vector<std::string> labels;
    std::string problems;
    for (const GpioChip& chip : listGpioChips()) {
        if (chip.error)
            problems += " " + problemWith(chip) + ".";
        else
            labels.push_back(chip.label);
        if (chip.label == wanted)
            matches.push_back(chip);
    }
    if (matches.size() > 1)
        throw Error(matches[0].path + " and " + matches[1].path + " have this label: give the path");
    if (matches.empty())
        throw Error("no GPIO chip has this label. " + suggestion(wanted, labels) + problems);
    return matches.front();
}

} // namespace rtloop
