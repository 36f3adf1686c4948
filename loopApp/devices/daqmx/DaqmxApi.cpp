#include "DaqmxApi.h"

#include <rtloop/options/Error.h>

#include "VendorLibrary.h"

namespace rtloop::daqmx {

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
    bool afterSpace = true;
    for (const char* next = text_; *next; ++next) {
        const bool isSpace = static_cast<unsigned char>(*next) <= ' ';
        if (!isSpace || !afterSpace)
            text_[length_++] = isSpace ? ' ' : *next;
        afterSpace = isSpace;
    }
}

int32 check(int32 status, const std::string& doing) {
    if (status < 0)
        throw Error(doing + ": DAQmx error " + std::to_string(status) + ": " + std::string(ErrorText().view()));
    return status;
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
