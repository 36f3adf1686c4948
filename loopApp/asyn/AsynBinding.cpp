// Makes each of rtloop's ports an asynPortDriver, for asyn's standard device support.
#include <algorithm>
#include <utility>

#include <alarm.h>
#include <asynPortDriver.h>
#include <callback.h>
#include <dbAccess.h>
#include <epicsStdio.h>

#include <rtloop/options/Error.h>

#include "InterruptClients.h"
#include "Port.h"

#include <epicsExport.h>

namespace rtloop {
namespace {

constexpr int valueInterfaces = asynInt32Mask | asynInt64Mask | asynFloat64Mask | asynOctetMask | asynFloat64ArrayMask;

asynParamType asynTypeOf(Pv::Type type) {
    constexpr asynParamType types[] = {asynParamInt32, asynParamInt64, asynParamFloat64, asynParamOctet,
                                       asynParamFloat64Array};
    return types[static_cast<int>(type)];
}

int alarmOf(const Reading& reading) {
    return reading.severity == Severity::None ? NO_ALARM : STATE_ALARM;
}

/// A parameter's index is its entry's. Values come straight from the entries, since each change of asyn's own list
/// searches all earlier ones. It is never destroyed, since older asyn cannot take a port away.
class PortDriver final : public asynPortDriver {
public:
    explicit PortDriver(Port& port)
        : asynPortDriver(port.name().c_str(), 1, valueInterfaces | asynDrvUserMask, valueInterfaces, 0, 1, 0, 0),
          port_(port), isUnsent_(port.table().entries().size()) {
        for (const Pv& pv : port.table().entries()) {
            int index = 0;
            if (createParam(pv.name().c_str(), asynTypeOf(pv.type()), &index) != asynSuccess)
                throw Error("asyn refused the parameter " + pv.name());
        }
        // The first update sends all that is read-only, in batches.
        for (const Pv& pv : port.table().entries())
            if (pv.writable())
                markUnsent(pv);
    }

    void publish(Pv* const* first, Pv* const* last, const epicsTimeStamp& time) {
        // An array's callback may lock its record, so the port's lock must not be held: a linked output record
        // takes the two in the other order. They go first, so that a PVA group is whole when its scalar updates.
        lock();
        setTimeStamp(&time);
        std::vector<std::pair<int, Value>> arrays;
        for (Pv* const* pv = first; pv != last; ++pv) {
            markUnsent(**pv);
            if ((*pv)->type() != Pv::Type::Array)
                continue;
            const Reading reading = (*pv)->read();
            store(**pv, reading); // the callbacks take their alarm from there
            arrays.emplace_back((*pv)->index(), reading.value);
        }
        unlock();
        for (const auto& [index, value] : arrays)
            doCallbacksFloat64Array(const_cast<double*>(value.array().data()), value.array().size(), index, 0);
        lock();
        callParamCallbacks(0, 0);
        unlock();
    }

private:
    void store(const Pv& pv, const Reading& reading) {
        const int index = static_cast<int>(pv.index());
        if (pv.type() == Pv::Type::Int32)
            setIntegerParam(index, reading.value.integer());
        else if (pv.type() == Pv::Type::Int64)
            setInteger64Param(index, reading.count);
        else if (pv.type() == Pv::Type::Float64)
            setDoubleParam(index, reading.value.number);
        else if (pv.type() == Pv::Type::Text)
            setStringParam(index, reading.value.text);
        setParamAlarmStatus(index, alarmOf(reading));
        setParamAlarmSeverity(index, static_cast<int>(reading.severity));
    }

    bool isParameter(const Pv& pv) const { return pv.index() < isUnsent_.size(); }

    void markUnsent(const Pv& pv) {
        if (!isParameter(pv) || pv.type() == Pv::Type::Array || isUnsent_[pv.index()])
            return;
        isUnsent_[pv.index()] = true;
        unsent_.push_back(&pv);
    }

