#include "TraceInstance.h"

#include <algorithm>
#include <cstring>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <rtloop/options/Error.h>
#include <rtloop/options/Names.h>

namespace rtloop {
namespace {

using Kind = TraceEvent::Kind;

constexpr std::string_view ourPrefix = "rtloop-";

std::string findMountPoint() {
    for (const std::string& line : split(readKernelFile("/proc/self/mounts"), '\n'))
        if (const auto fields = split(line, ' '); fields.size() > 2 && fields[2] == "tracefs")
            return fields[1];
    return "";
}

std::vector<std::string> namesIn(const std::string& folder) {
    std::vector<std::string> names;
    if (DIR* const listing = opendir(folder.c_str())) {
        while (const dirent* const entry = readdir(listing))
            names.emplace_back(entry->d_name);
        closedir(listing);
    }
    return names;
}

/// Words of 32 bits in hexadecimal, the highest first.
std::string asMask(const mcore::CpuSet& cpus) {
    std::vector<std::string> words;
    for (int first = cpus.last() / 32 * 32; first >= 0; first -= 32) {
        unsigned bits = 0;
        for (int bit = 0; bit < 32; ++bit)
            bits |= cpus.contains(first + bit) ? 1U << bit : 0;
        char text[9];
        std::snprintf(text, sizeof text, "%x", bits);
        words.emplace_back(text);
    }
    return joined(words, ",");
}

const char* tracepointOf(Kind kind) {
    switch (kind) {
    case Kind::Switch:
        return "sched/sched_switch";
    case Kind::Waking:
        return "sched/sched_waking";
    case Kind::IrqEntry:
        return "irq/irq_handler_entry";
    case Kind::IrqExit:
        return "irq/irq_handler_exit";
    case Kind::SoftirqRaise:
        return "irq/softirq_raise";
    case Kind::SoftirqEntry:
        return "irq/softirq_entry";
    case Kind::SoftirqExit:
        return "irq/softirq_exit";
    case Kind::TimerEntry:
        return "timer/hrtimer_expire_entry";
    default:
        return "nmi/nmi_handler";
    }
}

} // namespace

void TraceInstance::removeAbandoned() {
    const std::string mountPoint = findMountPoint();
    if (mountPoint.empty())
        return;
    for (const std::string& name : namesIn(mountPoint + "/instances"))
        if (name.compare(0, ourPrefix.size(), ourPrefix) == 0)
            rmdir((mountPoint + "/instances/" + name).c_str());
}

TraceInstance::Folder::~Folder() {
    // A marker file may still be on its way to being closed.
    for (int attempt = 0; attempt < 20 && !path.empty() && rmdir(path.c_str()) != 0 && errno == EBUSY; ++attempt)
        MonotonicClock::sleepUntil(MonotonicClock::now() + 10 * millisecond);
}

void TraceInstance::create(const std::string& owner, const mcore::CpuSet& cpus) {
    // Containers share the instances but not their process ids. And until a file in it is open, another IOC may
    // take ours for abandoned.
    for (int attempt = 0; attempt < 100 && pipes_.empty(); ++attempt) {
        const std::string path = mountPoint_ + "/instances/" + std::string(ourPrefix) + std::to_string(getpid()) + "-" +
                                 owner + (attempt ? "." + std::to_string(attempt) : "");
        if (mkdir(path.c_str(), 0750) != 0) {
            if (errno == EEXIST)
                continue;
            const std::string cause = std::strerror(errno);
            throw Error("cannot make an instance in " + mountPoint_ + "/instances: " + cause +
                        " (it takes root, or CAP_DAC_OVERRIDE)");
        }
        folder_.path = path;
        try {
            for (int cpu = 0; cpu <= cpus.last(); ++cpu)
                if (cpus.contains(cpu))
                    pipes_.push_back(
                        {cpu, KernelFile::open(path + "/per_cpu/cpu" + std::to_string(cpu) + "/trace_pipe_raw",
                                               O_RDONLY | O_NONBLOCK)});
        } catch (const Error&) {
            if (access(path.c_str(), F_OK) == 0)
                throw;
        }
    }
    if (pipes_.empty())
        throw Error("found no free name for an instance in " + mountPoint_ + "/instances");
}

TraceInstance::TraceInstance(const std::string& owner, const mcore::CpuSet& cpus, const std::vector<Kind>& kinds)
    : mountPoint_(findMountPoint()) {
    if (mountPoint_.empty())
        throw Error("tracefs is not mounted (mount -t tracefs nodev /sys/kernel/tracing)");
    removeAbandoned();
    create(owner, cpus);
    // The buffer keeps its size. Resizing waits for a worker on each CPU, which a spinning loop would never let run.
    writeKernelFile(folder_.path + "/trace_clock", "mono");
    writeKernelFile(folder_.path + "/tracing_cpumask", asMask(cpus));
    decoder_ = std::make_unique<TraceDecoder>(readKernelFile(folder_.path + "/events/header_page"));
    page_.resize(decoder_->pageSize());
    decoder_->learn(Kind::Marker, readKernelFile(mountPoint_ + "/events/ftrace/print/format"));
    for (const Kind kind : kinds)
        enable(kind);
}

void TraceInstance::enable(Kind kind) {
    const std::string events = folder_.path + "/events/";
    std::vector<std::string> tracepoints{tracepointOf(kind)};
    // On x86 the timer and the interrupts between processors bypass the ordinary handlers.
    const std::string ending = kind == Kind::IrqEntry ? "_entry" : "_exit";
    if (kind == Kind::IrqEntry || kind == Kind::IrqExit)
        for (const std::string& name : namesIn(events + "irq_vectors"))
            if (name.size() > ending.size() && name.compare(name.size() - ending.size(), name.npos, ending) == 0)
                tracepoints.push_back("irq_vectors/" + name);

    for (const std::string& tracepoint : tracepoints) {
        const std::string format = readKernelFile(events + tracepoint + "/format");
        if (format.empty() && kind == Kind::Nmi)
            continue; // only x86 has it
        if (format.empty())
            throw Error("this kernel has no tracepoint " + tracepoint);
        decoder_->learn(kind, format);
        writeKernelFile(events + tracepoint + "/enable", "1");
    }
}

KernelFile TraceInstance::openMarker() const {
    return KernelFile::open(folder_.path + "/trace_marker", O_WRONLY);
}

void TraceInstance::watchWakingOf(int task) {
    writeKernelFile(folder_.path + "/events/sched/sched_waking/filter", "pid == " + std::to_string(task));
}

void TraceInstance::record(bool on) {
    writeKernelFile(folder_.path + "/tracing_on", on ? "1" : "0");
}

void TraceInstance::read(TraceEvents& events) {
    const auto known = static_cast<std::ptrdiff_t>(events.size());
    const Nanos began = MonotonicClock::now();
    for (const Pipe& pipe : pipes_) {
        // A busy CPU may write as fast as this reads, so it stops at the present.
        for (bool caughtUp = false; !caughtUp;) {
            const ssize_t length = ::read(pipe.file.get(), page_.data(), page_.size());
            const std::size_t before = events.size();
            if (length > 0)
                decoder_->decode({page_.data(), static_cast<std::size_t>(length)}, pipe.cpu, events);
            caughtUp = length <= 0 || (events.size() > before && events.back().time > began);
        }
    }
    if (pipes_.size() == 1)
        return;
    const auto earlier = [](const TraceEvent& a, const TraceEvent& b) { return a.time < b.time; };
    std::stable_sort(events.begin() + known, events.end(), earlier);
    std::inplace_merge(events.begin(), events.begin() + known, events.end(), earlier);
}

} // namespace rtloop
