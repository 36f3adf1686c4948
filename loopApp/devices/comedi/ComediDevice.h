#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <comedilib.h>

namespace rtloop::comedi {

// clang-format off
#define RTLOOP_COMEDI_FUNCTIONS(F) \
    F(open) F(close) F(fileno) F(strerror) F(get_driver_name) F(get_board_name) F(get_n_subdevices) \
    F(get_subdevice_type) F(get_subdevice_flags) F(get_n_channels) F(get_maxdata) F(get_n_ranges) F(get_range) \
    F(do_insnlist) F(data_read) F(dio_config) F(dio_get_config) F(dio_bitfield2) F(get_cmd_src_mask) \
    F(command_test) F(command) F(poll) F(cancel) F(set_read_subdevice) F(get_buffer_size) F(set_buffer_size) \
    F(get_default_calibration_path) F(parse_calibration_file) F(cleanup_calibration) F(get_softcal_converter) \
    F(get_hardcal_converter)
// clang-format on

/// comedilib's functions, without their comedi_.
struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name
#define RTLOOP_COMEDI_MEMBER(name) decltype(&comedi_##name) name = nullptr;
    RTLOOP_COMEDI_FUNCTIONS(RTLOOP_COMEDI_MEMBER)
#undef RTLOOP_COMEDI_MEMBER
    decltype(&comedi_errno) lastError = nullptr;
};

/// Valid once loadLibrary() has returned, which throws Error if the host lacks comedilib.
extern Api api;
void loadLibrary();

/// For set-up: returns a result that is not negative, and throws Error with comedilib's text otherwise.
int check(int result, const std::string& doing);

/// An open board. Its functions are for set-up, and throw Error.
class DeviceFile {
public:
    /// Takes a path, or a name under /dev.
    explicit DeviceFile(const std::string& name);

    operator comedi_t*() const noexcept { return handle_.get(); }
    /// The same for every path to the board.
    const std::string& identity() const { return identity_; }
    std::string boardName() const;

    /// The subdevice that the option `option` gave, or else the first of one of these types, in their order.
    unsigned subdevice(const std::vector<int>& types, std::optional<unsigned> given, const std::string& option) const;
    void requireChannels(unsigned subdevice, const std::vector<unsigned>& channels, const char* option) const;
    unsigned flags(unsigned subdevice) const;

    /// A line for loopProbe on each board.
    static std::vector<std::string> describeAll();

private:
    std::string describeSubdevices() const;

    std::unique_ptr<comedi_t, int (*)(comedi_t*)> handle_;
    std::string identity_;
};

} // namespace rtloop::comedi
