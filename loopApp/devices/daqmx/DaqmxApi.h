// The part of NI-DAQmx's C interface that the daqmx device uses. A test compares it with NI's Python package.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

namespace rtloop::daqmx {

using int32 = std::int32_t;
using uInt8 = std::uint8_t;
using uInt32 = std::uint32_t;
using uInt64 = unsigned long long;
using bool32 = std::uint32_t;
using TaskHandle = void*;

// Each is NI's name without its DAQmx, and the arguments. They return 0, a warning above it, or an error below.
#define RTLOOP_DAQMX_FUNCTIONS(F)                                                                                      \
    F(CreateTask, const char*, TaskHandle*)                                                                            \
    F(TaskControl, TaskHandle, int32)                                                                                  \
    F(StartTask, TaskHandle)                                                                                           \
    F(StopTask, TaskHandle)                                                                                            \
    F(ClearTask, TaskHandle)                                                                                           \
    F(CreateAIVoltageChan, TaskHandle, const char*, const char*, int32, double, double, int32, const char*)            \
    F(CreateAOVoltageChan, TaskHandle, const char*, const char*, double, double, int32, const char*)                   \
    F(CreateDIChan, TaskHandle, const char*, const char*, int32)                                                       \
    F(CreateDOChan, TaskHandle, const char*, const char*, int32)                                                       \
    F(CfgSampClkTiming, TaskHandle, const char*, double, int32, int32, uInt64)                                         \
    F(ExportSignal, TaskHandle, int32, const char*)                                                                    \
    F(ReadAnalogF64, TaskHandle, int32, double, bool32, double*, uInt32, int32*, bool32*)                              \
    F(ReadDigitalLines, TaskHandle, int32, double, bool32, uInt8*, uInt32, int32*, int32*, bool32*)                    \
    F(WriteAnalogF64, TaskHandle, int32, bool32, double, bool32, const double*, int32*, bool32*)                       \
    F(WriteDigitalLines, TaskHandle, int32, bool32, double, bool32, const uInt8*, int32*, bool32*)                     \
    F(WaitForNextSampleClock, TaskHandle, double, bool32*)                                                             \
    F(SetRealTimeConvLateErrorsToWarnings, TaskHandle, bool32)                                                         \
    F(SetRealTimeNumOfWarmupIters, TaskHandle, uInt32)                                                                 \
    F(SetRealTimeReportMissedSamp, TaskHandle, bool32)                                                                 \
    F(SetRealTimeWaitForNextSampClkWaitMode, TaskHandle, int32)                                                        \
    F(SetReadAttribute, TaskHandle, int32, ...)                                                                        \
    F(SetTimingAttribute, TaskHandle, int32, ...)                                                                      \
    F(GetTimingAttribute, TaskHandle, int32, void*, ...)                                                               \
    F(ResetTimingAttribute, TaskHandle, int32)                                                                         \
    F(GetDeviceAttribute, const char*, int32, void*, ...)                                                              \
    F(GetSystemInfoAttribute, int32, void*, ...)                                                                       \
    F(GetErrorString, int32, char*, uInt32)                                                                            \
    F(GetExtendedErrorInfo, char*, uInt32)

// NI's names, without their DAQmx_ or DAQmx.
constexpr int32 Val_Cfg_Default = -1;
constexpr int32 Val_RSE = 10083;
constexpr int32 Val_NRSE = 10078;
constexpr int32 Val_Diff = 10106;
constexpr int32 Val_PseudoDiff = 12529;
constexpr int32 Val_Volts = 10348;
constexpr int32 Val_Rising = 10280;
constexpr int32 Val_Falling = 10171;
constexpr int32 Val_HWTimedSinglePoint = 12522;
constexpr int32 Val_WaitForInterrupt = 12523;
constexpr int32 Val_Poll = 12524;
constexpr int32 Val_GroupByChannel = 0;
constexpr int32 Val_ChanPerLine = 0;
constexpr int32 Val_Task_Verify = 2;
constexpr int32 Val_SampleClock = 12487;

constexpr int32 Sys_DevNames = 0x193B;
constexpr int32 Dev_ProductType = 0x0631;
constexpr int32 Dev_IsSimulated = 0x22CA;
constexpr int32 Dev_AI_PhysicalChans = 0x231E;
constexpr int32 Dev_AI_VoltageRngs = 0x2990;
constexpr int32 Dev_AI_SampModes = 0x2FDC;
constexpr int32 Dev_AI_MaxSingleChanRate = 0x298C;
constexpr int32 Dev_AI_MaxMultiChanRate = 0x298D;
constexpr int32 Dev_AI_SimultaneousSamplingSupported = 0x298F;
constexpr int32 Dev_AO_PhysicalChans = 0x231F;
constexpr int32 Dev_AO_VoltageRngs = 0x299B;
constexpr int32 Dev_AO_SampModes = 0x2FDD;
constexpr int32 Dev_AO_MaxRate = 0x2997;
constexpr int32 Dev_DI_Lines = 0x2320;
constexpr int32 Dev_DO_Lines = 0x2322;
constexpr int32 SampClk_Rate = 0x1344;
constexpr int32 AIConv_Rate = 0x1848;
constexpr int32 AIConv_MaxRate = 0x22C9;
constexpr int32 Read_WaitMode = 0x2232;

constexpr int32 ErrorSamplesNotYetAvailable = -200284;
constexpr int32 ErrorOperationTimedOut = -200474;
constexpr int32 ErrorReadNotCompleteBeforeSampClk = -209800;
constexpr int32 ErrorWaitForNextSampClkDetectedMissedSampClk = -209802;
constexpr int32 ErrorWaitForNextSampClkDetected3OrMoreSampClks = -209803;
constexpr int32 ErrorWaitForNextSampleClockOrReadDetected3OrMoreMissedSampClks = -201027;
constexpr int32 WarningReadNotCompleteBeforeSampClk = 209800;
constexpr int32 WarningWaitForNextSampClkDetectedMissedSampClk = 209802;

struct Api {
#define RTLOOP_DAQMX_MEMBER(name, ...) int32 (*name)(__VA_ARGS__) = nullptr;
    RTLOOP_DAQMX_FUNCTIONS(RTLOOP_DAQMX_MEMBER)
#undef RTLOOP_DAQMX_MEMBER
};

/// Valid once loadLibrary() has returned, which throws Error if the host lacks NI's library.
extern Api api;
void loadLibrary();

/// In seconds, for reads and writes that wait for no clock.
constexpr double onDemandTimeout = 0.1;

/// NI's account of this thread's last error, on one line. It does not allocate.
class ErrorText {
public:
    ErrorText() noexcept;
    std::string_view view() const noexcept { return {text_, length_}; }

private:
    char text_[1024] = {};
    std::size_t length_ = 0;
};

/// For set-up: throws Error with NI's text for an error, and passes a warning to this thread's WarningListener.
void check(int32 status, const std::string& doing);

/// An error before a warning, and a warning before success.
constexpr int32 worseOf(int32 first, int32 second) noexcept {
    return first < 0 || (first > 0 && second >= 0) || second == 0 ? first : second;
}

/// While it lives, it hears NI's text for each warning that check() meets in this thread.
class WarningListener {
public:
    using Hear = std::function<void(const std::string&)>;

    explicit WarningListener(Hear hear);
    ~WarningListener();
    WarningListener(const WarningListener&) = delete;
    WarningListener& operator=(const WarningListener&) = delete;

private:
    Hear hear_;
    const Hear* outer_;
};

class Task {
public:
    Task() = default;
    Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    Task& operator=(Task&&) = delete;
    ~Task() { clear(); }

    void create();
    void clear() noexcept;
    /// Has the driver check the settings. It reserves nothing, so two tasks can take turns at a channel.
    void verify(const std::string& what) const;

    operator TaskHandle() const noexcept { return handle_; }

private:
    TaskHandle handle_ = nullptr;
};

} // namespace rtloop::daqmx
