#include "DaqmxApi.h"

#include <rtloop/options/Error.h>

#include "VendorLibrary.h"

namespace rtloop::daqmx {
namespace {

thread_local const WarningListener::Hear* listener = nullptr;

/// Puts a text of NI's on one line, in place.
std::string_view oneLine(char* text) noexcept {
    std::size_t length = 0;
    bool afterSpace = true;
    for (const char* next = text; *next; ++next) {
        const bool isSpace = static_cast<unsigned char>(*next) <= ' ';
        if (!isSpace || !afterSpace)
            text[length++] = isSpace ? ' ' : *next;
        afterSpace = isSpace;
    }
    return {text, length};
}

} // namespace

Api api;

void loadLibrary() {
    // An initialiser that throws is tried again at the next call.
    [[maybe_unused]] static const bool loaded = [] {
        const VendorLibrary library("libnidaqmx.so.1", "Install NI-DAQmx: the package ni-daqmx of NI's Linux "
                                                       "Device Drivers.");
#define RTLOOP_DAQMX_BIND(name, ...) library.bind(api.name, "DAQmx" #name);
        RTLOOP_DAQMX_FUNCTIONS(RTLOOP_DAQMX_BIND)
#undef RTLOOP_DAQMX_BIND
        return true;
    }();
}

ErrorText::ErrorText() noexcept {
    api.GetExtendedErrorInfo(text_, sizeof text_ - 1);
    length_ = oneLine(text_).size();
}

void check(int32 status, const std::string& doing) {
    if (status < 0)
        throw Error(doing + ": DAQmx error " + std::to_string(status) + ": " + std::string(ErrorText().view()));
    if (status > 0 && listener) {
        // The extended text is that of the last error, which a warning is not.
        char text[1024] = {};
        api.GetErrorString(status, text, sizeof text - 1);
        (*listener)("DAQmx warning " + std::to_string(status) + ": " + std::string(oneLine(text)));
    }
}

WarningListener::WarningListener(Hear hear) : hear_(std::move(hear)), outer_(std::exchange(listener, &hear_)) {}

WarningListener::~WarningListener() {
    listener = outer_;
}

void Task::create() {
    clear();
    check(api.CreateTask("", &handle_), "creating a task");
}

void Task::clear() noexcept {
    if (handle_)
        api.ClearTask(std::exchange(handle_, nullptr));
}

void Task::verify(const std::string& what) const {
    check(api.TaskControl(handle_, Val_Task_Verify), "checking " + what);
}

} // namespace rtloop::daqmx