    /// asyn's own walks through every client for each parameter, which takes a whole CPU for 1,000 blocks.
    asynStatus callParamCallbacks(int, int) override {
        if (!interruptAccept || unsent_.empty())
            return asynSuccess;
        const asynStandardInterfaces& sources = *getAsynStdInterfaces();
        const InterruptClients<asynInt32Interrupt> integers(sources.int32InterruptPvt, isUnsent_);
        const InterruptClients<asynInt64Interrupt> counts(sources.int64InterruptPvt, isUnsent_);
        const InterruptClients<asynFloat64Interrupt> numbers(sources.float64InterruptPvt, isUnsent_);
        const InterruptClients<asynOctetInterrupt> texts(sources.octetInterruptPvt, isUnsent_);
        asynUser about{};
        getTimeStamp(&about.timestamp);
        for (const Pv* pv : std::exchange(unsent_, {})) {
            const std::size_t index = pv->index();
            isUnsent_[index] = false;
            Reading reading = pv->read();
            about.alarmStatus = alarmOf(reading);
            about.alarmSeverity = static_cast<int>(reading.severity);
            if (pv->type() == Pv::Type::Int32)
                integers.call(index, about, reading.value.integer());
            else if (pv->type() == Pv::Type::Int64)
                counts.call(index, about, reading.count);
            else if (pv->type() == Pv::Type::Float64)
                numbers.call(index, about, reading.value.number);
            else
                texts.call(index, about, reading.value.text.data(), reading.value.text.size() + 1, ASYN_EOM_END);
        }
        return asynSuccess;
    }

    /// asyn's own compares the name with every parameter's, for each record.
    asynStatus findParam(int, const char* name, int* index) override {
        const Pv* const pv = name ? port_.table().find(name) : nullptr;
        if (!pv || !isParameter(*pv))
            return asynParamNotFound;
        *index = static_cast<int>(pv->index());
        return asynSuccess;
    }

    asynStatus refuse(asynUser* user, const std::string& reason) {
        epicsSnprintf(user->errorMessage, user->errorMessageSize, "%s", reason.c_str());
        return asynError;
    }

    Pv* entry(const asynUser* user, Pv::Type type) {
        std::deque<Pv>& entries = port_.table().entries();
        const auto index = static_cast<std::size_t>(user->reason);
        return index < entries.size() && entries[index].type() == type ? &entries[index] : nullptr;
    }

    asynStatus write(asynUser* user, Pv::Type type, const Value& value) {
        Pv* const pv = entry(user, type);
        if (!pv)
            return refuse(user, "the parameter is of another type");
        if (const std::string reason = pv->write(value); !reason.empty())
            return refuse(user, reason);
        markUnsent(*pv);
        return asynSuccess;
    }

    asynStatus writeInt32(asynUser* user, epicsInt32 value) override {
        return write(user, Pv::Type::Int32, Value::of(value));
    }

    asynStatus writeInt64(asynUser* user, epicsInt64 value) override {
        return write(user, Pv::Type::Int64, Value::of(static_cast<double>(value)));
    }

    asynStatus writeFloat64(asynUser* user, epicsFloat64 value) override {
        return write(user, Pv::Type::Float64, Value::of(value));
    }

    asynStatus writeOctet(asynUser* user, const char* text, size_t length, size_t* written) override {
        *written = length;
        return write(user, Pv::Type::Text, Value::of(std::string(text, std::find(text, text + length, '\0'))));
    }

    asynStatus writeFloat64Array(asynUser* user, epicsFloat64* elements, size_t count) override {
        return write(user, Pv::Type::Array, Value::of(std::vector<double>(elements, elements + count)));
    }

    template <typename Take>
    asynStatus read(asynUser* user, Pv::Type type, Take take) {
        const Pv* const pv = entry(user, type);
        if (!pv)
            return refuse(user, "the parameter is of another type");
        const Reading reading = pv->read();
        take(reading);
        user->alarmStatus = alarmOf(reading);
        user->alarmSeverity = static_cast<int>(reading.severity);
        return getTimeStamp(&user->timestamp);
    }

