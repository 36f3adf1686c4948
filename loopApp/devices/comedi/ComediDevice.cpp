#include "ComediDevice.h"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <unistd.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

#include "VendorLibrary.h"

namespace rtloop::comedi {
namespace {

// The kernel's COMEDI_NUM_BOARD_MINORS
constexpr int mostBoards = 48;

const char* typeName(int type) {
    switch (type) {
    case COMEDI_SUBD_AI:
        return "ai";
    case COMEDI_SUBD_AO:
        return "ao";
    case COMEDI_SUBD_DI:
        return "di";
    case COMEDI_SUBD_DO:
        return "do";
    case COMEDI_SUBD_DIO:
        return "dio";
    default:
        return nullptr;
    }
}

std::string adviceOn(int error) {
    if (error == EACCES || error == EPERM)
        return ". The IOC's user needs to read and write it; on Debian the group iocard may";
    return error == ENOENT ? ". loopProbe lists the devices" : "";
}

} // namespace

Api api;

void loadLibrary() {
    // An initialiser that throws is tried again at the next call.
    [[maybe_unused]] static const bool loaded = [] {
        const VendorLibrary library("libcomedi.so.0", "Install comedilib: on Debian, the package libcomedi0.");
#define RTLOOP_COMEDI_BIND(name) library.bind(api.name, "comedi_" #name);
        RTLOOP_COMEDI_FUNCTIONS(RTLOOP_COMEDI_BIND)
#undef RTLOOP_COMEDI_BIND
        library.bind(api.lastError, "comedi_errno");
        return true;
    }();
}

int check(int result, const std::string& doing) {
    if (result < 0)
        throw Error(doing + ": " + api.strerror(api.lastError()));
    return result;
}

DeviceFile::DeviceFile(const std::string& name) : handle_(nullptr, api.close) {
    const std::string path = name.find('/') == std::string::npos ? "/dev/" + name : name;
    handle_.reset(api.open(path.c_str()));
    if (!handle_) {
        const int error = api.lastError();
        throw Error("device=" + path + ": " + (error == ENOTTY ? "it is not a comedi device" : api.strerror(error)) +
                    adviceOn(error));
    }
    if (api.get_n_subdevices(*this) <= 0)
        throw Error("device=" + path + ": no driver is attached to it");
    fcntl(api.fileno(*this), F_SETFD, FD_CLOEXEC);

    char resolved[PATH_MAX];
    identity_ = realpath(path.c_str(), resolved) ? resolved : path;
    // /dev/comedi0_subd1 is /dev/comedi0 with another default subdevice.
    if (const std::size_t suffix = identity_.find("_subd", identity_.rfind('/')); suffix != std::string::npos)
        identity_.erase(suffix);
}

std::string DeviceFile::boardName() const {
    return api.get_board_name(*this);
}

unsigned DeviceFile::subdevice(const std::vector<int>& types, std::optional<unsigned> given,
                               const std::string& option) const {
    const unsigned count = api.get_n_subdevices(*this);
    for (const int type : types)
        for (unsigned index = 0; index < count; ++index)
            if (api.get_subdevice_type(*this, index) == type && given.value_or(index) == index)
                return index;
    throw Error((given ? option + "=" + std::to_string(*given) + ": that is no " : "the board has no ") +
                typeName(types.front()) + " subdevice. The " + boardName() + " has " + describeSubdevices() + ".");
}

void DeviceFile::requireChannels(unsigned subdevice, const std::vector<unsigned>& channels, const char* option) const {
    const unsigned count = check(api.get_n_channels(*this, subdevice), option);
    for (const unsigned channel : channels)
        if (channel >= count)
            throw Error(std::string(option) + ": subdevice " + std::to_string(subdevice) + " of the " + boardName() +
                        " has no channel " + std::to_string(channel) + ". Accepted: 0 to " + std::to_string(count - 1) +
                        ".");
}

unsigned DeviceFile::flags(unsigned subdevice) const {
    return check(api.get_subdevice_flags(*this, subdevice), "asking about a subdevice");
}

std::string DeviceFile::describeSubdevices() const {
    std::vector<std::string> parts;
    for (int index = 0; index < api.get_n_subdevices(*this); ++index)
        if (const char* name = typeName(api.get_subdevice_type(*this, index)))
            parts.push_back(std::to_string(api.get_n_channels(*this, index)) + " " + name + " on subdevice " +
                            std::to_string(index));
    return parts.empty() ? "no inputs or outputs" : joined(parts);
}

std::vector<std::string> DeviceFile::describeAll() {
    loadLibrary();
    std::vector<std::string> lines;
    for (int minor = 0; minor < mostBoards; ++minor) {
        const std::string path = "/dev/comedi" + std::to_string(minor);
        if (access(path.c_str(), F_OK) != 0)
            continue;
        try {
            const DeviceFile device(path);
            lines.push_back("device=" + path + ": " + device.boardName() + " (" + api.get_driver_name(device) + "), " +
                            device.describeSubdevices());
        } catch (const Error& error) {
            lines.emplace_back(error.what());
        }
    }
    return lines;
}

} // namespace rtloop::comedi