    asynStatus readInt32(asynUser* user, epicsInt32* value) override {
        return read(user, Pv::Type::Int32, [&](const Reading& reading) { *value = reading.value.integer(); });
    }

    asynStatus readInt64(asynUser* user, epicsInt64* value) override {
        return read(user, Pv::Type::Int64, [&](const Reading& reading) { *value = reading.count; });
    }

    asynStatus readFloat64(asynUser* user, epicsFloat64* value) override {
        return read(user, Pv::Type::Float64, [&](const Reading& reading) { *value = reading.value.number; });
    }

    asynStatus readOctet(asynUser* user, char* text, size_t capacity, size_t* count, int* endReason) override {
        if (endReason)
            *endReason = ASYN_EOM_END;
        return read(user, Pv::Type::Text, [&](const Reading& reading) {
            *count = std::min(capacity, reading.value.text.size() + 1);
            std::snprintf(text, capacity, "%s", reading.value.text.c_str());
        });
    }

    asynStatus readFloat64Array(asynUser* user, epicsFloat64* elements, size_t capacity, size_t* count) override {
        return read(user, Pv::Type::Array, [&](const Reading& reading) {
            *count = std::min(capacity, reading.value.array().size());
            std::copy_n(reading.value.array().data(), *count, elements);
        });
    }

    void report(FILE* file, int details) override {
        if (port_.report)
            std::fputs(port_.report(details).c_str(), file);
        lock();
        for (const Pv& pv : port_.table().entries())
            if (details > 0 && isParameter(pv))
                store(pv, pv.read());
        unlock();
        asynPortDriver::report(file, details);
    }

    Port& port_;
    /// The scalars whose clients have yet to be called, in the order of their changes.
    std::vector<const Pv*> unsent_;
    std::vector<bool> isUnsent_;
};

class AsynBinding final : public Binding {
public:
    explicit AsynBinding(Port& port) : driver_(*new PortDriver(port)) {
        callbackSetCallback([](epicsCallback* marker) { static_cast<epicsEvent*>(marker->user)->signal(); }, &marker_);
        callbackSetPriority(priorityLow, &marker_);
        callbackSetUser(&markerReached_, &marker_);
        callbackSetCallback([](epicsCallback* gate) { static_cast<epicsEvent*>(gate->user)->wait(0.002); }, &gate_);
        callbackSetPriority(priorityLow, &gate_);
        callbackSetUser(&batchQueued_, &gate_);
    }

private:
    /// asyn queues one scan for each record in Base's callback queue, which drops what does not fit. So changes go
    /// in batches, and each waits until the queue has worked through the one before.
    void notify(const std::vector<Pv*>& changes, const epicsTimeStamp& time) override {
        constexpr std::size_t batch = 200;
        for (std::size_t first = 0; first < changes.size(); first += batch) {
            // The queue's thread waits at the gate for a moment, or each record would cost two thread switches.
            batchQueued_.tryWait();
            if (!markerIsQueued_)
                callbackRequest(&gate_);
            driver_.publish(changes.data() + first, changes.data() + std::min(first + batch, changes.size()), time);
            markerIsQueued_ = markerIsQueued_ || callbackRequest(&marker_) == 0;
            batchQueued_.signal();
            if (markerIsQueued_ && markerReached_.wait(1.0))
                markerIsQueued_ = false;
        }
    }

    PortDriver& driver_;
    epicsCallback gate_{}, marker_{};
    epicsEvent batchQueued_, markerReached_;
    bool markerIsQueued_ = false;
};

void rtloopAsynRegister() {
    Port::useDriver("asyn", [](Port& port) -> std::unique_ptr<Binding> {
        if (findAsynPortDriver(port.name().c_str()))
            throw Error("there is an asyn port named " + port.name() + " already");
        return std::make_unique<AsynBinding>(port);
    });
}

} // namespace

extern "C" {
epicsExportRegistrar(rtloopAsynRegister);
}

} // namespace rtloop
